// Real runners on the sandbox's machines, which reach two bots through a TLS load balancer. The worker is a third
// process, and Redis has the documented ACL.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { Heartbeats } from '../../../src/deployments/machines/heartbeats.ts';
import { generateKeyPair } from '../../../src/engines/ssh/key-pair.ts';
import { localMachines } from '../../../src/sandbox/local-cloud.ts';
import { fileOn } from '../../features/play/disks.ts';
import { lay } from '../../features/play/support.ts';
import { PASSWORD, tlsServers } from '../../operate/servers.ts';
import { play, until } from '../../provisioning/steps/support.ts';
import { eventually, install } from '../../support/installation.ts';
import { freePort } from '../../support/slack/loopback.ts';
import { startLoadBalancer } from './load-balancer.ts';

const WAITS = `echo ran >>/srv/tries; ${until('/srv/never')}`;

let servers: Awaited<ReturnType<typeof tlsServers>>;
let redis: Awaited<ReturnType<typeof servers.redis>>;
let muster: Awaited<ReturnType<typeof install>>;
let balancer: Awaited<ReturnType<typeof startLoadBalancer>>;
let bots: Awaited<ReturnType<typeof muster.serve>>[];

const ssh = (machine, command, options?) => muster.cli(['ssh', machine, '--', command], options);
const expectReachable = async (machine) => expect(await ssh(machine, 'uname -n')).toMatchObject({ stdout: machine });
const sees = (words) => eventually(async () => expect(JSON.stringify(await muster.messages())).toContain(words));

beforeAll(async () => {
  servers = await tlsServers();
  redis = await servers.redis();
  const url = `rediss://127.0.0.1:${redis.port}`;
  muster = await install({
    roles: ['worker'],
    env: { REDIS_PASSWORD: PASSWORD },
    configure(settings) {
      settings.redis = { url, username: 'muster', password: { env: 'REDIS_PASSWORD' }, tls: servers.tls };
    },
  });
  balancer = await startLoadBalancer(muster.dir);
  balancer.ports = [muster.services.config().join.port, await freePort()];
  muster.edit((settings) => {
    const { brokers, profiles } = settings;
    // A machine counts as silent after 17 seconds, which outlasts a stall of a busy host.
    settings.join = { ...settings.join, url: balancer.url, ca: balancer.ca, heartbeat: '4s' };
    settings.defaultBroker = 'local-runner';
    settings.tasks.waits = { command: WAITS };
    brokers.moving = structuredClone(brokers.local);
    profiles.stepped = { steps: [{ remote: { inline: ['echo ran >/srv/step'] } }] };
    profiles.command = { steps: [{ retries: 2, remote: { inline: [WAITS] } }] };
    profiles.optional = { steps: [{ on_failure: 'continue', remote: { inline: [WAITS] } }] };
    profiles.playbook = { steps: [{ retries: 2, playbook: { path: 'playbooks/motd/waits.yml' } }] };
  });
  writeFileSync(join(muster.dir, 'playbooks/motd/waits.yml'), play({ raw: WAITS }));
  const nodes = { app: { cluster: { count: 1 } }, site: { ansible: './site.yml', hosts: 'app' } };
  lay(muster.dir, { 'stacks/waits/stack.yaml': { nodes }, 'stacks/waits/site.yml': play({ raw: WAITS }) });
  const second = parse(readFileSync(muster.info.config, 'utf8'));
  second.join.port = balancer.ports[1];
  writeFileSync(join(muster.dir, 'second.yaml'), stringify(second));
  bots = await Promise.all([
    muster.serve('bot'),
    muster.serve('bot', { MUSTER_CONFIG: join(muster.dir, 'second.yaml') }),
  ]);
  await muster.expectSaid('create web count=2 profile=stepped', 'succeeded');
});
afterAll(async () => {
  await muster?.stop();
  balancer?.stop();
  await servers?.stop();
});

test.concurrent('steps, playbooks and Ansible by hand reach machines that have no SSH port', async () => {
  const { port } = muster.services.config().brokers['local-runner'].ssh;
  const { address } = localMachines(muster.dir).find(({ name }) => name === 'web-1');
  await expect(once(connect(port, address), 'connect')).rejects.toThrow('ECONNREFUSED');
  expect(await fileOn(muster, 'web-2', '/srv/step')).toContain('ran');

  await muster.expectSaid('play web playbook=motd message=Hello', 'succeeded');
  expect(await fileOn(muster, 'web-1', '/srv/motd')).toContain('Hello');

  const { web, _meta } = JSON.parse((await muster.cli(['inventory'])).stdout);
  const inventory = join(muster.dir, 'inventory.json');
  writeFileSync(inventory, JSON.stringify({ all: { hosts: { 'web-1': _meta.hostvars['web-1'] } } }));
  expect([web.hosts, _meta.hostvars['web-1'].ansible_host]).toEqual([['web-1', 'web-2'], address]);
  const env = {
    ...muster.info.env,
    REDIS_PASSWORD: PASSWORD,
    ANSIBLE_HOME: muster.dir,
    ANSIBLE_SSH_ARGS: '-C',
    LC_ALL: 'C.UTF-8',
  };
  const { stdout } = await execa('ansible', ['-i', inventory, 'web-1', '-m', 'raw', '-a', 'cat /srv/motd'], { env });
  expect(stdout).toContain('Hello');
});

test.concurrent('a large copy arrives whole in both directions', async () => {
  const input = randomBytes(8_000_000);
  const { stdout, exitCode } = await ssh('web-1', 'cat; exit 7', {
    input,
    encoding: 'buffer',
    stripFinalNewline: false,
  });
  expect([exitCode, input.equals(stdout)]).toEqual([7, true]);
});

test.concurrent.each([
  ['command', 'failed'],
  ['playbook', 'failed'],
  ['optional', 'succeeded'],
  ['node', 'failed'],
])('a step or playbook that is cut off is run again only by a person: %s', async (name, status) => {
  const isStack = name === 'node';
  const machine = isStack ? 'node-app-1' : `${name}-1`;
  const { run } = await muster.say(isStack ? 'deploy node stack=waits' : `create ${name} profile=${name}`, {
    wait: false,
  });
  await eventually(async () => expect(await fileOn(muster, machine, '/srv/tries')).toContain('ran'));
  balancer.open.get(machine).cut();
  expect(await muster.outcome(run)).toMatchObject({
    status,
    text: expect.stringMatching(isStack ? /unreachable/i : /unknown/),
  });
  expect(await ssh(machine, 'touch /srv/never; cat /srv/tries')).toMatchObject({ stdout: 'ran' });

  const { store, runs, deployments } = muster.services;
  const scheduled = await store.transact(async (tx) =>
    runs.openAutomatic(tx, await deployments.get(name, tx), { action: 'join' }, `join ${name}`),
  );
  expect(await muster.outcome(scheduled.id)).toMatchObject({ status, text: expect.stringContaining('a person asks') });
  expect(await fileOn(muster, machine, '/srv/tries')).toBe('ran\n');

  await muster.expectSaid(`heal ${name}`, 'succeeded');
  expect(await fileOn(muster, machine, '/srv/tries')).toBe('ran\nran\n');
  expect((await deployments.get(name)).machines[0].cutOff).toBeUndefined();
});

test.concurrent('a machine comes back when it is started, and heal restores a runner that was removed', async () => {
  await muster.expectSaid('create db count=2', 'succeeded');
  await muster.expectSaid('machine stop db-1', 'succeeded');
  await eventually(() => expect(balancer.open.has('db-1')).toBe(false));
  expect(await ssh('db-1', 'true')).toMatchObject({
    exitCode: 255,
    stderr: expect.stringContaining('Its runner is not connected'),
  });
  await muster.expectSaid('machine start db-1', 'succeeded');
  await eventually(() => expectReachable('db-1'));

  await ssh('db-2', 'rm /etc/muster/runner');
  balancer.open.get('db-2')?.cut();
  await eventually(() => expect(balancer.open.has('db-2')).toBe(false));
  expect((await muster.expectSaid('heal db', 'succeeded')).text).toContain('db-2 was unreachable');
  await expectReachable('db-2');
});

test('a join-up through the runner keeps its own connection, and the host key stays pinned', async () => {
  const { deployments, store } = muster.services;
  const change = (changes) =>
    store.transact(async (tx) => {
      const web = await deployments.get('web', tx);
      deployments.put(tx, { ...web, machines: [{ ...web.machines[0], ...changes }, web.machines[1]] });
    });
  const connection = balancer.open.get('web-1');
  await change({ joinedWith: 'other keys' });
  const { run } = await muster.expectSaid('join web', 'succeeded');
  expect((await muster.services.runs.get(run)).effects).toMatchObject([{ kind: 'join' }]);
  expect(balancer.open.get('web-1')).toBe(connection);

  // The machines keep a join.url that works, and take a new one that works too.
  const useUrl = (url) => muster.edit((settings) => Object.assign(settings.join, { url }));
  useUrl(`https://127.0.0.1:${await freePort()}`);
  await change({ joinedWith: 'other keys' });
  expect((await muster.expectSaid('join web', 'failed')).text).toContain('keeps the old ones');
  const installed = 'sudo cat /etc/muster/runner /etc/muster/heartbeat';
  expect((await ssh('web-1', installed)).stdout.split(`${balancer.url}/join/`)).toHaveLength(3);
  useUrl(`${balancer.url}/moved`);
  await muster.expectSaid('join web', 'succeeded');
  useUrl(balancer.url);
  await eventually(() => expect(balancer.open.get('web-1') ?? connection).not.toBe(connection));
  await eventually(async () => expect((await ssh('web-1', installed)).stdout.split('/moved/join/')).toHaveLength(3));

  const [{ hostKey }] = (await deployments.get('web')).machines;
  await change({ hostKey: generateKeyPair('other').publicKey });
  expect((await ssh('web-1', 'true')).stderr).toContain('Host key verification failed');
  await change({ hostKey });
});

test('a deployment moves to runners and back, and says so when a proxy or a silent machine is in the way', async () => {
  const useBroker = (name) => muster.edit(({ brokers }) => Object.assign(brokers, { moving: brokers[name] }));
  await muster.expectSaid('create old broker=moving', 'succeeded');
  useBroker('local-runner');

  // With another hash on record, the machine's heartbeats are refused.
  const { store, now } = muster.services;
  const heartbeats = new Heartbeats(store);
  const beat = await heartbeats.get('old-1');
  await store.transact(async (tx) => heartbeats.put(tx, 'old-1', { ...beat, hash: 'another', seenAt: 1 }));
  expect((await muster.say('update old')).text).toContain('Muster would be locked out of old-1');
  await store.transact(async (tx) => heartbeats.put(tx, 'old-1', { ...beat, seenAt: now() }));

  balancer.passesWebSockets = false;
  const { run } = await muster.say('update old', { wait: false });
  expect((await muster.cli(['doctor', '--role', 'bot'])).stdout).toContain('so no runner can connect');
  await sees('The runner cannot connect: its WebSocket request got HTTP 426');
  balancer.passesWebSockets = true;
  expect((await muster.outcome(run)).status).toBe('succeeded');
  await expectReachable('old-1');
  expect((await muster.cli(['doctor', '--role', 'bot'])).stdout).toMatch(/ok +Redis channels.*ok +Join address/s);

  useBroker('local');
  await muster.expectSaid('update old', 'succeeded');
  expect(await ssh('old-1', 'ls /etc/muster')).toMatchObject({
    exitCode: 0,
    stdout: expect.not.stringContaining('runner'),
  });
});

test('a command is unknown when its bot is killed, and runners return to a restarted bot', async () => {
  const { run } = await muster.say('exec web-1 task=waits', { wait: false });
  await eventually(async () => expect(await fileOn(muster, 'web-1', '/srv/tries')).toContain('ran'));
  for (const bot of bots) bot.signal('SIGKILL');
  expect(await muster.outcome(run)).toMatchObject({ status: 'failed', text: expect.stringMatching(/unknown/i) });

  // The load balancer still tries the other bot.
  await muster.serve('bot');
  await eventually(() => muster.expectSaid('exec web task=uptime', 'succeeded'));
  expect(await fileOn(muster, 'web-1', '/srv/tries')).toBe('ran\n');
  expect(await redis.admin.call('ACL', 'LOG')).toEqual([]);
});
