import { expect, test } from 'vitest';
import { runningShare } from '../../src/deployments/schedule.ts';

test.each([
  [undefined, 1],
  [{ stop: '19:00', start: '07:00' }, 0.5],
  [{ stop: '06:00', start: '22:00' }, 1 / 3],
  [{ stop: '00:00', start: '22:30' }, 1 / 16],
])('machines with the schedule %j run for %d of a week', (schedule, share) => {
  expect(runningShare(schedule)).toBe(share);
});
