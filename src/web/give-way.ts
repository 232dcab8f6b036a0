import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import pLimit from 'p-limit';
import pTimeout from 'p-timeout';

/** Redis may answer all that are under way at once, and chat then waits for them all. */
const underWay = pLimit(16);
const starting = pLimit(1);
/** A read that takes longer is waiting for something, such as a chat service, and must not hold up the others. */
const LONGEST_MS = 250;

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

/** A command never waits, since a person's click is as urgent as chat. */
export const readsGiveWay: MiddlewareHandler = (c, next) => (c.req.method === 'POST' ? next() : givingWay(next));
