import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { Lease } from '../../../src/store/lease.ts';
import { machineFaultsOf } from '../../features/heal/machine-faults.ts';
import { cardSaying, connect, start } from '../../flows/chat/team.ts';
import { auditOf, expectRefused, rawValues } from '../../safety/support.ts';
import { startDiscord } from '../../support/discord/index.ts';
import { eventually, install } from '../../support/installation.ts';
import { startSlack } from '../../support/slack/index.ts';

let muster: Awaited<ReturnType<typeof install>>;
let machines: ReturnType<typeof machineFaultsOf>;
const [keys, chats] = [{}, {}];

async function makeKey(name, ...options) {
  const file = join(muster.dir, `id-${name}`);
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', name, '-f', file, ...options]);
  const fingerprint = (await execa('ssh-keygen', ['-lf', file])).stdout.split(' ')[1];
  keys[name] = { file, fingerprint, line: readFileSync(`${file}.pub`, 'utf8'), secret: readFileSync(file, 'utf8') };
  return keys[name];
}

beforeAll(async () => {
  Object.assign(chats, { slack: await startSlack({ mode: 'socket' }), discord: await startDiscord() });
  muster = await install({
    env: { ...chats.slack.env, ...chats.discord.env },
    configure(settings) {
      const { join, brokers } = settings;
      for (const chat of Object.values(chats)) connect(settings, chat);
      join.heartbeat = '1s';
      // The worker has no way to its machines.
      brokers.remote = { ...brokers['local-cloud-init'], ssh: { address: 'public' } };
    },
  });
  machines = machineFaultsOf(muster);
  for (const name of ['dev', 'sre'])
    await muster.expectSaid(`key add ${(await makeKey(name)).line}`, 'succeeded', { as: name });
});
afterAll(async () => {
  await muster.stop();
  await Promise.all(Object.values(chats).map((chat) => chat.stop()));
});

const addressOf = (machine) => machines.inCloud(machine).input.private_ip;

/** Runs an `ssh` line with one key, and none of this computer's settings. Returns the machine's name, if it got in. */
async function logIn(line, key) {
  const options = [
    'IdentitiesOnly=yes',
    'IdentityAgent=none',
    'BatchMode=yes',
    'StrictHostKeyChecking=no',
    'UserKnownHostsFile=/dev/null',
  ];
  const args = ['-F', '/dev/null', '-i', keys[key].file, ...options.flatMap((each) => ['-o', each])];
  return (await execa('ssh', [...args, ...line.split(' ').slice(1), 'uname -n'], { reject: false })).stdout;
}

/** The names of the keys in a machine's authorized_keys. */
function keysOn(machine, user = muster.services.config().brokers.local.ssh.user) {
  const text = machines.read(machine, `/home/${user}/.ssh/authorized_keys`);
  return Object.keys(keys).filter((name) => text.includes(keys[name].line.split(' ')[1]));
}

async function approved(text) {
  const { run } = await muster.expectSaid(text, 'awaiting-approval');
  return muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
}

let sshLine: string;

test("the creator logs in with the ready card's line, and a key that is added later reaches no machine by itself", async () => {
  const ready = await muster.expectSaid('create web count=1', 'succeeded');
  [sshLine] = /ssh -p .*/.exec(ready.text);
  expect(sshLine).toContain(`@${addressOf('web-1')}`);
  expect(await logIn(sshLine, 'dev')).toBe('web-1');
  expect(await logIn(sshLine, 'sre')).toBe('');

  await muster.expectSaid(`key add ${(await makeKey('later')).line}`, 'succeeded');
  await muster.expectSaid('scale web count=3', 'succeeded');
  expect(keysOn('web-3')).toEqual(['dev']);
  expect((await muster.say('key list')).data.keys).toMatchObject([
    { fingerprint: keys.dev.fingerprint, deployments: ['web'] },
    { fingerprint: keys.later.fingerprint, deployments: [] },
  ]);
});

test('a share waits for approval, and adds only the keys that its card showed', async () => {
  await expectRefused(muster, 'share web with=guest', 'no key for guest');
  const withdrawn = await muster.expectSaid('share web with=sre', 'awaiting-approval');
  expect((await muster.expectSaid('share web with=sre off=true', 'succeeded')).text).toContain('none was removed');
  await expectRefused(muster, `approve ${withdrawn.run}`, 'cancelled', { as: 'lead' });

  const { run, text } = await muster.expectSaid('share web with=@sre', 'awaiting-approval');
  expect(text).toContain(`sre (terminal:sre): ${keys.sre.fingerprint}`);
  expect(keysOn('web-1')).toEqual(['dev']);
  await muster.expectSaid(`key add ${(await makeKey('unshown')).line}`, 'succeeded', { as: 'sre' });
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(await logIn(sshLine, 'sre')).toBe('web-1');
  expect(keysOn('web-3')).toEqual(['dev', 'sre']);
});

test('a removal waits for no approval or freeze, and names the machines that it missed, which lose the key when started or healed', async () => {
  await muster.expectSaid('machine stop web-2', 'succeeded');
  await machines.hang('web-3');
  muster.edit((settings) => Object.assign(settings, { policy: { approveEveryChange: true } }));
  await muster.expectSaid('freeze reason=incident', 'succeeded', { as: 'lead' });
  await expectRefused(muster, 'share web with=me', 'is frozen');
  const { text, data } = await muster.expectSaid('share web with=sre off=true', 'failed');
  await muster.expectSaid('unfreeze', 'succeeded', { as: 'lead' });
  muster.edit((settings) => Object.assign(settings, { policy: {} }));
  expect(data.unreached.map(({ machine }) => machine)).toEqual(['web-2', 'web-3']);
  expect(text).toContain('web-2: It is stopped.');
  expect(await logIn(sshLine, 'sre')).toBe('');
  expect(keysOn('web-2')).toContain('sre');
  expect((await muster.say('status web')).text).toContain('Out of date on web-2, web-3');
  for (const person of ['ser', 'lead'])
    await expectRefused(muster, `share web with=${person} off=true`, `web has no key of ${person}`);

  await muster.expectSaid('machine start web-2', 'succeeded');
  expect(keysOn('web-2')).toEqual(['dev']);
  // Without its heartbeat, the machine cannot fetch the change by itself.
  machines.remove('web-3', '/etc/muster/heartbeat');
  await machines.revive('web-3');
  expect((await muster.expectSaid('heal web', 'succeeded')).text).toContain('web-3');
  expect(keysOn('web-3')).toEqual(['dev']);
  expect((await muster.say('status web')).text).not.toContain('Out of date');
});

test('a rollback does not bring a removed key back', async () => {
  await approved('rollback web');
  expect(muster.inCloud('web')).toEqual(['web-1']);
  await muster.expectSaid('rollback web', 'succeeded');
  for (const machine of ['web-1', 'web-3']) expect(keysOn(machine)).toEqual(['dev']);
});

test('a machine that heal makes again gets the keys', async () => {
  machines.terminate('web-3');
  await muster.expectSaid('heal web', 'succeeded');
  expect(keysOn('web-3')).toEqual(['dev']);
});

test('a removal whose run is cancelled reaches the machines by their heartbeats, and can be sent again', async () => {
  await approved('share web with=sre');
  await muster.expectSaid('machine stop web-2', 'succeeded');
  const lease = await eventually(async () => (await Lease.take(muster.services.store, 'web', 30_000)) ?? expect.fail());
  const { run } = await muster.say('share web with=sre off=true', { wait: false });
  await muster.say(`cancel ${run}`);
  await lease.release();
  expect((await muster.outcome(run)).status).toBe('cancelled');
  await eventually(() => expect(['web-1', 'web-3'].map((each) => keysOn(each))).toEqual([['dev'], ['dev']]));
  const again = await muster.expectSaid('share web with=sre off=true', 'succeeded');
  expect(again.text).toContain(keys.sre.fingerprint);
  expect(again.data.unreached).toMatchObject([{ machine: 'web-2' }]);
});

test('machines that join by cloud-init get the keys, and an admin removes a key from every deployment', async () => {
  await muster.expectSaid('create far broker=remote count=1', 'succeeded');
  await approved('machine replace far-1');
  expect(keysOn('far-1', 'ubuntu')).toEqual(['dev', 'later']);

  await expectRefused(muster, 'key remove all of=dev', 'admin role', { as: 'lead' });
  const { text } = await muster.expectSaid(`key remove ${keys.dev.fingerprint} of=dev`, 'succeeded', { as: 'admin' });
  expect(text).toMatch(/removed from far.*removed from web/s);
  expect(keysOn('far-1', 'ubuntu')).toEqual(['later']);
  expect(await logIn(sshLine, 'dev')).toBe('');
});

test('behind a runner the card gives muster ssh, and a key is removed through the runner', async () => {
  const { text } = await muster.expectSaid('create shut broker=local-runner count=1', 'succeeded');
  expect(text).toContain('Log in to shut-1: muster ssh shut-1');
  const user = muster.services.config().brokers['local-runner'].ssh.user;
  expect(keysOn('shut-1', user)).toEqual(['later']);
  await muster.expectSaid('share shut with=me off=true', 'succeeded');
  expect(keysOn('shut-1', user)).toEqual([]);
});

test('with policy.personalKeys off, a share is refused and a new deployment gets no key', async () => {
  muster.edit((settings) => Object.assign(settings, { policy: { personalKeys: false } }));
  await expectRefused(muster, 'share web with=me', 'policy.personalKeys');
  expect((await muster.expectSaid('create bare preview=true', 'succeeded')).text).not.toContain('SHA256:');
  muster.edit((settings) => Object.assign(settings, { policy: {} }));
  expect((await muster.expectSaid('create bare preview=true', 'succeeded')).text).toContain(keys.later.fingerprint);
});

test.each(['slack', 'discord'])('on %s, a share is with the account that is mentioned', async (platform) => {
  const chat = chats[platform];
  const { line, fingerprint } = await makeKey(`${platform}@example.com`);
  const added = await chat.send(chat.users.sre, `key add "${line.trim()}"`);
  expect(added).toMatchObject({ private: true, text: expect.stringContaining(fingerprint) });

  const mention = platform === 'slack' ? `<@${chat.users.sre}|sre>` : `<@${chat.users.sre}>`;
  const run = await start(chat, 'dev', `share web with=${mention}`, { raw: true });
  const { text } = await cardSaying(chat, run, 'Approval needed');
  expect(text).toContain(`(${platform}:${chat.users.sre})`);
  expect(text).toContain(fingerprint);
  await chat.send(chat.users.dev, `cancel ${run}`);
  expect(chat.violations).toEqual([]);
});

test('a private key is refused, and no part of it is echoed, stored or logged', async () => {
  const { store } = muster.services;
  const openssh = (await makeKey('openssh')).secret;
  const pem = (await makeKey('pem', '-t', 'rsa', '-m', 'PEM')).secret;
  const body = openssh.split('\n').slice(2, -2).join('\n');
  const putty = `PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPrivate-Lines: 4\n${body}\nPrivate-MAC: 00ff\n`;

  // Each encrypted value that Redis was ever sent is in its append-only file, even if it is deleted now.
  const shown = [];
  for (const secret of [openssh, pem, putty]) {
    for (const [text, as] of [
      [`key add ${secret}`],
      [`key add "${secret}`, 'stranger'],
      [`key ad ${secret}`],
      [`exec web task=uptime key="${secret}"`],
      [`join web reason="${secret}"`],
    ])
      shown.push(await expectRefused(muster, text, 'treat it as exposed', { as }));
  }
  for (const chat of Object.values(chats)) {
    shown.push(await chat.send(chat.users.dev, `key add "${openssh.replaceAll('\n', ' ')}"`), await chat.messages());
    expect(shown.at(-2).text).toContain('treat it as exposed');
    const { form } = await chat.send(chat.users.dev, 'create');
    const answer = await chat.submit(form, { Name: openssh.replaceAll('\n', ' ') });
    // Slack keeps the form open, and shows the refusal in it.
    shown.push(answer.text ?? answer.form.fields[0].error);
    expect(shown.at(-1)).toContain('treat it as exposed');
  }
  const said = await muster.cli(['say', 'key', 'add', openssh]);
  const chatted = await muster.cli(['chat'], { input: `key add ${openssh}${putty}key list\n` });
  expect(said.stdout).toContain('treat it as exposed');
  expect(chatted.stdout).toMatch(/treat it as exposed.*treat it as exposed.*dev has 1 key/s);

  const onDisk = readdirSync(muster.dir, { recursive: true })
    .filter((path) => path.endsWith('.incr.aof'))
    .map((path) => readFileSync(join(muster.dir, path), 'utf8'))
    .join('');
  const inbox = store.key('terminal', 'inbox');
  const sent = [...onDisk.matchAll(/RPUSH\r\n\$\d+\r\n[^\r]*:inbox\r\n\$\d+\r\n(.*)/g)];
  const stored = [...(await rawValues(muster)), ...sent.map(([, value]) => ({ key: inbox, value }))].map(
    ({ key, value }) =>
      value.startsWith('m1.') && !key.includes('chunk') ? store.decrypt(key, value, z.unknown()) : value,
  );
  const everything = JSON.stringify([
    shown,
    [said, chatted].map(({ stdout, stderr }) => stdout + stderr),
    stored,
    await auditOf(muster),
    await muster.messages(),
    muster.processes.map(({ output }) => output),
  ]);
  // The search does see what passed through the inbox.
  expect(everything).toContain('"text":"share web with=@sre"');
  const lines = [openssh, pem].flatMap((secret) => secret.split('\n').slice(3, -3));
  expect(lines.filter((line) => everything.includes(line.slice(10, 40)))).toEqual([]);
});
