import { expect, test } from 'vitest';
import { figure, median, percentile, ratio } from '../bench/figure.ts';
import { sideBySide } from '../bench/support/timing.ts';
import { table } from '../bench/table.ts';

test('medians and percentiles go by value, not by text', () => {
  expect([median([100, 9, 20]), median([4, 1, 30, 2])]).toEqual([20, 3]);
  const values = Array.from({ length: 200 }, (_, at) => 200 - at);
  expect([percentile(values, 0.99), percentile(values, 1)]).toEqual([198, 200]);
});

test.each([
  [{ atMost: 2 }, [true, true, false]],
  [{ under: 2 }, [true, false, false]],
  [{ atLeast: 2 }, [false, true, true]],
])('the goal %j judges 1, 2 and 3', (goal, verdicts) => {
  expect([1, 2, 3].map((value) => figure({ what: 'It', value, goal }).met)).toEqual(verdicts);
});

test('a figure that is no number is a failure, and not a miss', () => {
  expect(() => ratio({ what: 'It', of: ['a', []], to: ['b', [1]] })).toThrow('"It" came out as NaN');
});

test('the table shows a miss, and what it was worked out from', () => {
  const slow = ratio({ what: 'Create', of: ['Muster', [9, 3000, 2400]], to: ['Floor', [800]], goal: { atMost: 1.15 } });
  expect(table([slow, figure({ what: 'Size', value: 12_345, unit: 'B' })]).split('\n')).toEqual([
    '| Measure | Result   | Goal    | Met | From                       |',
    '| ------- | -------- | ------- | --- | -------------------------- |',
    '| Create  | 3×       | ≤ 1.15× | NO  | Muster 2.4 s, Floor 800 ms |',
    '| Size    | 12,300 B |         |     |                            |',
  ]);
});

test('the sides take turns at going first', async () => {
  let turn = 0;
  const results = await sideBySide({ rounds: 3, report() {} }, { a: () => turn++, b: () => turn++ });
  expect(results).toEqual({ a: [0, 3, 4], b: [1, 2, 5] });
});
