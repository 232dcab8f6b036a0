import { expect, test } from 'vitest';
import { covers } from '../../src/policy/covers.ts';
import { plannedChangesOf } from '../../src/runs/proposal.ts';
import { waitingProposal } from '../../src/runs/waiting-proposal.ts';
import { proposalOf } from './support.ts';

const set = (path, after) => ({
  attribute: path,
  path,
  before: 'unset',
  after: after ?? '(known after apply)',
  known: Boolean(after),
});
const change = (action, address, id?, ...differences) => ({
  action,
  address,
  id,
  type: 'vm',
  forcedBy: [],
  differences,
});

const proposing = (changes) => proposalOf({ changes: plannedChangesOf(changes) });

const approved = proposing([
  change('create', 'new'),
  change('delete', 'old', 'i-1'),
  change('replace', 'swap', 'i-2'),
  change('update', 'grow', 'i-3', set('size', '"large"'), set('address')),
]);

test.each([
  ['a create that is still to do', change('create', 'new')],
  ['a delete that is still to do', change('delete', 'old', 'i-1')],
  ['the second half of a replacement', change('create', 'swap')],
  [
    'the same update, with a value that has become known',
    change('update', 'grow', 'i-3', set('size', '"large"'), set('address', '"x"')),
  ],
])('a second try may do %s', (_, again) => {
  expect(covers(approved, proposing([again]))).toEqual({ covered: true });
});

test.each([
  ['touch another resource', change('create', 'other')],
  ['replace what it was only to create', change('replace', 'new', 'i-9')],
  ['delete another object at the same address', change('delete', 'old', 'i-9')],
  ['replace the replacement', change('replace', 'swap', 'i-9')],
  ['set another value', change('update', 'grow', 'i-3', set('size', '"huge"'))],
  ['set another attribute', change('update', 'grow', 'i-3', set('disk', '10'))],
])('a second try may not %s', (_, again) => {
  expect(covers(approved, proposing([again]))).toEqual({ covered: false, outside: `${again.action} ${again.address}` });
});

const creating = (after, afterUnknown?) => proposing([{ ...change('create', 'new'), after, afterUnknown }]);
const first = creating(
  { size: 'small', tags: { team: 'a' }, note: null, rules: [{ port: 22 }, { port: 80, from: 'all' }] },
  { id: true, subnet: true, rules: [{ from: true }, {}] },
);
const later = {
  size: 'small',
  tags: { team: 'a' },
  subnet: 's-1',
  rules: [
    { port: 80, from: 'all' },
    { port: 22, from: 'sg-1' },
  ],
};

test('a create is covered when its unknown values have become known, even if that reorders a set', () => {
  expect(covers(first, creating(later)).covered).toBe(true);
});

test.each([
  ['another value', { size: 'huge' }],
  ['a value where there was none', { note: 'x' }],
  ['one more tag', { tags: { team: 'a', more: 'b' } }],
  ['no tags', { tags: {} }],
  ['a value that is no longer known', { size: undefined }],
  [
    'another rule',
    {
      rules: [
        { port: 80, from: 'all' },
        { port: 23, from: 'sg-1' },
      ],
    },
  ],
  ['one more rule', { rules: [...later.rules, { port: 22, from: 'all' }] }],
])('a create is not covered with %s', (_, other) => {
  expect(covers(first, creating({ ...later, ...other }))).toEqual({ covered: false, outside: 'create new' });
});

const motd = { kind: 'step', id: 'motd', title: 'Motd', targets: ['web-*'] };
const action = { kind: 'action', address: 'action.a.b', source: 'after update of a.b', after: { id: 'i-1' } };

test.each([
  ['stop web-1', { power: [{ machine: 'web-1', power: 'stopped' }] }],
  ['erase the local disk of web-1', { power: [{ machine: 'web-1', power: 'running', losesDisk: true }] }],
  ['mark a.b as removed in the state', { recovered: [{ resource: 'a.b', edit: 'removed' }] }],
  ['forget web-1', { forgets: ['web-1'] }],
  ['run the join-up on web-1', { onMachines: [{ kind: 'join', id: '', title: '', targets: ['web-1'] }] }],
  ['run the step "Motd" on db-1', { onMachines: [{ ...motd, targets: ['web-7', 'db-1'] }] }],
  ['run action.a.b', { operations: [{ ...action, after: { id: 'i-2' } }] }],
  ['import a.b', { operations: [{ kind: 'import', address: 'a.b', source: 'id' }] }],
  ['recover from run r-000001', { recovers: 'r-000001' }],
  ['run "drain"', { destroySteps: ['drain'] }],
  ['run another motd', { play: { name: 'motd', digest: 'other', needsApproval: true } }],
  ['store other settings', { revision: 'other' }],
])('outside Terraform, it may not %s', (outside, parts) => {
  const power = [{ machine: 'web-1', power: 'running' }];
  const was = {
    power,
    onMachines: [motd],
    operations: [action],
    revision: 'one',
    play: { name: 'motd', digest: 'one', needsApproval: true },
  };
  expect(covers(proposalOf(was), proposalOf(was))).toEqual({ covered: true });
  expect(covers(proposalOf(was), proposalOf({ ...was, ...parts }))).toEqual({ covered: false, outside });
});

test('a plan that waited in format 3 kept no values, and still covers a retry of its own creates only', async () => {
  const saved = { mandate: { new: { action: 'create', sets: [] } } };
  const artifacts = { proposals: { get: async () => undefined }, plans: { get: async () => saved } };
  const gate = { generation: 1, engine: { name: 'terraform', version: '1' } };
  const was = await waitingProposal(artifacts, {
    deploymentId: 'd',
    broker: 'prod',
    request: { action: 'scale' },
    gate,
  });
  const retry = (address) => proposing([{ ...change('create', address), after: { size: 'small' } }]);
  expect(covers(was, retry('new'))).toEqual({ covered: true });
  expect(covers(was, retry('other'))).toEqual({ covered: false, outside: 'create other' });
});
