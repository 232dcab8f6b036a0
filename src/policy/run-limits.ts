import type { Account } from '../config/sections/account.ts';
import { Refusal } from '../lib/user-error.ts';
import { count, randomId } from '../lib/words.ts';
import { queuedKey } from '../runs/indexes/by-status.ts';
import type { Services } from '../runs/services.ts';
import type { Transaction } from '../store/transaction.ts';
import { personOf } from './rights.ts';

const MINUTE_MS = 60_000;

/** Muster has been asked for too much at once. The same command may be allowed later. */
export class OverLimit extends Refusal {
  constructor(
    problem: string,
    nextStep: string,
    readonly retryAfterSeconds = 10,
  ) {
    super(problem, nextStep);
  }
}

/** Counts a new run against the limits, or refuses it. The commit checks again, so a burst cannot exceed them. */
export async function admitRun(services: Services, tx: Transaction, requester: Account): Promise<void> {
  await Promise.all([enforceRateLimit(services, tx, requester), enforceQueueLimit(services, tx)]);
}

async function enforceRateLimit({ store, config, now }: Services, tx: Transaction, requester: Account): Promise<void> {
  const most = config().limits.runsPerMinute;
  const person = personOf(config(), requester);
  const key = store.key('started', ...(person ? ['person', person] : [requester.platform, requester.id]));
  const at = now();
  const [, [, earliest]] = await Promise.all([
    store.redis.call('ZREMRANGEBYSCORE', key, '-inf', at - MINUTE_MS),
    store.redis.list('ZRANGE', key, -most, -most, 'WITHSCORES'),
  ]);
  if (earliest) {
    const seconds = Math.ceil((Number(earliest) + MINUTE_MS - at) / 1000);
    throw new OverLimit(
      `You have reached the limit of ${count(most, 'run')} a minute for one person (limits.runsPerMinute).`,
      `Try again in ${count(seconds, 'second')}.`,
      seconds,
    );
  }
  tx.expectBelow(most, 'ZCARD', key);
  tx.write('ZADD', key, at, randomId(8));
  tx.write('PEXPIRE', key, MINUTE_MS);
}

async function enforceQueueLimit({ store, config }: Services, tx: Transaction): Promise<void> {
  const most = config().limits.queuedRuns;
  if ((await store.redis.number('SCARD', queuedKey(store))) >= most) {
    throw new OverLimit(
      `The queue has reached its limit of ${count(most, 'run')} (limits.queuedRuns).`,
      'Try again when a worker has taken one up, or make room with: cancel RUN',
    );
  }
  tx.expectBelow(most, 'SCARD', queuedKey(store));
}
