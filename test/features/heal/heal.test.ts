import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, install } from '../../support/installation.ts';
import { machineFaultsOf, proposalIn } from './machine-faults.ts';

const muster = await install({
  configure({ brokers, profiles }) {
    profiles.app = {
      steps: [
        { remote: { inline: 'echo ran >> /srv/installs' } },
        { remote: { inline: ['test ! -e /srv/broken', 'echo ran >> /srv/peers'] }, triggers: 'membership' },
        { remote: { inline: 'true' }, when: 'destroy' },
        {
          local: { command: 'echo "$MUSTER_MACHINE" >> "$REGISTER"' },
          env: { REGISTER: { env: 'LEAVERS' } },
          when: 'destroy',
        },
      ],
    };
    brokers.local.ssh.wait = '20s';
  },
  roles: [],
});
const { expectSaid } = muster;
const ward = machineFaultsOf(muster);
const approve = (run, status = 'succeeded') => expectSaid(`approve ${run}`, status, { as: 'lead' });
const healing = { label: 'Heal', command: 'heal web' };

beforeAll(async () => {
  await muster.serve('all', { LEAVERS: join(muster.dir, 'leavers') });
  await expectSaid('create web count=3 profile=app', 'succeeded');
});
afterAll(() => muster.stop());

test('with nothing wrong it says so, runs no Terraform, and leaves a waiting plan and a stopped machine alone', async () => {
  await expectSaid('machine stop web-3', 'succeeded');
  const waiting = await expectSaid('destroy web', 'awaiting-approval');
  const { text, run } = await expectSaid('heal web', 'succeeded');
  expect(text).toContain('web is healthy');
  expect(await muster.services.artifacts.logs.get(run)).not.toMatch(/terraform/);
  expect(ward.inCloud('web-3').running).toBe(false);
  await expectSaid(`reject ${waiting.run}`, 'succeeded');
  await expectSaid('machine start web-3', 'succeeded');
});

test('one heal starts a stopped machine and makes a lost one anew, and reverts no other drift', async () => {
  const [first, second, third] = ['web-1', 'web-2', 'web-3'].map(ward.idOf);
  ward.meddle('web-1', { input: { size: 'local.large' } });
  ward.write('web-1', '/srv/broken');
  await ward.switchOff('web-2');
  ward.terminate('web-3');

  const preview = await expectSaid('heal web preview=true', 'succeeded');
  expect(proposalIn(preview)).toEqual(['web-2 stopped: start', 'web-3 gone: create']);
  expect(preview.text).toContain(`The cloud no longer has ${third}`);
  expect(preview.text).toMatch(/the join-up on .*web-3/);
  expect(muster.inCloud('web')).toEqual(['web-1', 'web-2']);

  // The healthy machine's membership step runs, and finds what was left there to trip it.
  const { data } = await expectSaid(`apply ${preview.run}`, 'failed');
  expect(data.remedies).toMatchObject([{ healed: true }, { healed: true }]);
  expect(ward.inCloud('web-1')).toMatchObject({ id: first, input: { size: 'local.large' } });
  expect(ward.inCloud('web-2')).toMatchObject({ id: second, running: true });
  expect(['/srv/installs', '/srv/peers'].map((file) => ward.read('web-2', file))).toEqual(['ran\n', 'ran\nran\n']);
  expect(ward.read('web-3', '/srv/installs')).toBe('ran\n');
});

test('a tainted machine gets only the step that failed; while that fails, a replacement is proposed', async () => {
  for (const command of ['machines web', 'status web', 'status web-1'])
    expect((await muster.say(command)).buttons).toContainEqual(healing);
  const failed = await expectSaid('heal web', 'failed');
  expect(proposalIn(failed)).toEqual(['web-1 tainted: steps']);
  expect(failed.buttons).toContainEqual(healing);
  expect(proposalIn(await muster.say('heal web preview=true'))).toEqual(['web-1 tainted: replace']);

  await expectSaid('protect web', 'succeeded', { as: 'admin' });
  ward.remove('web-1', '/srv/broken');
  expect((await expectSaid('heal web', 'succeeded')).text).toContain('Healed 1 machine in web');
  expect(['/srv/installs', '/srv/peers'].map((file) => ward.read('web-1', file))).toEqual(['ran\n', 'ran\nran\n']);
  await expectSaid('protect web off=true', 'succeeded', { as: 'admin' });
});

test('when no machine answers, none is taken for dead', async () => {
  await Promise.all(['web-1', 'web-2', 'web-3'].map(ward.hang));
  const answer = await expectSaid('heal web', 'failed');
  expect(proposalIn(answer)).toEqual([1, 2, 3].map((number) => `web-${number} unreachable: none`));
  expect(answer.text).toContain("the fault may be in the worker's network");
  await Promise.all(['web-1', 'web-3'].map(ward.revive));
});

test('a machine that cannot be joined again is replaced once approved, past its destroy steps', async () => {
  const before = ward.idOf('web-2');
  const { deployments, store } = muster.services;
  const { id } = await deployments.get('web');
  const waitFor = (wait) =>
    store.transact(async (tx) => {
      const revision = await deployments.revisions.get(id, tx);
      deployments.revisions.put(tx, id, { ...revision, ssh: { ...revision.ssh, wait } });
    });
  // This spares the test the whole wait for a machine that will not answer.
  await waitFor(1);
  expect(proposalIn(await expectSaid('heal web', 'failed'))).toEqual(['web-2 unreachable: join']);

  const early = await expectSaid('heal web', 'awaiting-approval');
  await ward.revive('web-2');
  expect((await approve(early.run, 'superseded')).text).toContain('web-2 is no longer unreachable');
  await waitFor(20_000);

  await Promise.all([ward.hang('web-2'), ward.switchOff('web-3')]);
  const asked = await expectSaid('heal web', 'awaiting-approval');
  expect(asked.text).toMatch(/web-2.* is unreachable: .*replace.*refused.*\n.*web-3.* is stopped: .*start/);
  expect(ward.idOf('web-2')).toBe(before);

  await approve(asked.run);
  expect(ward.idOf('web-2')).not.toBe(before);
  expect(ward.read('web-2', '/srv/installs')).toBe('ran\n');
  expect(ward.inCloud('web-3').running).toBe(true);
  expect(ward.inCloud('web-1').input.size).toBe('local.large');
  expect(readFileSync(join(muster.dir, 'leavers'), 'utf8')).toBe('web-2\n');
});

test('a machine that has come back at another address is followed there', async () => {
  const address = ward.inCloud('web-3').address.replace(/^127\.\d+/, '127.99');
  await ward.hang('web-3');
  ward.meddle('web-3', { input: { private_ip: address } });
  await ward.revive('web-3');
  const healed = await expectSaid('heal web', 'succeeded');
  expect(proposalIn(healed)).toEqual(['web-3 unreachable: join']);
  expect(healed.data.machines[2].privateIp).toBe(address);
});

test('a machine whose heartbeat has ended is shown as silent, and joined again', async () => {
  muster.edit((settings) => Object.assign(settings.join, { heartbeat: '1s' }));
  await expectSaid('create quiet count=1 broker=local-cloud-init', 'succeeded');
  ward.remove('quiet-1', '/var/lib/cloud/scripts/per-boot/muster-heartbeat');
  await ward.hang('quiet-1');
  await ward.revive('quiet-1');
  await eventually(async () => expect((await muster.say('machines quiet')).text).toContain('(silent)'));
  expect((await muster.say('machines quiet')).buttons.map(({ command }) => command)).toEqual([
    'status quiet',
    'heal quiet',
  ]);

  expect(proposalIn(await expectSaid('heal quiet', 'succeeded'))).toEqual(['quiet-1 silent: join']);
  const lastSeen = async () => (await muster.say('machines quiet')).data.lastSeen['quiet-1'];
  const joinedAt = await lastSeen();
  await eventually(async () => expect(await lastSeen()).toBeGreaterThan(joinedAt));
});
