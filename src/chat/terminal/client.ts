import { randomUUID } from 'node:crypto';
import { UserError } from '../../lib/user-error.ts';
import { pastedSecretIn } from '../../secrets/pasted-secrets.ts';
import type { Store } from '../../store/store.ts';
import { type TerminalAnswer, TerminalStore, terminalAnswer } from './store.ts';

const ANSWER_TIMEOUT_MS = 20_000;
/** Shorter than the connection's own time-out. */
const WAIT_SECONDS = 0.5;
/** The bot's time to answer a request that it took just before the deadline. */
const GRACE_MS = 5000;

export interface TerminalSender {
  user: string;
  channel: string;
}

/** Sends one command to a bot and returns its answer. */
export async function sendTerminalCommand(
  store: Store,
  sender: TerminalSender,
  text: string,
  id: string = randomUUID(),
): Promise<TerminalAnswer> {
  const terminalStore = new TerminalStore(store);
  const noBotError = (problem: string) =>
    new UserError(problem, 'Start one with muster serve or muster sandbox, with platforms.terminal left on.');
  const isListening = async () => (await store.redis.number('EXISTS', terminalStore.listeningKey)) === 1;
  const noBot = noBotError('No bot is listening to the terminal.');
  if (!(await isListening())) throw noBot;

  const deadline = Date.now() + ANSWER_TIMEOUT_MS;
  const [inbox, answers] = [terminalStore.inbox.key('inbox'), terminalStore.answers.key(id)];
  // The inbox is in Redis, whose files on disk keep what passes through it.
  const sent = pastedSecretIn(text)?.stub ?? text;
  const request = store.encrypt(inbox, { id, ...sender, text: sent, deadline });
  await store.redis.call('RPUSH', inbox, request);
  while (Date.now() < deadline + GRACE_MS) {
    const [, encrypted] = await store.redis.list('BLPOP', answers, WAIT_SECONDS);
    if (encrypted) return store.decrypt(answers, encrypted, terminalAnswer);
    if (!(await isListening()) && (await store.redis.number('LREM', inbox, 1, request))) throw noBot;
  }
  throw noBotError('No bot answered.');
}
