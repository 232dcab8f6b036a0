import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { loadCommands } from '../../../src/bot/command.ts';
import { createListener } from '../../../src/bot/dispatch.ts';
import { readDeploymentsForScan, scanInventory } from '../../../src/features/drift/inventory-scan.ts';
import { isListedThisRound, openDueChecks, spreadChecks } from '../../../src/features/drift/scheduled-checks.ts';
import { brokerApiOf } from '../../../src/jobs/cloud-account.ts';
import { createServices } from '../../../src/runs/services.ts';
import { newSweepCursor, sweep } from '../../../src/runs/sweep.ts';
import { RedisUnavailable } from '../../../src/store/connection.ts';
import { keysOf } from '../../../src/store/rekey.ts';
import { execute } from '../../../src/worker/execute.ts';
import { install } from '../../support/installation.ts';

const account = (id) => ({ platform: 'terminal', id, name: id });
const drift = {
  findings: [{ kind: 'gone', resource: 'x', detail: '', source: 'plan', notices: [], unsaid: false }],
  snoozed: {},
};
const deployment = (name, rest = {}) => ({
  name,
  id: name,
  broker: 'aws',
  home: { platform: 'terminal', channel: 'ops' },
  createdBy: account('dev'),
  createdAt: 0,
  spec: { count: 0, profiles: [], settings: {} },
  generation: 1,
  machines: [],
  resources: [],
  ...rest,
});
const apps = Array.from({ length: 300 }, (_, at) => `app${100 + at}`);

let muster: Awaited<ReturnType<typeof install>>;
let services: typeof muster.services;
let listener: ReturnType<typeof createListener>;

beforeAll(async () => {
  muster = await install({
    roles: [],
    configure(settings) {
      settings.drift.schedule = '0 6 * * *';
      settings.people = { pat: { terminal: ['sre', 'lead'] } };
      settings.roles.find(({ role }) => role === 'viewer').brokers = ['loc*'];
      settings.roles.push({ role: 'viewer', to: ['terminal:guest'], deployments: ['sh*', 'mine'] });
    },
  });
  services = muster.services;
  listener = createListener(services, await loadCommands(), pino({ level: 'silent' }));
  const { store, deployments, runs } = services;
  await store.transact(async (tx) => {
    for (const name of apps) deployments.put(tx, deployment(name));
    deployments.put(tx, deployment('mine', { broker: 'local', createdBy: account('sre') }));
    deployments.put(tx, deployment('shop', { stack: { name: 'one', version: '1.0.0', inputs: {} } }));
    deployments.put(tx, deployment('worn', { broker: 'local', drift }));
    for (const name of apps.slice(0, 60)) await runs.openAutomatic(tx, deployment(name), { action: 'check' }, 'check');
    await runs.openAutomatic(tx, deployment('shop'), { action: 'join' }, 'join shop');
  });
  // As an earlier release left it.
  for await (const key of keysOf(store))
    if (/:(facet|shortlist|brokers-used)/.test(key)) await store.redis.call('DEL', key);
  await store.redis.call('SET', store.key('shortlists-filled'), 1);
});
afterAll(() => muster.stop());

/** What some work returns, and how many records of a kind it opens. */
async function reading(kind, work) {
  const opened = vi.spyOn(services.store, 'decrypt');
  const result = await work();
  const reads = opened.mock.calls.filter(([key]) => key.startsWith(services.store.key(kind, ''))).length;
  opened.mockRestore();
  return { result, reads };
}

async function listed(input, as = 'dev') {
  const sender = { ...account(as), groups: [] };
  const { data } = await listener.handle({ id: randomUUID(), sender, channel: 'ops', input });
  return data.deployments.map(({ name }) => name);
}

const LISTS = [
  ['list', 'guest', ['mine', 'shop', 'worn']],
  ['list prefix=s', 'guest', ['shop']],
  ['list page=4', 'dev', ['mine', 'shop', 'worn']],
  ['list broker=local', 'dev', ['mine', 'worn']],
  ['list stack=one', 'dev', ['shop']],
  ['list owner=me', 'lead', ['mine']],
  ['list owner=Pat', 'dev', ['mine']],
  ['list status=drifted', 'dev', ['worn']],
  ['list status=busy', 'dev', ['shop']],
] as const;

test('after an upgrade a bot has whole lists from its first answer, and they read only what they show', async () => {
  const bot = await muster.serve('bot');
  const { data } = await muster.say('list broker=local');
  bot.signal('SIGTERM');
  await bot.exit();
  expect(data.deployments.map(({ name }) => name)).toEqual(['mine', 'worn']);
  for (const [text, as, names] of LISTS)
    expect(await reading('deployment', () => listed(text, as)), text).toEqual({ result: names, reads: names.length });
  expect((await reading('run', () => listed('list prefix=shop'))).reads).toBe(1);
});

test('a deployment moves between the indexes as it changes, and leaves them all when it goes', async () => {
  const { store, deployments } = services;
  const change = (how) => store.transact(async (tx) => how(tx, await deployments.get('worn', tx)));
  await change((tx, worn) => deployments.put(tx, { ...worn, drift: undefined, unsettledBy: 'r-000000' }));
  expect(await listed('list status=needs-recovery')).toEqual(['worn']);
  expect(await reading('deployment', () => listed('list status=drifted'))).toEqual({ result: [], reads: 0 });

  await change((tx, worn) => deployments.remove(tx, worn));
  for await (const key of keysOf(store, 'zset'))
    expect((await store.redis.list('ZRANGE', key, 0, -1)).join(), key).not.toContain('worn');
});

test('a sweep offers an announced run at once, and a backlog of checks a part at a time', async () => {
  const offered = new Set();
  const sweeper = createServices({ ...services, offer: async (run) => void offered.add(run.deployment) });
  const rota = newSweepCursor();
  await sweep(sweeper, rota);
  expect(offered).toContain('shop');
  expect(offered.size).toBeLessThan(30);
  for (let round = 0; round < 2; round++) await sweep(sweeper, rota);
  expect(offered.size).toBe(61);
});

test("a listing reads only its broker's deployments, and serves the scheduled checks of one round", async () => {
  const reach = brokerApiOf({ services, env: muster.info.env }, 'local');
  const scope = reach.ownScope;
  const list = async () => {
    const own = await readDeploymentsForScan(services, 'local');
    await scanInventory({ services, cloud: reach, broker: 'local', scope, own, signal: new AbortController().signal });
  };
  expect(await isListedThisRound(services, 'local', scope)).toBe(false);
  expect((await reading('deployment', list)).reads).toBe(1);
  expect(await isListedThisRound(services, 'local', scope)).toBe(true);
  await spreadChecks({ ...services, now: () => Date.now() + 1 });
  expect(await isListedThisRound(services, 'local', scope)).toBe(false);
});

test('the scheduled checks pass over a record that cannot be read, and say so', async () => {
  const { store, runs, marks } = services;
  await store.redis.call('SET', store.key('deployment', 'app398'), 'damaged');
  await store.redis.call('ZADD', store.key('checks-due'), 0, 'app398', 1, 'app399');
  const { cards } = await marks.backlog('terminal');
  await openDueChecks(services);
  expect(await runs.unfinished('app399')).toMatchObject([{ request: { action: 'check' } }]);
  expect((await marks.backlog('terminal')).cards).toBe(cards + 1);
});

test('that alert waits until there is a channel for it, and is then said once', async () => {
  const { store, deployments, marks } = services;
  await store.transact(async (tx) => deployments.put(tx, deployment('alone', { broker: 'local-cloud-init' })));
  await store.redis.call('SET', store.key('deployment', 'alone'), 'damaged');
  const { cards } = await marks.backlog('terminal');
  const cardsAfterCheck = async (changes) => {
    const config = { ...services.config(), alerts: { ...services.config().alerts, ...changes } };
    await readDeploymentsForScan({ ...services, config: () => config }, 'local-cloud-init');
    return (await marks.backlog('terminal')).cards - cards;
  };
  expect([await cardsAfterCheck({ channel: undefined }), await cardsAfterCheck(), await cardsAfterCheck()]).toEqual([
    0, 1, 1,
  ]);
});

/** Surveys `local` with a cloud that gives these listings in turn. */
async function surveyOf(listings, changes = {}) {
  const reach = brokerApiOf({ services, env: muster.info.env }, 'local');
  const api = { ...reach.api, list: async () => ({ instances: listings.shift() }) };
  const own = await readDeploymentsForScan(services, 'local');
  const signal = new AbortController().signal;
  return scanInventory({
    services,
    cloud: { ...reach, api },
    broker: 'local',
    scope: reach.ownScope,
    own,
    signal,
    ...changes,
  });
}

test("another broker's machine that is destroyed during a listing is no stray", async () => {
  const { store, deployments } = services;
  const mended = [deployment('app398'), deployment('alone', { broker: 'local-cloud-init' })];
  for (const each of mended) await store.transact(async (tx) => deployments.put(tx, each));
  const [going, orphan] = ['going', 'orphan'].map((id) => ({
    id,
    name: id,
    power: 'running',
    tags: { muster: id },
    publicIp: null,
    privateIp: null,
    size: null,
    zone: null,
  }));
  expect((await surveyOf([[going, orphan], [orphan]])).strays).toMatchObject([{ id: 'orphan' }]);
});

test('a listing that was not compared to its end serves no scheduled check', async () => {
  const scope = brokerApiOf({ services, env: muster.info.env }, 'local').ownScope;
  const own = { found: [deployment('broken', { broker: 'local', watch: { scope }, drift: {} })] };
  await surveyOf([[]]);
  expect(await isListedThisRound(services, 'local', scope)).toBe(true);
  await expect(surveyOf([[]], { own })).rejects.toThrow();
  expect(await isListedThisRound(services, 'local', scope)).toBe(false);
});

test('a worker that comes to an approved plan before the sweep does still finds it too old', async () => {
  const { store, runs } = services;
  const engine = { name: 'terraform', version: '1.0.0' };
  const gate = { reasons: [], needed: 1, approvals: [], expiresAt: Date.now() - 1, generation: 1, engine };
  const { id } = await store.transact(async (tx) =>
    runs.save(tx, {
      ...(await runs.openAutomatic(tx, deployment('mine'), { action: 'destroy' }, 'destroy mine')),
      gate,
    }),
  );
  await execute({ services, engines: { get: async () => engine } }, id);
  expect(await runs.get(id)).toMatchObject({ status: 'expired', applyBegun: false });
});

test('no scheduled check is lost to a connection that is still down', async () => {
  const { store, deployments, runs } = services;
  const key = store.key('checks-due');
  const failOnce = (of, method) =>
    vi.spyOn(of, method).mockRejectedValueOnce(new RedisUnavailable('the connection is down'));
  await store.redis.call('DEL', key);
  failOnce(deployments, 'names');
  await spreadChecks(services);
  expect(await store.redis.number('ZCARD', key)).toBe(await deployments.nameIndex.count());

  await store.redis.call('ZADD', key, 0, 'app397');
  failOnce(runs, 'openAutomatic');
  await expect(openDueChecks(services)).rejects.toThrow(RedisUnavailable);
  await openDueChecks(services);
  expect(await runs.unfinished('app397')).toHaveLength(1);
});
