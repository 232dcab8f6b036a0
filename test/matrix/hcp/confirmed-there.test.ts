import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hcpInstallation } from '../../state/hcp/installation.ts';

const site = hcpInstallation((settings) => {
  settings.policy = { approveEveryChange: true };
  settings.worker = { lease: '20s' };
});
const recorded = async (name) => (await site.say(`machines ${name}`)).data.machines.map((each) => each.name);

/** Confirms the waiting plan there, and does `here` before the worker can notice. */
async function confirmedAnd(name, here) {
  site.worker.signal('SIGSTOP');
  site.lastRun(name).act('apply', 'platform-admin');
  await here().finally(() => site.worker.signal('SIGCONT'));
}

test('a create that is confirmed there, with one of two votes here, joins no machine and runs no step', async () => {
  const mark = join(site.dir, 'step-ran');
  site.edit((settings) => {
    settings.policy.approvals = 2;
    settings.profiles.marked = { steps: [{ local: { command: `touch '${mark}'` } }] };
  });
  const { run } = await site.expectSaid('create web profile=marked', 'awaiting-approval');
  await site.expectSaid(`approve ${run}`, 'awaiting-approval', { as: 'lead' });
  site.lastRun('web').act('apply', 'platform-admin');

  expect(await site.untilFollowed(run)).toContain('finish with: join web');
  expect((await site.say('machines web')).data.machines).toMatchObject([{ name: 'web-1', joined: false }]);
  expect(existsSync(mark)).toBe(false);
  site.edit(({ policy }) => Object.assign(policy, { approvals: 1 }));
});

test('a vote that comes after the confirmation does not make it an approved apply', async () => {
  const { run } = await site.expectSaid('scale web count=2', 'awaiting-approval');
  await confirmedAnd('web', () => site.say(`approve ${run}`, { as: 'lead', wait: false }));
  await site.untilFollowed(run);
  expect(await recorded('web')).toEqual(['web-1', 'web-2']);
  expect(existsSync(join(site.dir, 'step-ran'))).toBe(false);
});

test('a plan that is confirmed there and then superseded here is recorded', async () => {
  const { run } = await site.expectSaid('scale web count=1', 'awaiting-approval');
  await confirmedAnd('web', () => site.begin('scale web count=3'));
  expect(await site.untilFollowed(run)).toContain('In Muster it ended as superseded');
  expect([await recorded('web'), site.inCloud('web')]).toEqual([['web-1'], ['web-1']]);
});

test.each(['rejected', 'expired'])('a create that is confirmed there and then %s here is not lost', async (ending) => {
  site.edit(({ policy }) => Object.assign(policy, { approvalExpiry: ending === 'expired' ? '5s' : '1h' }));
  const { run } = await site.expectSaid(`create ${ending}`, 'awaiting-approval');
  await confirmedAnd(ending, async () => {
    if (ending === 'rejected') await site.say(`reject ${run}`, { as: 'lead' });
    await site.untilStatus(run, ending);
  });
  expect(await site.untilFollowed(run)).toContain(`In Muster it ended as ${ending}`);
  expect([await recorded(ending), site.inCloud(ending)]).toEqual([[`${ending}-1`], [`${ending}-1`]]);
  expect(await site.services.deployments.keys.get((await site.services.runs.get(run)).deploymentId)).toBeDefined();
});
