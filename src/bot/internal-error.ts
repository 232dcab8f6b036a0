import type { Logger } from 'pino';
import { UserError } from '../lib/user-error.ts';
import { randomId } from '../lib/words.ts';

/** Logs an unexpected error whole, and returns what a person is shown in its place. */
export function internalError(err: unknown, log: Logger, message: string): UserError {
  const reference = randomId(8);
  log.error({ err, reference }, message);
  return new UserError('Muster met a fault of its own.', `Ask an admin to look for ${reference} in the bot's log.`);
}
