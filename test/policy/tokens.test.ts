import { expect, test } from 'vitest';
import { placeOfCard } from '../../src/bot/places.ts';
import { linkedAccounts } from '../../src/policy/personal-keys.ts';
import { grantsIn, roleIn } from '../../src/policy/rights.ts';
import { refusalOfVote, standingVotes } from '../../src/policy/votes.ts';

const on = (platform, id) => ({ platform, id, name: id });
const [ci, own, ann] = [on('token', 'ci'), on('token', 'anns'), on('slack', 'U1')];
const config = {
  people: { ann: { slack: ['U1'], discord: [], terminal: [], token: ['anns'] } },
  roles: [{ role: 'admin', to: ['person:ann', 'token:ci', 'token:anns'] }],
  policy: {},
  brokers: {},
};
const runBy = (requester, more = {}) => ({
  ...{ id: 'r-1', deployment: 'web', broker: 'aws', request: { action: 'destroy' }, place: { channel: 'C1' } },
  ...{ requester, ...more },
});

test("a token's vote never counts, whatever its role, its link or the policy", () => {
  const lax = { ...config, policy: { selfApproval: true } };
  for (const token of [ci, own]) expect(refusalOfVote(lax, runBy(ci), [], token).problem).toMatch(/token can never/);
  expect(standingVotes(lax, runBy(ci, { gate: { approvals: [ci, own, ann] } }))).toEqual([ann]);
});

test('anyone approves for a token, except the person whose token asked for the run or its preview', () => {
  for (const voter of [ann, on('discord', '22'), on('terminal', 'ci')])
    expect(refusalOfVote(config, runBy(ci), [], voter)).toBeUndefined();
  for (const run of [runBy(own), runBy(ci, { applies: { requester: own } })])
    expect(refusalOfVote(config, run, [], ann).problem).toMatch(/You asked for this run/);
});

test("a linked token has none of its person's SSH keys", () => {
  expect(linkedAccounts(config, own)).toEqual([own]);
});

test("the grants that a run carries are those of the caller's channel, wherever its card is", () => {
  const grants = [
    { role: 'operator', channels: ['C1'] },
    { role: 'admin', channels: ['C2'] },
  ];
  expect(roleIn(grantsIn(grants, 'C1'), { channel: 'C2' })).toBe('operator');
});

const slack = (channel) => ({ platform: 'slack', channel });
const all = {
  web: { channel: slack('web') },
  brokers: { aws: { channel: slack('aws') } },
  alerts: { channel: slack('alerts') },
};
const none = { web: {}, brokers: {}, alerts: {} };
const [token, person] = [{ incoming: { via: 'api' } }, { incoming: { via: 'web' }, place: slack('session') }];
const channelFor = (caller, settings, home) =>
  placeOfCard({ ...caller, config: { platforms: { slack: {} }, ...settings } }, { broker: 'aws', home }).channel;

test.each([
  ['home', person, all, slack('home')],
  ['typed', { incoming: {}, place: slack('typed') }, all, slack('home')],
  ['web', person, all, { platform: 'terminal', channel: 'ops' }],
  ['web', token, all, { platform: 'discord', channel: 'removed' }],
  ['home', token, none, { platform: 'terminal', channel: 'home' }],
  ['home', token, { ...all, platforms: { terminal: true } }, { platform: 'terminal', channel: 'home' }],
  ['ops', token, { ...none, platforms: { terminal: true } }, slack('removed')],
  ['session', person, all],
  ['web', { ...person, incoming: { via: 'web', closedToCards: true } }, all],
  ['web', token, all],
  ['aws', token, { ...all, web: {} }],
  ['alerts', token, { ...none, alerts: all.alerts }],
  ['ops', token, { ...none, platforms: { terminal: true } }],
])('case %#: a card goes to the channel %s', (channel, caller, settings, home = undefined) => {
  expect(channelFor(caller, settings, home)).toBe(channel);
});

test('a run that would have no channel is refused', () => {
  expect(() => channelFor(token, none)).toThrow(/no channel.*set web\.channel/);
});
