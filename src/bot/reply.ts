import type { PartialReply, Reply } from '../chat/platform.ts';
import type { Config } from '../config/config.ts';
import { withRunLink } from './views/web.ts';

/** Returns what a front end gets for a command's answer. */
export function replyOf(config: Config, answer: PartialReply): Reply {
  const { card, status = 'succeeded', run = null, data = {}, form, error } = answer;
  return { card: withRunLink(card, config, run), private: answer.private ?? false, status, run, data, form, error };
}
