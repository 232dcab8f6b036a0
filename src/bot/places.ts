import { type Config, entryOf } from '../config/config.ts';
import type { Place } from '../deployments/deployment.ts';
import { Refusal } from '../lib/user-error.ts';
import type { Context } from './context.ts';

const TERMINAL: Place = { platform: 'terminal', channel: 'ops' };

/** What a command is about. Only a stored deployment has a `home`. */
interface About {
  home?: Place;
  broker?: string;
}

/**
 * Returns the refusal for a direct message where the bot cannot post. A run's card, and the alerts of a deployment that
 * the run creates, are posted where the command was sent.
 */
export const cannotPostError = (): Refusal =>
  new Refusal(
    'Muster could not post in this direct message, so nobody would see the run.',
    "Send the command in a channel that the bot is in. If this is the bot's own direct message, try again.",
  );

/** The terminal counts only if it is the only platform, since nobody in chat sees its cards. */
const isWatched = ({ platforms }: Config, { platform }: Place): boolean =>
  platform === 'terminal' ? !platforms.slack && !platforms.discord : Boolean(platforms[platform]);

export function configuredPlace(config: Config, broker = ''): Place | undefined {
  const { web, brokers, alerts } = config;
  const terminal = isWatched(config, TERMINAL) ? TERMINAL : undefined;
  return web?.channel ?? entryOf(brokers, broker)?.channel ?? alerts.channel ?? terminal;
}

/** Returns the channel that sees a command's result. Without `via`, that is the channel where it was sent. */
export function placeOfAnswer({ incoming, place, config }: Context, { home, broker }: About): Place | undefined {
  if (!incoming.via) return place;
  if (home) return isWatched(config, home) ? home : (configuredPlace(config, broker) ?? home);
  return (incoming.closedToCards ? undefined : place) ?? configuredPlace(config, broker);
}

/** Returns the channel of a run's card, or of a new deployment. Refuses the command if there is none. */
export function placeOfCard(context: Context, about: About): Place {
  const { via, closedToCards } = context.incoming;
  if (closedToCards && !via) throw cannotPostError();
  const place = placeOfAnswer(context, about);
  if (place) return place;
  throw new Refusal(
    "Muster has no channel for this run's card, so nobody would see it.",
    `${context.place ? 'Sign in from a channel that the bot is in, or ask' : 'Ask'} an admin to set web.channel in muster.yaml.`,
  );
}
