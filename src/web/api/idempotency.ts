import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Account } from '../../config/sections/account.ts';
import { DAY_MS } from '../../deployments/lifetime.ts';
import { accountText } from '../../deployments/personal-keys.ts';
import { shortDigest } from '../../lib/digest.ts';
import type { Services } from '../../runs/services.ts';
import { Records } from '../../store/records.ts';
import type { Transaction } from '../../store/transaction.ts';
import { HttpError } from '../errors.ts';
import { type CommandAnswer, type CommandRequest, commandAnswer } from './commands-schema.ts';

/** If the bot that has a request dies before it changes anything, a retry takes over after this long. */
const CLAIM_MS = 10_000;
const POLL_MS = 100;

const entry = z.object({
  /** The digest of the request. */
  request: z.string(),
  /** The one attempt that may change anything. */
  attempt: z.string(),
  claimedUntil: z.number(),
  answer: commandAnswer.optional(),
});
type Entry = z.infer<typeof entry>;

/** Stores an answer in the transaction of the change that it reports. */
export type KeepAnswer = (tx: Transaction, answer: CommandAnswer) => Promise<void>;

const digestOf = (value: unknown) => shortDigest(JSON.stringify(value), 64);

/**
 * Calls `handle` for one request at a time with this account and key, on any bot. Once `handle` has kept an answer,
 * later requests get that answer.
 */
export async function answerOnce(
  { store, now }: Pick<Services, 'store' | 'now'>,
  { account, key, body }: { account: Account; key: string; body: CommandRequest },
  handle: (keep: KeepAnswer) => Promise<CommandAnswer>,
): Promise<{ answer: CommandAnswer; isReplay: boolean }> {
  const records = new Records(store, 'idempotency', entry);
  const [id, request, attempt] = [digestOf([accountText(account), key]), digestOf(body), randomUUID()];

  async function claim(tx: Transaction): Promise<Entry> {
    const found = await records.get(id, tx);
    if (found && found.request !== request)
      throw new HttpError(422, 'This Idempotency-Key was used for another command.', 'Give each command its own key.');
    // The first attempt may have failed because its write was not confirmed.
    tx.durable = Boolean(found?.answer?.run);
    if (found && (found.answer || now() < found.claimedUntil)) return found;
    const claimed = { request, attempt, claimedUntil: now() + CLAIM_MS };
    records.put(tx, id, claimed);
    records.expire(tx, id, DAY_MS);
    return claimed;
  }

  /** Ends the claim. With no answer, now or earlier, the key is free again. */
  async function settle(tx: Transaction, answer?: CommandAnswer): Promise<void> {
    const found = await records.get(id, tx);
    if (found?.attempt !== attempt)
      throw new HttpError(503, 'A retry has taken over this request.', 'Send it again.', { 'Retry-After': '1' });
    if (answer) records.put(tx, id, { ...found, answer });
    else if (!found.answer) records.delete(tx, id);
  }

  for (; ; await sleep(POLL_MS)) {
    const found = await store.transact(claim);
    if (found.answer) return { answer: found.answer, isReplay: true };
    if (found.attempt === attempt) break;
  }
  const answer = await handle(settle).catch(async (error: unknown) => {
    // If Redis is down, the claim runs out by itself.
    await store.transact(settle).catch(() => {});
    throw error;
  });
  await store.transact(settle);
  return { answer, isReplay: false };
}
