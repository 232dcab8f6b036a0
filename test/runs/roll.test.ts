import { expect, test } from 'vitest';
import { passingTargets } from '../../src/features/roll/batches.ts';
import {
  batchSize,
  newRoll,
  splitIntoBatches,
  untouchedIn,
  withBatchEnded,
  withBatchStarted,
} from '../../src/runs/roll.ts';

const machines = ['a', 'b', 'c', 'd', 'e'];

test.each([
  ['2', 'ab cd e'],
  ['9', 'abcde'],
  ['50%', 'ab cd e'],
  ['1%', 'a b c d e'],
  ['100%', 'abcde'],
])('batch=%s takes five machines as %s', (size, batches) => {
  expect(splitIntoBatches(machines, batchSize.parse(size)).map((each) => each.join(''))).toEqual(batches.split(' '));
});

test.each(['0', '0%', '101%', '-1', '1.5', '%', 'two', ''])('batch=%s is refused', (size) => {
  expect(batchSize.safeParse(size).error?.issues[0].message).toContain('such as 2 or 25%');
});

test('a roll tells done, failed and untouched machines apart', () => {
  const first = withBatchEnded(withBatchStarted(newRoll(splitIntoBatches(machines, '2')), ['a', 'b']));
  const second = withBatchEnded(withBatchStarted(first, ['c', 'd']), ['d']);
  expect(second).toMatchObject({ done: ['a', 'b', 'c'], failed: ['d'], started: [] });
  expect(untouchedIn(second)).toEqual(['e']);
});

test('a batch keeps each shared target that passes, and names those that a dependency blocks', async () => {
  const refusals = { b: 'b', c: 'network', e: 'api-1' };
  const refusedWith = async (targets) => targets.flatMap((each) => (refusals[each] ? { address: refusals[each] } : []));
  expect(await passingTargets([], [...'abcdef'], refusedWith)).toEqual({ kept: [...'adf'], blocked: [...'ce'] });
});
