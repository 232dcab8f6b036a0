import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { TerminalStore } from '../../src/chat/terminal/store.ts';
import { eventually, install, MAIN } from '../support/installation.ts';
import { program } from './program.ts';

let muster: Awaited<ReturnType<typeof install>>;
let made: Awaited<ReturnType<typeof say>>;

async function say(...args) {
  const { stdout, exitCode } = await muster.cli(['say', '--json', ...args]);
  return { ...JSON.parse(stdout), exitCode };
}

beforeAll(async () => {
  muster = await install({
    configure({ profiles }) {
      profiles.faulty = { settings: { failOn: '.' } };
    },
  });
  made = await say('create', 'my-web', '--count', '2', '--image', "Lead's image", 'profile=web');
});
afterAll(() => muster.stop());

describe('say and messages', () => {
  test('a command may be several shell words, and success is 0 with the machines as data', async () => {
    const machine = (name) => ({
      name,
      instanceId: expect.any(String),
      privateIp: expect.stringMatching(/^127\./),
      publicIp: null,
      joined: true,
      managed: true,
      facts: { hostname: name },
    });
    expect(made).toMatchObject({
      exitCode: 0,
      status: 'succeeded',
      run: expect.stringMatching(/^r-\w{6}$/),
      text: expect.stringContaining('my-web is ready'),
      data: { machines: [machine('my-web-1'), machine('my-web-2')] },
    });
    expect((await muster.services.deployments.get('my-web')).spec.settings.image).toBe("Lead's image");
  });

  test('--config may come before or after the subcommand, and wins over MUSTER_CONFIG', async () => {
    const config = ['--config', muster.info.config];
    for (const args of [
      [...config, 'say', '--json', 'list'],
      ['say', 'list', '--json', ...config],
    ]) {
      const { stdout } = await program(args, { env: { MUSTER_CONFIG: 'absent.yaml' } });
      expect(JSON.parse(stdout)).toMatchObject({
        run: null,
        data: { deployments: [{ name: 'my-web', broker: 'local' }] },
      });
    }
  });

  test('a failure is 1, a refusal 2 and a wait for approval 3, and approve waits for the run', async () => {
    const inLab = ['--channel', 'lab'];
    expect(await say(...inLab, 'create bad profile=faulty')).toMatchObject({ exitCode: 1, status: 'failed' });
    expect(await say('--as', 'guest', 'destroy bad')).toMatchObject({ exitCode: 2, status: 'refused', run: null });
    const { run, ...waiting } = await say(...inLab, 'destroy bad');
    expect(waiting).toMatchObject({ exitCode: 3, status: 'awaiting-approval' });

    expect(JSON.parse((await muster.cli(['messages', ...inLab, '--json'])).stdout)).toMatchObject([
      { text: expect.stringContaining('Failed: create bad') },
      {
        text: expect.stringContaining('Approval needed: destroy bad'),
        buttons: [
          { label: 'Approve', command: `approve ${run}` },
          { label: 'Reject', command: `reject ${run}` },
        ],
      },
    ]);
    expect(await say('--as', 'lead', 'approve', run)).toMatchObject({ exitCode: 0, status: 'succeeded', run });
    expect(await muster.services.deployments.get('bad')).toBeUndefined();
  });
});

describe('ssh', () => {
  test("passes on standard input, the command's own options and its exit status", async () => {
    const command = ['cat;', 'uname', '-n;', 'echo', '--config', '--help', '>&2;', 'exit', '7'];
    expect(await muster.cli(['ssh', 'my-web-2', '--', ...command], { input: 'hello\n' })).toMatchObject({
      stdout: 'hello\nmy-web-2',
      stderr: '--config --help',
      exitCode: 7,
    });
  });

  test('offers the nearest machine', async () => {
    const { exitCode, stderr } = await muster.cli(['ssh', 'my-web']);
    expect([exitCode, stderr]).toEqual([1, 'There is no machine named "my-web".\nDid you mean "my-web-1"?']);
  });

  test('leaves no key behind when it is terminated', async () => {
    const TMPDIR = join(muster.dir, 'tmp');
    mkdirSync(TMPDIR);
    const login = muster.cli(['ssh', 'my-web-1', '--', 'echo in; cat'], { env: { TMPDIR } });
    await new Promise((resolve) => login.stdout.once('data', resolve));
    expect(readdirSync(TMPDIR)).toHaveLength(1);
    login.kill('SIGTERM');
    expect((await login).exitCode).toBe(143);
    expect(readdirSync(TMPDIR)).toEqual([]);
  });
});

test('Ansible reaches the machines through the inventory, unless a host key has changed', async () => {
  const { store, deployments } = muster.services;
  const web = await deployments.get('my-web');
  const [one, two] = web.machines;
  const record = (machines) => store.transact((tx) => deployments.put(tx, { ...web, machines }));
  const script = join(muster.dir, 'inventory');
  writeFileSync(script, `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" inventory "$@"\n`, { mode: 0o700 });

  await record([one, { ...two, hostKey: one.hostKey }]);
  const { stdout } = await execa(
    'ansible',
    ['my_web:&profile_web:&broker_local', '-i', script, '-m', 'raw', '-a', 'echo $(uname -n) is {{ ansible_host }}'],
    { env: { ...muster.info.env, HOME: muster.dir, ANSIBLE_SSH_ARGS: '-C' }, stdin: 'ignore', reject: false },
  );
  await record(web.machines);
  expect(stdout).toContain(`my-web-1 is ${one.privateIp}`);
  expect(stdout).toMatch(/my-web-2 \| UNREACHABLE[\s\S]*Host key verification failed/);
  expect(await muster.services.audit.read(undefined, 0, 1)).toMatchObject([{ command: 'muster inventory' }]);
});

test('plain Terraform finds nothing to change in an export, which never overwrites', async () => {
  const cwd = join(muster.dir, 'exported');
  expect((await muster.cli(['export', 'my-web', '--out', cwd])).exitCode).toBe(0);
  const terraform = execa({ cwd, env: muster.info.env });
  await terraform`terraform init -input=false`;
  expect((await terraform`terraform plan -input=false -detailed-exitcode`).stdout).toContain('No changes');
  expect((await terraform`terraform state list`).stdout).toContain('"my-web-2"');

  const again = await muster.cli(['export', 'my-web', '--out', cwd]);
  expect(again).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('is not an empty folder') });
  const { entries } = (await muster.say('audit my-web', { as: 'admin' })).data;
  expect(entries.at(-1)).toMatchObject({ event: 'read the state', command: 'muster export my-web' });
});

test('a piped chat takes each line to its end, with buttons by number and a change of account', async () => {
  const { run } = await muster.expectSaid('scale my-web count=1', 'awaiting-approval', { channel: 'pipe' });
  const input = '99\n1\n:as lead\n1\nmachines\n:quit\nlist\n';
  const { stdout, exitCode } = await muster.cli(['chat', '--channel', 'pipe'], { input });
  const story = [
    '1 Approve',
    'no button 99',
    'needs the approver role',
    `lead> 1\n→ approve ${run}`,
    'ready: 1 machine',
  ];
  expect(stdout).toMatch(new RegExp([...story, '1 machine\n'].join('.*'), 's'));
  expect(stdout).not.toContain('1 deployment');
  expect(stdout).not.toContain('\u001b');
  expect(exitCode).toBe(0);
  expect(muster.inCloud('my-web')).toEqual(['my-web-1']);
});

test('with no bot, say is refused and says how to start one', async () => {
  const { store } = muster.services;
  muster.processes[0].signal('SIGTERM');
  await eventually(async () =>
    expect(await store.redis.number('EXISTS', new TerminalStore(store).listeningKey)).toBe(0),
  );
  expect(await say('list')).toMatchObject({
    exitCode: 2,
    text: expect.stringContaining('Start one with muster serve'),
  });
});
