import { describe, expect, test } from 'vitest';
import { Prices } from '../../src/clouds/prices.ts';
import { costReason, estimateOf, plannedSizes, totalOf, typedMachines } from '../../src/deployments/cost.ts';

const dollars = (monthly) => ({ monthly, currency: 'USD' });
const prices = {
  of: ({ size }) => ({ small: dollars(10), large: dollars(40), yuan: { monthly: 5, currency: 'CNY' } })[size],
};
const estimate = (sizes) =>
  estimateOf(
    sizes.map((size) => ({ size })),
    prices,
  );
const recordedCost = (machines, size) => estimateOf(typedMachines({ name: 'web', spec: {}, machines, size }), prices);

test.each([
  ['up to the limit', [], ['small', 'large'], undefined],
  ['past the limit', ['large'], ['large', 'large'], '$80.00'],
  ['down, but still above it', ['large', 'large', 'large'], ['large', 'large'], undefined],
  ['to one more unpriced machine', ['odd'], ['odd', 'odd'], 'unknown'],
  ['to another unpriced size', ['odd'], ['rare'], 'unknown'],
  ['up beside an unpriced machine', ['odd'], ['odd', 'small'], 'unknown'],
  ['to fewer unpriced machines', ['odd', 'odd'], ['odd'], undefined],
  ['from unknown to above the limit', ['odd'], ['large', 'large'], '$80.00'],
  ['up in another currency', ['small'], ['small', 'yuan'], 'not all in US dollars'],
  ['down in another currency', ['yuan', 'yuan'], ['yuan'], undefined],
])('with a limit of $50, a cost that goes %s', (_, before, after, reason) => {
  const given = costReason({ before: estimate(before), after: estimate(after) }, 50);
  expect(given).toEqual(reason && expect.stringContaining(reason));
});

test('each machine is priced by its own size', () => {
  const machines = [
    { name: 'web-1', size: 'large' },
    { name: 'web-2', size: 'small' },
  ];
  const revision = {
    name: 'web',
    spec: { count: 3 },
    settings: { size: 'small' },
    machine: { resource: 'vm', attributes: { size: 'type' } },
  };
  const resize = { type: 'vm', key: 'web-2', action: 'update', differences: [{ path: 'type', after: '"odd"' }] };
  expect(totalOf(recordedCost(machines, 'small'))).toBe(50);
  expect(plannedSizes(revision, machines, [resize])).toEqual(['large', 'odd', 'small']);
  expect(recordedCost([{ name: 'web-1', size: 'E5.Flex' }], 'E5.Flex/1/4').unpriced).toEqual([
    { size: 'E5.Flex/1/4', machines: 1 },
  ]);
});

describe('a price', () => {
  const fetched = (monthly) => ({ price: { ...dollars(monthly), source: 'AWS Price List', date: '2026-03-01' } });
  const all = new Prices(
    { folder: import.meta.dirname, brokers: { eu: { cloud: 'aws' } }, prices: { aws: { 't3.large': 70 } } },
    new Map([['eu', { 't3.large eu-west-1': fetched(66), 't3.small eu-west-1': fetched(16) }]]),
  );
  const priceOf = (size, region = 'eu-west-1', broker = 'eu') => all.of({ broker, size, region });

  test("is the team's own, or else the fetched one, or else the bundled one, each with its date", () => {
    expect(priceOf('t3.large')).toEqual({ ...dollars(70), source: 'muster.yaml' });
    expect(priceOf('t3.small')).toEqual(fetched(16).price);
    expect(priceOf('t3.small', 'eu-west-1b')).toEqual(fetched(16).price);
    const source = 'the bundled list for us-east-1';
    expect(priceOf('t3.small', 'eu-west-2')).toEqual({ ...dollars(0.0209 * 730), source, date: '2018-08-24' });
    expect(priceOf('t3.micro')).toEqual({ ...dollars(0.0104 * 730), source, date: '2025-03-02' });
  });

  test('is missing for an unknown size or a removed broker', () => {
    expect([priceOf('x9.other'), priceOf('constructor'), priceOf('t3.small', 'eu-west-1', 'gone')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("is not asked for if it is the team's own, or its size or region is no plain name", () => {
    const asked = (size, region) => all.productOf({ broker: 'eu', size, region });
    expect(asked('t3.micro', 'eu-west-1a')).toEqual({ size: 't3.micro', region: 'eu-west-1' });
    expect([asked('t3.large', 'eu-west-1'), asked("it's", 'eu-west-1'), asked('t3.micro')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });
});
