import { expect, test } from 'vitest';
import { cardText } from '../../src/cards/plain-text.ts';
import { render as forDiscord } from '../../src/chat/discord/render.ts';
import { render as forSlack } from '../../src/chat/slack/render.ts';
import { Prices } from '../../src/clouds/prices.ts';
import { CostTally } from '../../src/features/cost/report.ts';
import { costCard } from '../../src/features/cost/views.ts';
import { messageProblems } from '../support/discord/limits.ts';
import { refusal } from '../support/slack/block-kit.ts';

const CLOUDS = ['aws', 'azure', 'google', 'oracle', 'digitalocean', 'linode', 'pnap', 'removed'];
const SIZES = { small: 100, 'VM.Standard.E5.Flex/1/4': 100, 'VM.DenseIO2.8': 100 };
const config = {
  folder: import.meta.dirname,
  brokers: Object.fromEntries(CLOUDS.map((cloud) => [cloud, { cloud }])),
  prices: Object.fromEntries(CLOUDS.map((cloud) => [cloud, SIZES])),
  people: { Ana: { slack: ['U1'], discord: ['11'] } },
};
const inYuan = { price: { monthly: 146, currency: 'CNY', source: 'AWS Price List', date: '2026-03-01' } };
const prices = new Prices(config, new Map([['aws', { 't3.small cn-north-1': inYuan }]]));

const deployment = (name, machines, rest) => ({
  ...{ name, broker: 'aws', spec: {}, resources: [], createdBy: { platform: 'slack', id: 'U2', name: 'bo' } },
  machines: machines.map((machine, at) => ({ name: `${name}-${at + 1}`, size: 'small', ...machine })),
  ...rest,
});

function reportOf(deployments, by = 'deployment', unreadable = []) {
  const tally = new CostTally(by, prices, config);
  for (const each of deployments) tally.add(each);
  return tally.report(unreadable);
}
const dollarsBy = (by, deployments) => reportOf(deployments, by).groups.map(({ name, monthly }) => [name, monthly.USD]);

const schedule = { stop: '19:00', start: '13:00', zone: 'UTC' };

test.each([
  ['aws', 'small', true],
  ['azure', 'small', true],
  ['google', 'small', true],
  ['oracle', 'VM.Standard.E5.Flex/1/4', true],
  ['oracle', 'VM.DenseIO2.8', false],
  ['digitalocean', 'small', false],
  ['linode', 'small', false],
  ['pnap', 'small', false],
  ['removed', 'small', false],
])('on %s, switching %s off saves money: %s', (broker, size, saves) => {
  const report = reportOf([
    deployment('scheduled', [{ size }], { broker, schedule }),
    deployment('stopped', [{ size, stopped: true }], { broker }),
  ]);
  expect(report.groups.map(({ monthly }) => monthly.USD)).toEqual(saves ? [25, 0] : [100, 100]);
  expect(cardText(costCard(report))).toContain(
    saves ? 'only while on: 2 machines' : 'bills a stopped machine: 2 machines',
  );
});

test('a schedule counts the same by night and by day, for the machines that it switches', () => {
  const machines = {
    day: {},
    night: { stopped: true, stoppedBySchedule: true },
    'stopped-by-hand': { stopped: true },
    'of-a-module': { foreign: 'aws_instance.own' },
  };
  const all = Object.entries(machines).map(([name, machine]) => deployment(name, [machine], { schedule }));
  all.push(deployment('schedule-removed', [machines.night]));
  expect(Object.fromEntries(dollarsBy('deployment', all))).toEqual({
    day: 25,
    night: 25,
    'stopped-by-hand': 0,
    'of-a-module': 100,
    'schedule-removed': 0,
  });
});

const protectedBy = { name: 'admin' };
const approval = (erases, whileProtected = false) => ({
  schedule: { ...schedule, approval: { erases, whileProtected } },
});

test.each([
  ['protected later', { protectedBy }, {}, 200],
  ['approved while protected', { protectedBy, ...approval([], true) }, {}, 50],
  ['protected, with a local disk', { protectedBy, ...approval(['i-1'], true) }, {}, 200],
  ['under approveEveryChange since', {}, { approveEveryChange: true }, 200],
  ['approved under approveEveryChange', approval([]), { approveEveryChange: true }, 50],
  ['with a machine that its last stop left on', { schedule: { ...schedule, leftOn: ['i-2'] } }, {}, 125],
  ['with a new machine of a size that has a local disk', approval(['i-1']), {}, 125],
])('a schedule saves only where its stops will be made: %s', (_, rest, policy, dollars) => {
  const machines = [{ instanceId: 'i-1', stopped: true, stoppedBySchedule: true }, { instanceId: 'i-2' }];
  const tally = new CostTally('deployment', prices, { ...config, policy });
  tally.add(deployment('web', machines, { schedule, ...rest }));
  expect(tally.report([]).total.monthly.USD).toBe(dollars);
});

test("one person's accounts are one owner, and two people of one name are not", () => {
  const by = (platform, id, name) => deployment(`of-${id}`, [{}], { createdBy: { platform, id, name } });
  const all = [
    by('slack', 'U1', 'ana'),
    by('discord', '11', 'ana_b'),
    by('slack', 'U2', 'bo'),
    by('slack', 'U3', 'bo'),
  ];
  expect(dollarsBy('owner', all)).toEqual([
    ['Ana', 200],
    ['bo', 100],
    ['bo', 100],
  ]);
});

test('each machine counts under its own broker and its own tag', () => {
  const machines = [{ tags: { Team: 'red' } }, { broker: 'google', tags: { team: 'red' } }, { tags: { team: '' } }, {}];
  const all = [deployment('web', machines)];
  expect(dollarsBy('broker', all)).toEqual([
    ['aws', 300],
    ['google', 100],
  ]);
  expect(dollarsBy('tag:team', all)).toEqual([
    ['red', 200],
    ['', 100],
    [null, 100],
  ]);
  expect(dollarsBy('tag:constructor', all)).toEqual([[null, 400]]);
});

test('what has no price is named, and is never zero', () => {
  const addresses = [
    'module.app.aws_instance.machine["shop-app-1"]',
    'module.app.aws_security_group.own[0]',
    'module.own.aws_instance.bastion',
    'module.db["a.b"].aws_db_instance.main["c.d"]',
    'module.db["a.b"].random_password.main',
  ];
  const shop = deployment('shop', [{ name: 'shop-app-1' }, { foreign: addresses[2], size: null }], {
    stack: {},
    clusters: [{ name: 'shop-app', module: 'module.app' }],
    resources: addresses.map((address) => ({ address })),
  });
  const report = reportOf([shop, deployment('odd', [{ size: 'x9.huge' }])]);
  expect(report.groups).toMatchObject([
    { name: 'shop', monthly: { USD: 100 }, unpricedMachines: 1, unpricedResources: 1 },
    { name: 'odd', unpricedMachines: 1 },
  ]);
  expect(report.groups[1].monthly).toEqual({});
  const text = cardText(costCard(report));
  expect(text).toContain('Estimated monthly cost: $100.00 + unpriced');
  expect(text).toMatch(/^odd +1 +unpriced$/m);
  expect(text).toContain('1 other resource of stacks: aws_db_instance');
  expect(text).toContain('1 machine of x9.huge on aws');
});

test('a total says that it leaves out a record that cannot be read', () => {
  expect(costCard(reportOf([deployment('web', [{}])], 'owner', ['db'])).title).toMatch(/: \$100\.00 \+ unpriced$/);
  expect(costCard(reportOf([], 'owner', ['db'])).title).toMatch(/: unpriced$/);
});

test('currencies are kept apart', () => {
  const all = [deployment('web', [{}]), deployment('cn', [{ size: 't3.small' }], { region: 'cn-north-1' })];
  const report = reportOf(all, 'broker');
  expect(report.total.monthly).toEqual({ USD: 100, CNY: 146 });
  expect(costCard(report).title).toContain('$100.00 + CNY 146.00');
});

test.for(['deployment', 'tag:team'])('10,000 deployments by %s fit on Slack and Discord, with all attached', (by) => {
  const all = Array.from({ length: 10_000 }, (_, n) => {
    const machine = { size: n % 2 ? 'small' : `odd-${n}`, tags: { team: `${n}${'*_'.repeat(120)}` } };
    return deployment(`d${n}`.padEnd(40, 'x'), [machine], { region: `eu-west-${n % 50}` });
  });
  const card = costCard(reportOf(all, by));
  expect(card.title).toContain('$500,000.00 + unpriced');
  expect(refusal(forSlack(card))).toBeUndefined();
  expect(messageProblems(forDiscord(card), [])).toEqual([]);
  expect(card.attachment.content.match(/ (\$100\.00|unpriced)$/gm)).toHaveLength(10_000);
});
