import { expect, test } from 'vitest';
import { eventually } from '../../support/installation.ts';
import { killWithChildren } from '../../support/processes.ts';
import { hcpInstallation } from './installation.ts';

const site = hcpInstallation((settings) => {
  settings.worker = { lease: '6s' };
  settings.profiles.flaky = { settings: { failOn: '-2$' } };
});
const recorded = async (name) => (await site.say(`machines ${name}`)).data.machines.map((each) => each.name);

test('after a worker dies in an apply, another follows the same remote run to its end', async () => {
  const hold = site.hold('web-2');
  const run = await site.begin('create web count=2');
  await hold.reached();
  await killWithChildren(site.worker);
  site.worker = await site.startWorker();
  await eventually(() => expect(site.worker.output).toContain('Started: create web'));
  hold.release();

  const { status, text, data } = await site.outcome(run);
  expect(status, text).toBe('succeeded');
  expect(data.machines).toMatchObject([1, 2].map((n) => ({ name: `web-${n}`, joined: true })));
  expect(site.hcp.runsOf('web')).toMatchObject([{ status: 'applied' }]);
  expect(await site.audit('web')).not.toContain('confirmed in');
});

test('a cancel stops the remote apply, whose state is kept', async () => {
  const hold = site.hold('web-3');
  const run = await site.begin('scale web count=3');
  await hold.reached();
  await site.say(`cancel ${run}`, { wait: false });
  await site.untilStatus(run, 'cancelled');
  hold.release();
  expect(site.lastRun('web')).toMatchObject({ status: 'canceled' });
  expect((await site.services.deployments.get('web')).unsettledBy).toBeUndefined();
});

test("a failed apply shows Terraform's words, and one that the token may not confirm leaves nothing in doubt", async () => {
  const { text } = await site.expectSaid('create half count=2 profile=flaky', 'failed');
  expect(text).toContain('refused to create half-2');
  expect(site.inCloud('half')).toEqual(['half-1']);

  site.hcp.refuse(/actions\/apply$/, 404);
  expect((await site.expectSaid('create denied', 'failed')).text).toContain('does not let the token apply the run');
  await site.untilRemote(site.lastRun('denied'), 'discarded');
  for (const name of ['half', 'denied'])
    expect((await site.services.deployments.get(name)).unsettledBy).toBeUndefined();
});

test('an apply that could not store its state needs a recover, which stores it', async () => {
  site.hcp.misbehave({ losesState: true });
  expect((await site.expectSaid('create lost', 'failed')).text).toContain('recover lost');
  site.hcp.behave();
  await site.expectSaid('recover lost', 'succeeded');
  expect(await recorded('lost')).toEqual(['lost-1']);
  expect(site.hcp.workspaceOf('lost').states.at(-1).content).toContain('lost-1');
});

test('a plan that is confirmed there as it is rejected here is audited, and its result taken in', async () => {
  const { run } = await site.expectSaid('scale web count=1', 'awaiting-approval');
  site.worker.signal('SIGSTOP');
  await site.say(`reject ${run}`, { as: 'lead' });
  site.lastRun('web').act('apply', 'platform-admin');
  site.worker.signal('SIGCONT');

  expect(await site.untilFollowed(run)).toContain('In Muster it ended as rejected, by lead');
  expect(await recorded('web')).toEqual(['web-1']);
  expect(site.inCloud('web')).toEqual(['web-1']);
  expect(await site.audit('web')).toContain('confirmed in HCP Terraform by platform-admin');
});

test('a plan that is discarded there is rejected here, and one that expires here is discarded there', async () => {
  const { run } = await site.expectSaid('destroy web', 'awaiting-approval');
  site.lastRun('web').act('discard');
  await site.untilStatus(run, 'rejected');

  site.edit((settings) => Object.assign(settings, { policy: { approvalExpiry: '1s' } }));
  await site.untilStatus(await site.begin('destroy web'), 'expired');
  await site.untilRemote(site.lastRun('web'), 'discarded');
});

test('a workspace that has gone is not quietly made again', async () => {
  const { workspaces } = site.hcp.world;
  workspaces.splice(workspaces.indexOf(site.hcp.workspaceOf('web')), 1);
  expect((await site.expectSaid('scale web count=2', 'failed')).text).toContain('is not to be seen');
  expect(site.inCloud('web')).toEqual(['web-1']);
});

test.skipIf(!process.env.MUSTER_SPECS)("all that was exchanged fits HashiCorp's description", () => {
  expect(site.departuresFromSpec()).toEqual([]);
});
