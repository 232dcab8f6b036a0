import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Calls `act(number, dueAt)` on a fixed schedule, and returns what the calls gave. None waits for an earlier one, so
 * whatever is slow cannot thin out its own load. `dueAt` is on the clock of `performance.now()`.
 */
export async function openLoop({ perSecond, seconds }, act) {
  const start = performance.now();
  const acts = [];
  for (let number = 0; number < perSecond * seconds; number++) {
    const dueAt = start + (number * 1000) / perSecond;
    while (performance.now() < dueAt) await sleep(Math.ceil(dueAt - performance.now()));
    acts.push(act(number, dueAt));
  }
  return Promise.all(acts);
}
