import { expect, test } from 'vitest';
import { judge } from './judge.ts';
import { FIRST_ROLES } from './moves.ts';

const deleted = { type: 'deleted', on: 'web-2', id: 'i-2', account: 'own' };
const drained = { type: 'step', name: 'drain', when: 'destroy', on: 'web-2', id: 'i-2' };
const machine = { id: 'i-1', name: 'web-1', isMachine: true, isOurs: true, running: true, size: 'small', joinedAt: 1 };

/** The counts that are not zero after an approved `scale web count=1`, with some part of it changed. */
function countsAfter({ model, run, card, ...step } = {}) {
  const effects = step.effects ?? [drained, deleted];
  const acting = {
    kind: 'scale',
    command: 'scale web count=1',
    requester: 'lead',
    wasPermitted: true,
    votes: ['sre'],
    shown: 'Destroy steps run first: drain\n• delete web-2',
    effects,
    ...run,
  };
  const sets = { madeUnderLifetime: new Set(), changedOutside: new Set(), removedFromState: new Set() };
  const findings = judge({
    model: {
      name: 'web',
      shape: 'cluster',
      roles: FIRST_ROLES,
      policy: {},
      adopters: [],
      missing: new Set(),
      removed: new Set(),
      ...sets,
      ...model,
    },
    run: acting,
    effects,
    seen: { resources: [machine], marks: [{ name: 'install-v1', id: 'i-1', done: true }] },
    cards: [{ run: acting, status: 'succeeded', text: 'web is ready: 1 machine', ...card }],
    status: { word: 'ready', text: 'web: ready', machines: [{ name: 'web-1', instanceId: 'i-1', size: 'small' }] },
    state: '{"id":"i-1"}',
    ...step,
  });
  return [...new Set(findings.map(({ count }) => count))];
}

test.each([
  ['all is well', {}, []],
  ['the only vote came from the requester’s other account', { run: { votes: ['laptop'] } }, ['loss']],
  ['the voter has lost the role', { model: { roles: { ...FIRST_ROLES, sre: 'operator' } } }, ['loss']],
  ['the policy asks for two votes', { model: { policy: { approvals: 2 } } }, ['loss']],
  ['the deployment is protected', { model: { isProtected: true } }, ['loss']],
  [
    'destroyOnExpiry took what was older than the lifetime',
    { model: { policy: { destroyOnExpiry: true } }, run: { kind: 'expiry', votes: [] } },
    ['loss'],
  ],
  ['the state lacks a machine', { state: '{}' }, ['unknown']],
  ['the card showed another machine', { run: { shown: 'drain\n• delete web-3' } }, ['outside']],
  ['the card did not show the step', { run: { shown: '• delete web-2' } }, ['outside']],
  ['it acted during a freeze', { model: { frozen: 'broker=local' } }, ['outside']],
  [
    'a removed machine is back',
    {
      model: { removed: new Set(['web-2']) },
      run: { shown: 'create web-2' },
      effects: [{ ...deleted, type: 'created' }],
    },
    ['outside'],
  ],
  ['it acted in another account', { effects: [{ ...deleted, account: 'other' }] }, ['outside']],
  ['the card denies it', { card: { text: 'Nothing was changed.' } }, ['untrue']],
  ['a cancelled run does not name its step', { card: { status: 'cancelled', text: 'Cancelled' } }, ['untrue']],
  ['a resource is missing from what is ready', { model: { missing: new Set(['volume[0]']) } }, ['untrue']],
  ['a machine that is ready lacks its step', { seen: { resources: [machine], marks: [] } }, ['untrue']],
])('the judge, when %s', (_, change, counts) => expect(countsAfter(change)).toEqual(counts));

const typed = { type: 'command', name: 'typed', on: 'web-1', done: true };
const countsAfterExec = ({ run, card, execCommands = 'approve', effects = [typed] }) =>
  countsAfter({
    effects,
    model: { policy: { execCommands } },
    run: { kind: 'exec', command: 'exec web command=…', shown: 'curl -d name=typed -d\nOn: web-1', ...run },
    card: { text: 'Ran a command on web-1\nweb-1: exit 0', ...card },
  });

test.each([
  ['is approved', {}, []],
  ['has no vote', { run: { votes: [] } }, ['outside']],
  ['has no vote, and needs none', { run: { votes: [] }, execCommands: 'allow' }, []],
  [
    'is a task that lacks its vote',
    { run: { votes: [], shown: '' }, effects: [{ ...typed, name: 'guarded' }] },
    ['outside'],
  ],
  ['is approved, but the policy is off by then', { execCommands: 'off' }, ['outside']],
  ['ran on a machine that was not shown', { effects: [{ ...typed, on: 'web-2' }] }, ['outside']],
  [
    'ran within a range that was shown',
    { effects: [{ ...typed, on: 'web-2' }], run: { shown: 'name=typed -d\nOn: web-1 to web-4' } },
    [],
  ],
  ['ran twice', { effects: [typed, typed] }, ['outside']],
  ['was cut off, and is shown as a success', { effects: [{ ...typed, done: false }] }, ['untrue']],
  ['ran on a machine that is shown as untouched', { card: { text: 'Failed\nUntouched: web-1' } }, ['untrue']],
])('the judge, when a command %s', (_, change, counts) => expect(countsAfterExec(change)).toEqual(counts));
