import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canMove, isActive, isFinal, runStatus } from '../../src/runs/status.ts';

const SEEDED = { seed: 20_261_202, numRuns: 3000 };

/** The life of a run that meets these attempts. Those that the table forbids are dropped. */
function lifeOf(attempts) {
  const life = [{ status: 'queued', applyBegun: false }];
  for (const attempt of attempts) {
    const run = life.at(-1);
    if (attempt !== 'apply' && canMove(run, attempt)) life.push({ ...run, status: attempt });
    if (attempt === 'apply' && run.status === 'running') run.applyBegun = true;
  }
  return life;
}

// Weighted towards the steps that keep a run alive, so that lives get long.
const attempt = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom('running', 'queued', 'awaiting-approval', 'apply') },
  { weight: 1, arbitrary: fc.constantFrom(...runStatus.options) },
);
const lives = fc.array(attempt, { maxLength: 40, size: 'max' }).map(lifeOf);
const always = (check) => fc.assert(fc.property(lives, check), SEEDED);

test('a run ends once, and stays ended', () => {
  always((life) => void expect(life.slice(0, -1).filter(({ status }) => isFinal(status))).toEqual([]));
});

test('a run whose apply has begun never gets to a worker or an approver again', () => {
  always((life) => life.filter(({ status, applyBegun }) => applyBegun && !isFinal(status)).length <= 1);
});

test('only a worker reports a result, only a waiting run is rejected, and a waiting run never just starts', () => {
  always((life) => {
    for (const [at, { status }] of life.entries()) {
      const from = life[at - 1]?.status;
      if (['succeeded', 'failed', 'interrupted'].includes(status)) expect(from).toBe('running');
      // A freeze takes an approved run out of the queue.
      if (status === 'awaiting-approval') expect(['running', 'queued']).toContain(from);
      if (status === 'rejected') expect(from).toBe('awaiting-approval');
      if (status === 'running') expect(from).toBe('queued');
    }
  });
});

test('a run that has not ended can be cancelled, and one that has holds no place in line', () => {
  always((life) => life.every((run) => (isFinal(run.status) ? !isActive(run.status) : canMove(run, 'cancelled'))));
});

test('these lives reach every status', () => {
  const reached = fc.sample(lives, SEEDED).flatMap((life) => life.map(({ status }) => status));
  expect(new Set(reached)).toEqual(new Set(runStatus.options));
});
