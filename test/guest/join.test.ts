import { expect, onTestFinished, test } from 'vitest';
import { generateKeyPair } from '../../src/engines/ssh/key-pair.ts';
import { useGuests } from '../support/guest/cloud.ts';
import { eventually } from '../support/installation.ts';

const [dev, lead] = ['dev', 'lead'].map((name) => generateKeyPair(name).publicKey);
const KEYS = 'cat ~debian/.ssh/authorized_keys';
/** A boot may take this long while other tests keep the processor busy. */
const BOOT_MS = 240_000;

const configOf = (name, more = '') => `#cloud-config
packages: [from-${name}]
runcmd: ["echo ${name}${more} >>/srv/commands"]
write_files: [{ path: /srv/${name}, content: written }]
`;
const PROFILES = {
  plain: configOf('plain'),
  jinja: `## template: jinja\n${configOf('jinja', ' on {{ v1.local_hostname }}')}`,
  archive: `#cloud-config-archive\n${JSON.stringify([{ content: configOf('archive') }])}`,
  last: configOf('last', ' é'),
  script: '## template: jinja\n#!/bin/sh\necho {{ v1.distro }} >/srv/script\n',
};

const lab = useGuests({
  packages: { 'from-plain': '', 'from-jinja': '', 'from-archive': '', 'from-last': '' },
  configure({ brokers, profiles }) {
    for (const broker of Object.values(brokers)) broker.sshKeys = [dev];
    brokers.deployer = { ...brokers['by-call'], ssh: { address: 'private', user: 'deploy' } };
    for (const [name, userData] of Object.entries(PROFILES)) profiles[name] = { userData };
    profiles.stepped = { steps: [{ remote: { inline: ['id -un >~/stepped'] } }] };
  },
});

const lastSeen = async (name) => (await lab.muster.say('machines')).data.lastSeen[name];
const cardOf = async (run) => (await lab.muster.messages()).find(({ text }) => text.includes(run))?.text;
const expectCard = (run, words) => eventually(async () => expect(await cardOf(run)).toContain(words), BOOT_MS);
const setKeys = (broker, sshKeys) => lab.muster.edit(({ brokers }) => Object.assign(brokers[broker], { sshKeys }));

/** Returns what puts the settings back. */
function changeJoin(changes) {
  let before: unknown;
  lab.muster.edit((settings) => {
    before = settings.join;
    settings.join = { ...settings.join, ...changes };
  });
  const undo = () => lab.muster.edit((settings) => Object.assign(settings, { join: before }));
  onTestFinished(undo);
  return undo;
}

async function expectHeartbeatAfterReboot(name) {
  const guest = await lab.guest(name);
  await guest.reboot();
  // Two beats, since the timer's first has a setting of its own.
  for (const _ of [1, 2]) {
    const since = Date.now();
    await eventually(async () => expect(await lastSeen(name)).toBeGreaterThan(since), BOOT_MS);
  }
  expect(await guest.run('systemctl is-active muster-heartbeat.timer')).toBe('active');
}

test("a guest joins by cloud-init, gets every profile's user-data, and still takes new keys after a reboot", async () => {
  const { muster } = lab;
  const made = await muster.expectSaid(`create web profile=${Object.keys(PROFILES)}`, 'succeeded');
  expect(made.data.machines).toMatchObject([
    { joined: true, facts: { hostname: 'web-1', os: expect.stringContaining('Debian') } },
  ]);
  const guest = await lab.guest('web-1');
  expect(await guest.run(KEYS)).toContain(`${dev} managed-by-muster`);
  // SSH insists on the host key that the guest posted.
  expect((await muster.cli(['ssh', 'web-1', '--', 'id -un'])).stdout).toBe('debian');

  expect(await guest.run('cloud-init status --wait')).toContain('status: done');
  expect(await guest.run('cat /srv/commands')).toBe('plain\njinja on web-1\narchive\nlast é');
  expect(await guest.run("dpkg-query -W -f '$''{Package} ' 'from-*'")).toBe(
    'from-archive from-jinja from-last from-plain ',
  );
  expect(await guest.run('cd /srv && grep -l written * | xargs')).toBe('archive jinja last plain');
  expect(await guest.run('cat /srv/script')).toBe('debian');
  expect(await guest.run('ls /var/lib/cloud/scripts/per-boot')).toBe('');

  await expectHeartbeatAfterReboot('web-1');
  setKeys('by-call', [lead]);
  await muster.expectSaid('update web', 'succeeded');
  expect(await guest.run(KEYS)).toContain(lead);
  expect(await guest.run(KEYS)).not.toContain(dev);
  const since = Date.now();
  await eventually(async () => expect(await lastSeen('web-1')).toBeGreaterThan(since));
});

test('a guest joins by Ansible through sudo, and its heartbeat survives a reboot', async () => {
  const made = await lab.muster.expectSaid('create db broker=by-ssh', 'succeeded');
  expect(made.data.machines).toMatchObject([{ joined: true, facts: { hostname: 'db-1' } }]);
  const guest = await lab.guest('db-1');
  expect(await guest.run(KEYS)).toContain(`${dev} managed-by-muster`);
  expect(await guest.run("stat -c '%U %a' ~debian/.ssh/authorized_keys")).toBe('debian 600');
  expect((await guest.run("cd /etc/muster && stat -c '%n %U %a' *")).split('\n')).toEqual([
    'heartbeat root 600',
    'heartbeat.instance root 644',
    'identity.json root 644',
  ]);
  await expectHeartbeatAfterReboot('db-1');
});

test("a guest that reboots before it has joined still joins, and corrects its run's card", async () => {
  const { muster } = lab;
  const bringBack = changeJoin({ host: '127.0.0.2', wait: '1s' });
  await eventually(() => expect(fetch(muster.services.config().join.url)).rejects.toThrow());
  const { run } = await muster.expectSaid('create late profile=stepped,plain,script', 'failed');
  await expectCard(run, 'late-1 did not join. It did not call in');

  const guest = await lab.guest('late-1');
  await eventually(() => guest.run('grep "not joined yet" /var/log/cloud-init-output.log'), BOOT_MS);
  expect(await guest.run('ls /srv')).toBe('plain');
  await guest.reboot();
  // The tries of this boot hold nothing up, and the scripts that were waiting get their one turn.
  await eventually(() => guest.run('grep "not joined yet" /var/log/muster-join.log'), BOOT_MS);
  expect(await guest.run('cloud-init status --wait')).toContain('status: done');
  expect(await guest.run('stat -c %a /var/lib/cloud/scripts/per-boot/muster-join')).toBe('700');
  expect(await guest.run('cat /srv/commands /srv/script')).toBe('plain\ndebian');
  expect(await guest.run('stat -c %a /srv/script')).toBe('644');

  await guest.reboot();
  await eventually(() => guest.run('test -e /run/cloud-init/result.json'), BOOT_MS);
  expect(await guest.run('cat /srv/commands')).toBe('plain');

  bringBack();
  await expectCard(run, 'late-1 joined after the run had stopped waiting');
  expect(await cardOf(run)).not.toMatch(/Failed|did not join|is ready/);
  expect(await cardOf(run)).toContain('Run those that are due with: join late');
  await eventually(async () => expect(await guest.run('ls /var/lib/cloud/scripts/per-boot')).toBe(''));

  await muster.expectSaid('join late', 'succeeded');
  expect(await guest.run('cat ~debian/stepped')).toBe('debian');
});

test("a join script's own error is on the card, at the first join and at a later one", async () => {
  const { muster } = lab;
  const error = "The join script failed: There is no user deploy. Check the broker's ssh.user.";
  const { run } = await muster.say('create app broker=deployer', { wait: false });
  await expectCard(run, `Waiting for app-1. ${error}`);
  const guest = await lab.guest('app-1');
  await guest.run('useradd --create-home deploy');
  expect((await muster.outcome(run)).status).toBe('succeeded');

  await guest.run('userdel deploy');
  setKeys('deployer', [lead]);
  changeJoin({ wait: '10s' });
  const update = await muster.expectSaid('update app', 'failed');
  await expectCard(update.run, `app-1 did not join. ${error}`);

  await guest.run('useradd deploy');
  await expectCard(update.run, 'app is ready: 1 machine');
  expect(await guest.run('cat ~deploy/.ssh/authorized_keys')).toBe(`${lead} managed-by-muster`);
});
