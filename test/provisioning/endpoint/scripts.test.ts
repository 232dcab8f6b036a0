import { once } from 'node:events';
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join as joinPath } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { joinExtras } from '../../../src/deployments/machines/join-script.ts';
import { joinedMachine } from '../../../src/deployments/machines/joined.ts';
import { scriptVariables } from '../../../src/engines/ansible/script-variables.ts';
import { packagePath } from '../../../src/lib/package-root.ts';
import { serveMetadata } from '../../../src/sandbox/machines/metadata.ts';
import { INSTALLERS, install } from '../../../src/sandbox/tools/install.ts';
import { findPrograms } from '../../../src/sandbox/tools/programs.ts';
import { ensureTools } from '../../../src/sandbox/tools.ts';
import { bootstrapScript, heartbeatScript, joinScript } from '../../../src/stacks/cluster/join-scripts.ts';
import { join } from '../../engines/ansible/joining.ts';
import { LOGIN_SCRIPT, useMachines } from '../../engines/ssh/machines.ts';

const lab = useMachines();
const settings = { url: 'http://127.0.0.1:1', heartbeat: 120_000 };
const config = { join: settings, folder: '/', loopbackOnly: true };

async function shellcheck() {
  const { PATH = '', MAMBA_EXE, CONDA_EXE } = process.env;
  const [found] = findPrograms(PATH, 'shellcheck');
  if (found) return found;
  const options = { env: process.env, report: console.error };
  const link = joinPath(dirname((await ensureTools(options)).providerMirror), 'test-shellcheck');
  const installer = findPrograms(PATH, ...INSTALLERS)[0] ?? MAMBA_EXE ?? CONDA_EXE;
  if (!existsSync(link)) await install({ installer, link, packages: ['shellcheck'], ...options });
  return joinPath(link, 'bin', 'shellcheck');
}

test('the scripts pass shellcheck as POSIX sh, both as they are written and as they are sent', async () => {
  const program = await shellcheck();
  const written = ['join', 'client', 'bootstrap', 'heartbeat', 'report-error'].map((name) =>
    packagePath(`templates/join/${name}.sh`),
  );
  const ofSteps = ['busy', 'put', 'run'].map((name) => packagePath(`templates/steps/${name}.sh`));
  await execa(program, ['--shell=sh', ...written, ...ofSteps]);
  await execa(program, [packagePath('templates/runner/proxy.sh')]);

  const caller = { ...config, machine: 'web-1', pass: 'pass' };
  const variables = scriptVariables({ identity: {}, authorizedKeys: [], user: 'ubuntu' });
  for (const input of [bootstrapScript(caller), heartbeatScript(caller), joinScript(variables)]) {
    // The comments that excuse these two are not sent.
    expect((await execa(program, ['--shell=sh', '--exclude=SC1091,SC2016', '-'], { input })).stdout).toBe('');
  }
});

function joinerOf({ target }, metadata?) {
  const cluster = { metadata, access: { cloud: 'lab' }, spec: { profiles: [] }, sshKeys: [], ssh: {} };
  return {
    deployment: { name: 'web' },
    cluster,
    machine: { ...target, size: 'from-terraform', zone: 'from-terraform' },
  };
}

test('facts come from a metadata service of any shape, and from Terraform where it has none', async () => {
  const replies = { '/v1/instance?as=text': 'id: 42\r\nzone: zones/north-a\r\n', '/v1/ip': '127.1.2.3\n' };
  const server = createServer(({ method, url, headers }, response) => {
    const isToken = method === 'PUT' && url === '/v1/token' && headers.life === '60';
    const reply = isToken ? 'abc' : headers.pass === 'abc' && headers.flavour === 'Lab, plain' && replies[url];
    response.writeHead(reply ? 200 : 404).end(reply || 'not found');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const web = await lab.start('web-1');
  web.write(LOGIN_SCRIPT, 'unset MUSTER_METADATA_ORIGIN');
  const joiner = joinerOf(web, {
    address: `127.0.0.1:${server.address().port}/v1`,
    headers: ['Flavour: Lab, plain'],
    token: { path: 'token', header: 'Life: 60', as: 'Pass' },
    facts: {
      instanceId: { path: 'instance?as=text', pick: '^id: (\\d+)$' },
      zone: { path: '/instance?as=text', pick: '\\nzone: zones/(\\S+)' },
      privateIp: 'ip',
      size: 'missing',
    },
  });
  const [result] = await join(lab, [{ ...web.target, extras: joinExtras(config, joiner, undefined) }]);
  expect(joinedMachine(joiner, result).facts).toMatchObject({
    provider: 'lab',
    instanceId: '42',
    zone: 'north-a',
    privateIp: '127.1.2.3',
    size: 'from-terraform',
  });
});

test('the heartbeat goes to systemd, else to cron, else to a loop, and only its owner can read its secret', async () => {
  const machines = await Promise.all(['systemd', 'cron', 'bare'].map((name) => lab.start(name)));
  const [systemd, cron] = machines;
  // A sandbox machine has no init system, so these are only the signs of one.
  systemd.write(LOGIN_SCRIPT, 'mkdir -p /run/systemd/system');
  systemd.write('/usr/local/bin/systemctl', '#!/bin/sh\necho "$@" >>/srv/calls', 0o755);
  for (const folder of ['/etc/cron.d', '/var/run']) mkdirSync(cron.path(folder));
  cron.write('/var/run/crond.pid', '1');

  const targets = machines.map((each) => ({
    ...each.target,
    extras: joinExtras(config, joinerOf(each), 'the-secret'),
  }));
  expect(await join(lab, targets)).toMatchObject(machines.map(() => ({ joined: true })));

  const starters = [
    '/etc/systemd/system/muster-heartbeat.timer',
    '/etc/cron.d/muster-heartbeat',
    '/var/lib/cloud/scripts/per-boot/muster-heartbeat',
  ];
  for (const [at, { path, read }] of machines.entries()) {
    expect(starters.filter((file) => existsSync(path(file)))).toEqual([starters[at]]);
    expect(read('/etc/muster/heartbeat')).toContain('the-secret');
    expect(statSync(path('/etc/muster/heartbeat')).mode & 0o777).toBe(0o600);
  }
  expect(systemd.read(starters[0])).toContain('OnUnitInactiveSec=120');
  expect(systemd.read('/srv/calls')).toMatch(/daemon-reload\n.*enable.*\n.*restart muster-heartbeat.timer/);
  expect(cron.read(starters[1])).toMatch(/^\*\/2 \* \* \* \* root /);
});

test('a copy of a disk leaves the credentials on it unused, until it is given its own', async () => {
  const web = await lab.start('copy-1');
  const joinWith = (secret) => join(lab, [{ ...web.target, extras: joinExtras(config, joinerOf(web), secret) }]);
  mkdirSync(web.path('/var/lib/cloud/data'), { recursive: true });
  web.write('/var/lib/cloud/data/instance-id', 'i-original');
  expect(await joinWith('original')).toMatchObject([{ joined: true }]);

  web.write('/var/lib/cloud/data/instance-id', 'i-copy');
  web.write(LOGIN_SCRIPT, 'sh /etc/muster/heartbeat >/srv/beat 2>&1');
  expect(await joinWith('original')).toMatchObject([{ reason: expect.stringContaining('disk image of i-original') }]);
  expect(web.read('/srv/beat')).toContain("another machine's");
  expect(await joinWith('its-own')).toMatchObject([{ joined: true }]);
  expect(web.read('/etc/muster/heartbeat.instance')).toBe('i-copy\n');

  const moved = { ...config, join: { ...settings, url: 'http://127.0.0.1:1/moved' } };
  const [result] = await join(lab, [{ ...web.target, extras: joinExtras(moved, joinerOf(web), 'its-own') }]);
  expect(result.reason).toContain('keeps the old ones');
  expect(web.read('/etc/muster/heartbeat')).not.toContain('moved');
});

test("the sandbox's metadata service wants a token, as IMDSv2 does", async () => {
  const address = '127.78.0.1';
  onTestFinished(await serveMetadata({ id: 'i-1', address }, lab.access.port));
  const ask = (path, init?) => fetch(`http://${address}:${lab.access.port}/latest/${path}`, init);
  expect((await ask('meta-data/instance-id')).status).toBe(401);
  expect((await ask('api/token', { method: 'PUT' })).status).toBe(400);

  const token = await ask('api/token', { method: 'PUT', headers: { 'X-aws-ec2-metadata-token-ttl-seconds': '600' } });
  const headers = { 'X-aws-ec2-metadata-token': await token.text() };
  expect(await (await ask('meta-data/instance-id', { headers })).text()).toBe('i-1');
  expect((await ask('meta-data/public-ipv4', { headers })).status).toBe(404);
});
