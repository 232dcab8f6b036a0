import { expect, test } from 'vitest';
import { changesOf } from '../../../src/web/api/runs/plan-changes.ts';
import { describeGroup, filterGroups, groupChanges } from '../../../src/web/api/runs/plan-groups.ts';

const change = (name, values, more = {}) => ({
  action: 'update',
  name,
  type: 'rule',
  forcedBy: [],
  differences: Object.entries(values).map(([path, [before, after]]) => ({ path, before, after })),
  ...more,
});
const rules = (count, valuesOf) => Array.from({ length: count }, (_, at) => change(`rule[${at}]`, valuesOf(at)));
const described = async (changes) => (await groupChanges(changes)).flatMap((each) => describeGroup(each));
const TAG = { 'tags.team': ['"a"', '"b"'] };

test.each([
  ['another attribute', { ...TAG, cidr: ['"10.0.0.0/8"', '"0.0.0.0/0"'] }],
  ['another value', { 'tags.team': ['"a"', '"c"'] }],
])('150 rules that change one tag are one group, and one with %s stands before it', async (_, odd) => {
  const groups = await described([...rules(150, () => TAG), change('odd', odd)]);
  expect(groups).toMatchObject([
    { count: 1, names: ['odd'] },
    { count: 150, differences: [{ path: 'tags.team', before: '"a"', after: '"b"' }] },
  ]);
});

test('a value that each change has of its own splits nothing, and is not shown as shared', async () => {
  const groups = await described(rules(150, (at) => ({ cidr: [`"10.0.${at}.0/24"`, at === 7 ? '"any"' : '"vpc"'] })));
  expect(groups).toMatchObject([
    { names: ['rule[7]'], differences: [{ before: '"10.0.7.0/24"', after: '"any"' }] },
    { count: 149, differences: [{ before: null, after: '"vpc"' }] },
  ]);
});

test('losses come first, whatever the order of the plan', async () => {
  const groups = await described([
    change('action', {}, { action: 'action' }),
    ...rules(3, () => TAG),
    change('web-1', TAG, { stopsMachine: true }),
    change('db', {}, { action: 'delete' }),
  ]);
  expect(groups.map(({ names, isLoss }) => [names[0], isLoss])).toEqual([
    ['db', true],
    ['web-1', true],
    ['action', false],
    ['rule[0]', false],
  ]);
});

test('a search needs every word, in a name or a value, in any case', async () => {
  const groups = await groupChanges(rules(1200, (at) => ({ ...TAG, note: ['unset', `"Port-${at}."`] })));
  const [found, ...others] = await filterGroups(groups, { search: 'RULE port-1100.' });
  expect([found.members.map(({ name }) => name), others]).toEqual([['rule[1100]'], []]);
  expect(await filterGroups(groups, { search: 'rule', action: 'delete' })).toEqual([]);
});

test("a stop through the cloud's API, a forgotten machine and a loss inside a template are losses", async () => {
  const plan = {
    forgets: ['web-9'],
    templates: [{ resource: 'stack.shop', losses: [{ action: 'delete', what: 'Orders' }] }],
  };
  const diff = { changes: [], operations: [], power: [{ machine: 'web-1', power: 'stopped', losesDisk: true }] };
  expect(await described(changesOf(plan, diff))).toMatchObject([
    { isLoss: true, names: ['Orders'], inside: 'stack.shop' },
    { isLoss: true, names: ['web-9'], action: 'forget' },
    { isLoss: true, names: ['web-1'], losesDisk: true },
  ]);
});

test('one database is not hidden among 500 workers of its type that are deleted', async () => {
  const deleted = (address) => change(address, {}, { action: 'delete', address });
  const workers = Array.from({ length: 500 }, (_, at) => deleted(`vm.worker[${at}]`));
  expect(await described([...workers, deleted('vm.zookeeper_db')])).toMatchObject([
    { names: ['vm.zookeeper_db'] },
    { count: 500, resource: 'vm.worker' },
  ]);
});
