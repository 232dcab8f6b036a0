import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readState } from '../../src/engines/terraform/state-file.ts';
import { addHolds } from '../faults/injection.ts';
import { approved } from '../features/lifecycle/stacks/support.ts';
import { PASSWORD, tlsServers } from '../operate/servers.ts';
import { eventually, install } from '../support/installation.ts';
import { killWithChildren } from '../support/processes.ts';

const site = {};

const primaryPort = async () =>
  Number((await site.sentinel.admin.call('SENTINEL', 'get-master-addr-by-name', 'main'))[1]);
const fenceOf = ({ admin }, name) => admin.get(`muster:fence:${name}`).then(Number);
const appliesOf = (name) =>
  readFileSync(site.applies, 'utf8')
    .split('\n')
    .filter((line) => line.includes(`-${name}-`));

/** Waits until these replicas are in step with the primary, and the sentinel knows it. */
const untilFollowing = (count) =>
  eventually(async () => {
    const replicas = await site.sentinel.admin.call('SENTINEL', 'replicas', 'main');
    const fieldIn = (fields, name) => fields[fields.indexOf(name) + 1];
    const port = String(await primaryPort());
    const good = replicas.filter(
      (each) =>
        fieldIn(each, 'flags') === 'slave' &&
        fieldIn(each, 'master-link-status') === 'ok' &&
        fieldIn(each, 'master-port') === port,
    );
    expect(good).toHaveLength(count);
  });

/** Ends the primary with this signal, and returns its successor. */
async function failOver(signal) {
  const port = await primaryPort();
  site.all.find((one) => one.port === port).signal(signal);
  await eventually(async () => expect(await primaryPort()).not.toBe(port));
  const next = await primaryPort();
  return site.all.find((one) => one.port === next);
}

async function expectBuiltOnce(run, name) {
  const { muster } = site;
  const ended = await eventually(() => muster.outcome(run));
  expect(ended.status, ended.text).toBe('succeeded');
  const state = await muster.services.states.current.get((await muster.services.deployments.get(name)).id);
  expect(readState(state.content).resources.map(({ key }) => key)).toEqual([`${name}-1`]);
  expect(muster.inCloud(name)).toEqual([`${name}-1`]);
  expect(appliesOf(name)).toHaveLength(1);
}

beforeAll(async () => {
  const servers = await tlsServers();
  site.servers = servers;
  const primary = await servers.redis();
  site.all = [primary];
  for (let made = 0; made < 3; made++) site.all.push(await servers.redis(`replicaof 127.0.0.1 ${primary.port}`));
  await eventually(async () =>
    expect((await primary.admin.info('replication')).match(/state=online/g)).toHaveLength(3),
  );
  site.sentinel = await servers.sentinel(
    `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
    'sentinel down-after-milliseconds main 3000',
    'sentinel failover-timeout main 10000',
    'sentinel parallel-syncs main 3',
  );
  await untilFollowing(3);

  const password = { env: 'REDIS_PASSWORD' };
  // The first address has no sentinel behind it.
  const gone = await servers.sentinel();
  gone.signal('SIGKILL');
  const addresses = [gone, site.sentinel].map(({ port }) => `127.0.0.1:${port}`);
  const muster = await install({
    roles: [],
    env: { REDIS_PASSWORD: PASSWORD },
    configure(settings) {
      const sentinel = { addresses, username: 'finder', password };
      settings.redis = { url: 'rediss://main', username: 'muster', password, tls: servers.tls, sentinel };
      settings.worker = { lease: '90s' };
    },
  });
  Object.assign(site, { muster, hold: addHolds(muster.dir), applies: join(muster.dir, 'applies') });

  // Applies are counted outside Muster, by the work folder that each is started in.
  const binary = join(muster.dir, 'counting-terraform');
  writeFileSync(site.applies, '');
  writeFileSync(binary, `#!/bin/sh\n[ "$1" = apply ] && pwd -P >> '${site.applies}'\nexec terraform "$@"\n`, {
    mode: 0o700,
  });
  muster.edit(({ terraform }) => Object.assign(terraform, { binary }));
  await Promise.all(['bot', 'worker', 'worker'].map((role) => muster.serve(role)));
});

afterAll(async () => {
  await Promise.all(site.muster?.processes.map(killWithChildren) ?? []);
  await site.muster?.stop();
  await site.servers?.stop();
});

test('the primary dies during an apply, which ends well, once, under the fence that it began with', async () => {
  const hold = site.hold('web-1');
  const { run } = await site.muster.say('create web', { wait: false });
  await hold.reached();
  const fence = await fenceOf(site.all[0], 'web');
  expect(fence).toBeGreaterThan(0);

  const successor = await failOver('SIGKILL');
  expect(await fenceOf(successor, 'web')).toBe(fence);
  hold.release();
  await expectBuiltOnce(run, 'web');
});

test('no apply begins while the replicas are cut off, so a frozen primary takes none with it', async () => {
  const { muster } = site;
  await untilFollowing(2);
  const port = await primaryPort();
  const primary = site.all.find((one) => one.port === port);
  const replicas = site.all.slice(1).filter((one) => one !== primary);

  const workers = muster.processes.filter(({ role }) => role === 'worker');
  for (const worker of workers) worker.signal('SIGSTOP');
  const { run } = await eventually(() => muster.expectSaid('create db', 'queued', { wait: false }));
  await primary.admin.call('ACL', 'SETUSER', 'default', '-psync', '-sync');
  await primary.admin.call('CLIENT', 'KILL', 'TYPE', 'replica');
  for (const worker of workers) worker.signal('SIGCONT');

  // The primary has the start of the apply, and the worker has asked a second time for a replica to have it too.
  await eventually(async () => expect((await muster.services.runs.get(run)).applyBegun).toBe(true));
  await primary.admin.call('CONFIG', 'RESETSTAT');
  await eventually(async () => expect(await primary.admin.info('commandstats')).toMatch(/cmdstat_wait:calls=[2-9]/));
  expect(appliesOf('db')).toEqual([]);
  const lost = await fenceOf(primary, 'db');
  expect(await Promise.all(replicas.map((one) => fenceOf(one, 'db')))).toEqual([0, 0]);

  const successor = await failOver('SIGSTOP');
  await expectBuiltOnce(run, 'db');
  expect(await fenceOf(successor, 'db')).toBeGreaterThan(lost);
  await eventually(() => expect(workers.map(({ output }) => output).join()).toContain('This worker lost the run'));
});

test('afterwards commands, approvals and the queue work as before, within the documented ACLs', async () => {
  await approved(site.muster, 'destroy web');
  expect(site.muster.inCloud('web')).toEqual([]);
  const port = await primaryPort();
  for (const { admin } of [site.sentinel, site.all.find((one) => one.port === port)])
    expect(await admin.call('ACL', 'LOG')).toEqual([]);
});
