import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Metrics } from '../../src/health/metrics.ts';
import { packagePath } from '../../src/lib/package-root.ts';
import { killRedis } from '../../src/sandbox/redis.ts';
import { addHolds } from '../faults/injection.ts';
import { consoleOf } from '../features/drift/support.ts';
import { eventually, install } from '../support/installation.ts';
import { freePort } from '../support/slack/loopback.ts';

const HOUR_MS = 3_600_000;
const ports = {};
let muster: Awaited<ReturnType<typeof install>>;
let hold: ReturnType<typeof addHolds>;
let firstRun: string;

const processOf = (role) => muster.processes.find((each) => each.role === role);
const get = (role, path, options?) => fetch(`http://127.0.0.1:${ports[role]}${path}`, options);
const statusOf = async (role, path) => (await get(role, path)).status;

async function metricsOf(role) {
  const lines = (await (await get(role, '/metrics')).text()).matchAll(/^muster_(\S+) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, name, value]) => [name, Number(value)]));
}
const untilMetrics = (role, wanted) => eventually(async () => expect(await metricsOf(role)).toMatchObject(wanted));

const loggedFor = (role, run) =>
  processOf(role)
    .output.split('\n')
    .filter((line) => line.includes(`"run":"${run}"`))
    .map((line) => JSON.parse(line).msg);

beforeAll(async () => {
  Object.assign(ports, { bot: await freePort(), worker: await freePort() });
  muster = await install({
    roles: ['bot'],
    configure(settings) {
      settings.health = { port: ports.bot };
    },
  });
  hold = addHolds(muster.dir);
});
afterAll(() => muster?.stop());

test('a run shows in the metrics while it is queued and when it has ended, and in both logs by its id', async () => {
  const { run } = await muster.say('create web', { wait: false });
  firstRun = run;
  await untilMetrics('bot', { 'queue_depth{queue="runs"}': 1, runs_unserved: 1, redis_up: 1 });
  expect((await metricsOf('bot'))['queue_oldest_seconds{queue="runs"}']).toBeGreaterThan(0);

  await muster.serve('worker', { MUSTER_HEALTH_PORT: String(ports.worker) });
  expect((await muster.outcome(run)).status).toBe('succeeded');
  await untilMetrics('worker', {
    'runs_total{action="create",outcome="succeeded"}': 1,
    'queue_wait_seconds_count{queue="runs"}': 1,
    'run_phase_seconds_count{phase="planning"}': 1,
    'run_phase_seconds_count{phase="applying"}': 1,
    'run_phase_seconds_count{phase="joining"}': 1,
    'queue_depth{queue="runs"}': 0,
    'deployments{drifted="false"}': 1,
    'outbox_cards{platform="terminal"}': 0,
  });
  expect(loggedFor('bot', run)).toEqual(['create web: queued']);
  expect(loggedFor('worker', run)).toEqual(['Started: create web', 'create web: succeeded']);
});

test('both roles answer their probes, and nothing else', async () => {
  for (const role of ['bot', 'worker']) {
    await eventually(async () => expect(await statusOf(role, '/readyz')).toBe(200));
    expect(await statusOf(role, '/healthz?from=docker')).toBe(200);
    expect(await statusOf(role, '/constructor')).toBe(404);
    expect((await get(role, '/metrics', { method: 'POST' })).status).toBe(405);
  }
});

test('a second process on the same port, or one with a bad port, is told what to change', async () => {
  const [taken, bad] = await Promise.all(
    ['', 'http'].map((port) => muster.cli(['serve', '--role', 'worker'], { env: { MUSTER_HEALTH_PORT: port } })),
  );
  expect(taken).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/EADDRINUSE.*MUSTER_HEALTH_PORT/s) });
  expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('"http", which is no port') });
});

test('by default a run is kept for 90 days, its log has no age limit, and its folder goes at once', async () => {
  const { store, artifacts } = muster.services;
  expect(Math.round((await store.redis.number('PTTL', store.key('run', firstRun))) / HOUR_MS)).toBe(90 * 24);
  expect(await store.redis.number('PTTL', artifacts.logs.key(firstRun))).toBe(-1);
  expect(existsSync(join(muster.dir, '.muster/kept'))).toBe(false);
});

test('retention limits runs, logs and plans, and can keep a work folder', async () => {
  const { store, artifacts } = muster.services;
  const retention = { runs: '48h', loggedRuns: 2, logs: '5h', plans: '3h', workFolders: '1h' };
  muster.edit((settings) => Object.assign(settings, { retention, worker: { folder: 'disk' } }));
  const { run } = await muster.expectSaid('scale web count=2 preview=true', 'succeeded');
  const keys = [store.key('run', run), artifacts.logs.key(run), artifacts.diffs.key(run)];
  const hours = await Promise.all(
    keys.map(async (key) => Math.round((await store.redis.number('PTTL', key)) / HOUR_MS)),
  );
  expect(hours).toEqual([48, 5, 3]);
  expect(readdirSync(join(muster.dir, 'disk/kept/muster'))).toEqual([expect.stringContaining(run)]);
  expect((await muster.say(`logs ${firstRun}`)).text).not.toContain('It has no log');

  await muster.expectSaid('drift check web', 'succeeded');
  expect((await muster.say(`logs ${firstRun}`)).text).toContain('It has no log');
  expect((await muster.say(`logs ${run}`)).text).not.toContain('It has no log');
});

test('drift and a card that cannot go out both show', async () => {
  consoleOf(muster).edit('web-1', (machine) => Object.assign(machine, { running: false }));
  await muster.expectSaid('drift check web', 'succeeded');
  await untilMetrics('bot', { 'deployments{drifted="true"}': 1, 'deployments{drifted="false"}': 0 });

  const { store, notices } = muster.services;
  const body = { kind: 'blind', subject: 'web', problem: 'No bot is on Slack.' };
  await store.transact((tx) => notices.post(tx, { platform: 'slack', channel: 'C1' }, body));
  await eventually(async () => {
    const metrics = await metricsOf('worker');
    expect(metrics['outbox_cards{platform="slack"}']).toBe(1);
    expect(metrics['outbox_lag_seconds{platform="slack"}']).toBeGreaterThan(0);
  });
});

test('a scrape sends Redis the same commands for 500 deployments as for one', async () => {
  const { deployments, store } = muster.services;
  const metrics = new Metrics();
  async function commandsOfScrape() {
    const sent = vi.spyOn(store.redis, 'call');
    const text = await metrics.scrape(muster.services);
    const commands = sent.mock.calls.filter(([, key]) => !String(key).includes(':outbox'));
    sent.mockRestore();
    return { commands, drifted: /drifted="true"} (\d+)/.exec(text)[1] };
  }
  const small = await commandsOfScrape();
  const web = await deployments.get('web');
  const copies = Array.from({ length: 499 }, (_, at) => ({ ...web, name: `copy-${at}`, id: `id-${at}`, machines: [] }));
  await store.transact((tx) => copies.map((copy) => deployments.put(tx, copy)));
  expect(await commandsOfScrape()).toEqual({ commands: small.commands, drifted: '500' });
  await store.transact((tx) => copies.map((copy) => deployments.remove(tx, copy)));
  expect(await commandsOfScrape()).toEqual({ commands: small.commands, drifted: '1' });
});

test('SIGHUP reads the configuration again, and an invalid one leaves the old in force', async () => {
  const good = readFileSync(muster.info.config, 'utf8');
  const timesSaid = (role, words) => processOf(role).output.split(words).length - 1;
  for (const role of ['bot', 'worker']) {
    const before = timesSaid(role, 'was read again');
    processOf(role).signal('SIGHUP');
    await eventually(() => expect(timesSaid(role, 'was read again')).toBe(before + 1));
  }

  muster.edit((settings) => Object.assign(settings, { retention: { runs: '1m' }, roles: [] }));
  processOf('bot').signal('SIGHUP');
  await eventually(() => expect(processOf('bot').output).toMatch(/is ignored.*retention\.runs must be 1h or more/));
  await muster.expectSaid('list', 'succeeded');
  writeFileSync(muster.info.config, good);
});

test('without Redis a process is alive and not ready, and is ready again when Redis is back', async () => {
  const restart = await killRedis(muster.dir);
  for (const role of ['bot', 'worker']) {
    await eventually(async () => expect(await statusOf(role, '/readyz')).toBe(503));
    expect(await statusOf(role, '/healthz')).toBe(200);
    const metrics = await metricsOf(role);
    expect([metrics.redis_up, metrics['deployments{drifted="true"}']]).toEqual([0, undefined]);
  }
  await restart();
  for (const role of ['bot', 'worker']) await eventually(async () => expect(await statusOf(role, '/readyz')).toBe(200));
  await eventually(() => muster.expectSaid('list', 'succeeded'));
});

test('a worker that is finishing its run after SIGTERM is alive and not ready', async () => {
  const held = hold('last-1');
  const { run } = await muster.say('create last', { wait: false });
  await held.reached();
  processOf('worker').signal('SIGTERM');
  await eventually(async () => expect(await (await get('worker', '/readyz')).text()).toBe('stopping\n'));
  expect(await statusOf('worker', '/healthz')).toBe(200);
  held.release();
  expect((await muster.outcome(run)).status).toBe('succeeded');
  expect((await processOf('worker').exit()).exitCode).toBe(0);
});

test.skipIf(process.platform !== 'linux')('on a terminal a log line is text that begins with its run', async () => {
  const file = join(muster.dir, 'log.mjs');
  const logger = packagePath('dist/src/cli/logger.js');
  writeFileSync(
    file,
    `import { createLogger } from '${logger}';\ncreateLogger('info').info({ run: 'r-4f9k2x' }, 'Started');`,
  );
  const { stdout } = await execa('script', ['-qec', `'${process.execPath}' '${file}'`, '/dev/null'], {
    stdin: 'ignore',
  });
  expect(stdout).toMatch(/INFO.*r-4f9k2x Started/);
  expect(stdout).not.toContain('{');
});
