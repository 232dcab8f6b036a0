import { expect, test } from 'vitest';
import { matchesAny } from '../../src/lib/patterns.ts';
import { grantsOf, roleIn } from '../../src/policy/rights.ts';
import { refusalOfVote } from '../../src/policy/votes.ts';

const on = (platform, id, groups = []) => ({ platform, id, name: id, groups });
const directory = {
  people: {
    dev: { slack: ['U1'], discord: ['11'], terminal: [] },
    lead: { slack: ['U2'], discord: ['22'], terminal: [] },
  },
  roles: [
    { role: 'viewer', to: ['slack-group:S1', 'discord-role:900'] },
    { role: 'operator', to: ['person:dev'], brokers: ['test-*'] },
    { role: 'admin', to: ['person:dev'], brokers: ['prod'], deployments: ['dev-*'], channels: ['C1'] },
  ],
};
const roleOf = (sender, scope = {}) => roleIn(grantsOf(directory, sender), { channel: 'C1', ...scope });

test('a role comes from an account, a group or a person, and from nothing that merely looks like one', () => {
  expect(roleOf(on('slack', 'U9', ['S1']))).toBe('viewer');
  expect(roleOf(on('discord', '99', ['900']))).toBe('viewer');
  expect(roleOf(on('discord', '11'), { broker: 'test-eu' })).toBe('operator');

  const lookalikes = [on('slack', 'S1'), on('discord', '99', ['S1']), on('terminal', 'U1'), on('terminal', 'dev')];
  for (const sender of [...lookalikes, { ...on('slack', 'U9'), name: 'dev' }]) expect(roleOf(sender)).toBeUndefined();
});

test('every limit of one grant must hold, and two grants never add up', () => {
  const dev = on('slack', 'U1');
  expect(roleOf(dev, { broker: 'prod', deployment: 'dev-db' })).toBe('admin');
  expect(roleOf(dev, { broker: 'prod', deployment: 'db' })).toBeUndefined();
  expect(roleOf(dev, { broker: 'prod', deployment: 'dev-db', channel: 'C2' })).toBeUndefined();
  expect(roleOf(dev, { broker: 'test-eu', deployment: 'dev-db' })).toBe('operator');
});

test('a pattern matches the whole name, and only * is special in it', () => {
  const names = ['t3.small', 't3a.small', 'xt3.small'];
  expect(names.filter((name) => matchesAny(['t3.*'], name))).toEqual(['t3.small']);
  expect(matchesAny([], 'web')).toBe(false);
});

const vote =
  (voter, requester, approvals = [], policy = {}) =>
  () => {
    const run = { id: 'r-000000', requester, gate: { approvals, needed: 2 } };
    const refusal = refusalOfVote({ ...directory, policy, brokers: {} }, run, approvals, voter);
    if (refusal) throw refusal;
  };

test('a vote from another platform counts only when both accounts are linked, to different people', () => {
  expect(vote(on('discord', '22'), on('slack', 'U1'))).not.toThrow();
  expect(vote(on('discord', '11'), on('slack', 'U1'))).toThrow('policy.selfApproval');
  expect(vote(on('discord', '99'), on('slack', 'U1'))).toThrow('both accounts listed under people');
  expect(vote(on('discord', '22'), on('slack', 'U9'))).toThrow('both accounts listed under people');
});

test('a second vote must be known to come from a second person', () => {
  const earlier = [on('discord', '22')];
  expect(vote(on('slack', 'U2'), on('slack', 'U1'), earlier)).toThrow('already counted');
  expect(vote(on('slack', 'U9'), on('slack', 'U1'), earlier)).toThrow('both accounts listed under people');
  expect(vote(on('discord', '11'), on('slack', 'U1'), [on('slack', 'U1')], { selfApproval: true })).toThrow('counted');
});
