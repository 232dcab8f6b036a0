import { performance } from 'node:perf_hooks';
import { setTimeout as sleep, setImmediate as yieldToOthers } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import pLimit from 'p-limit';
import pTimeout from 'p-timeout';

const AT_ONCE = 4;
/** A read that takes longer is waiting for something, and must not hold up the others. */
const LONGEST_TURN_MS = 100;
/** Above this share of the event loop's time, reads wait. */
const BUSY = 0.6;
const SAMPLE_MS = 20;
/** So that pages are slow while the bot is overloaded, but not stopped. */
const MOST_WAITS = 3;

const inTurn = pLimit(AT_ONCE);
let sample = { from: performance.eventLoopUtilization(), isBusy: false };

function isBusy(): boolean {
  const { idle, active, utilization } = performance.eventLoopUtilization(sample.from);
  if (idle + active >= SAMPLE_MS) sample = { from: performance.eventLoopUtilization(), isBusy: utilization > BUSY };
  return sample.isBusy;
}

/** Does a page's read when it is its turn. Chat shares the event loop, and must be acknowledged at once. */
export function givingWay<T>(read: () => Promise<T>): Promise<T> {
  return new Promise((resolve) =>
    inTurn(async () => {
      await yieldToOthers();
      for (let waits = 0; waits < MOST_WAITS && inTurn.pendingCount > 0 && isBusy(); waits++) await sleep(SAMPLE_MS);
      const reading = read();
      resolve(reading);
      await pTimeout(reading, { milliseconds: LONGEST_TURN_MS }).catch(() => {});
    }),
  );
}

/** A command never waits, since a person's click is as urgent as chat. */
export const readsGiveWay: MiddlewareHandler = (c, next) => (c.req.method === 'POST' ? next() : givingWay(next));
