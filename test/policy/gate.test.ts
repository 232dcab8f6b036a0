import { expect, test } from 'vitest';
import { planItemsOf, summariseItems } from '../../src/runs/plan-summary.ts';
import { CLUSTER, changeTo, planOf } from '../engines/terraform/plans.ts';
import { decision, reasonsOf } from './support.ts';

const itemsOf = (...changes) => planItemsOf(planOf(changes).changes, CLUSTER);
const summaryOf = (...changes) => summariseItems(itemsOf(...changes));
const reasonsFor = (...changes) => reasonsOf({ items: itemsOf(...changes) });

test.each([
  [['delete'], 'deletes'],
  [['forget'], 'forgets'],
  [['delete', 'create'], 'replaces'],
  [['create', 'delete'], 'replaces'],
  [['create', 'forget'], 'replaces'],
  [['an action of a later release'], 'replaces'],
])('%j needs approval', (actions, verb) => {
  expect(reasonsFor(changeTo('web-1', actions))).toEqual([`it ${verb} 1 resource`]);
});

const before = { spec: { size: 's', sizes: 1 } };

test.each([
  ['changes', { after: { spec: { size: 'm', sizes: 1 } } }],
  ['is not known yet', { after: { spec: { sizes: 1 } }, after_unknown: { spec: { size: true } } }],
  ['is in a block that is not known yet', { after: {}, after_unknown: { spec: true } }],
  ['is in a sensitive block', { after: { spec: { size: 'm' } }, after_sensitive: { spec: true } }],
])('a size that %s counts as a stop', (_, change) => {
  expect(reasonsFor(changeTo('web-1', ['update'], { before, ...change }))).toEqual(['it stops 1 machine']);
});

test('creating, reading and other updates need none', () => {
  const update = changeTo('web-1', ['update'], { before, after: { spec: { size: 's', sizes: 2 } } });
  expect(reasonsFor(update, changeTo('web-2', ['create']), changeTo('web-3', ['read']))).toEqual([]);
});

test('one delete and one stop among a thousand harmless changes come first', () => {
  const harmless = Array.from({ length: 1000 }, (_, n) => changeTo(`a-${n}`, [n % 2 ? 'create' : 'update']));
  const stop = changeTo('y-1', ['update'], { before, after: { spec: { size: 'm' } } });
  const { items, counts } = summaryOf(...harmless, stop, changeTo('z-1', ['delete']));
  expect(items.slice(0, 2).map(({ resource }) => resource)).toEqual(['z-1', 'y-1']);
  expect(counts).toMatchObject({ delete: 1, update: 501, create: 500 });
});

const deletes = { items: itemsOf(changeTo('web-1', ['delete'])) };
const guarded = { deployment: { name: 'web', protectedBy: { name: 'Admin' } } };
const votes = (given, needed = 1) => ({ votes: { reasons: ['it deletes 1 resource'], needed, given } });

test.each([
  ['a delete', deletes],
  ['a machine that leaves the state', { forgets: ['web-1'] }],
  ['a stop that erases a disk', { power: [{ machine: 'web-1', power: 'stopped', named: true, losesDisk: true }] }],
  ['a destroy step', { destroySteps: ['drain'] }],
])('protection refuses %s, however many have approved', (_, parts) => {
  expect(decision(parts, {}, { ...guarded, ...votes(5) }).refusal.problem).toContain('web is protected');
});

test('a machine that is named is stopped at once, unless its deployment is protected', () => {
  const stop = { power: [{ machine: 'web-1', power: 'stopped', named: true }] };
  expect(decision(stop)).toEqual({ verdict: 'go' });
  expect(decision(stop, {}, guarded).reasons).toEqual(['it stops a machine of web, which is protected']);
  expect(reasonsOf({ power: [{ machine: 'web-1', power: 'stopped' }] })).toEqual(['it stops 1 machine']);
});

test('a proposal that waits needs the higher of the number of votes then and now', () => {
  expect(decision(deletes, {}, votes(1))).toEqual({ verdict: 'go' });
  expect(decision(deletes, { approvals: 2 }, votes(1))).toMatchObject({ verdict: 'wait', needed: 2 });
  expect(decision(deletes, { approvals: 1 }, votes(1, 2))).toMatchObject({ verdict: 'wait', needed: 2 });
});

test('destroyOnExpiry lets only the end of a lifetime through, and not past a doubt', () => {
  const [policy, ends] = [
    { destroyOnExpiry: true },
    { endsLifetime: true, deployment: { lifetime: { coversAll: true } } },
  ];
  expect(decision(deletes, policy, { ...ends, deployment: { lifetime: {} } }).verdict).toBe('wait');
  expect(decision(deletes, policy).verdict).toBe('wait');
  expect(decision(deletes, policy, ends).verdict).toBe('go');
  expect(decision({ ...deletes, doubts: ['it is unclear'] }, policy, ends).reasons).toEqual(['it is unclear']);
});

test('a loss that a template may cause waits, and protection does not refuse it', () => {
  const templates = [{ resource: 'queue', losses: [], doubts: ['Jobs may be replaced'] }];
  expect(decision({ templates }, {}, guarded).reasons).toEqual(['it may delete or replace something inside queue']);
  expect(decision({ templates }, {}, { ...guarded, ...votes(1) })).toEqual({ verdict: 'go' });
});

test.each([
  { operations: [{ kind: 'import', address: 'a.b', source: 'id-1' }] },
  { operations: [{ kind: 'move', address: 'a.b', source: 'a.c' }] },
  { outputs: ['url'] },
  { power: [{ machine: 'web-1', power: 'running' }] },
  ...['join', 'step', 'playbook'].map((kind) => ({ onMachines: [{ kind, id: 'x', title: 'x', targets: ['web-1'] }] })),
])('%j waits only where every change does', (parts) => {
  expect(decision(parts)).toEqual({ verdict: 'go' });
  expect(decision(parts, { approveEveryChange: true }).reasons).toEqual(['policy.approveEveryChange is on']);
});
