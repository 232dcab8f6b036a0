import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import pLimit from 'p-limit';
import pTimeout from 'p-timeout';
import { accountText } from '../deployments/personal-keys.ts';
import type { WebEnv } from './caller.ts';

/** Redis may answer all that are under way at once, and chat then waits for them all. */
const underWay = pLimit(16);
const starting = pLimit(1);
/** A read that takes longer is waiting for something, such as a chat service, and must not hold up the others. */
const LONGEST_MS = 250;
const MOST_URGENT = 2;

/**
 * Starts at most one read in each turn of the event loop, whereas chat handles all that has arrived in each turn. So
 * reads use the time that chat leaves, and a crowd of pages delays a command by only a few reads.
 */
export const givingWay = <T>(read: () => Promise<T>): Promise<T> =>
  new Promise((resolve) =>
    underWay(async () => {
      await starting(nextTurn);
      const reading = Promise.resolve().then(read);
      resolve(reading);
      await pTimeout(reading, { milliseconds: LONGEST_MS, message: false }).catch(() => {});
    }),
  );

/** A person's click is as urgent as chat, so an account's first few commands do not wait. The rest wait as reads do. */
export function requestsGiveWay(): MiddlewareHandler<WebEnv> {
  const urgent = new Map<string, number>();
  return async (c, next) => {
    const account = accountText(c.var.caller.sender);
    const add = (count: number) => urgent.set(account, (urgent.get(account) ?? 0) + count);
    if (c.req.method !== 'POST' || urgent.get(account) === MOST_URGENT) return givingWay(next);
    add(1);
    await next().finally(() => add(-1));
  };
}
