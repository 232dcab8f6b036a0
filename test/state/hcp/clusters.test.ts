import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { eventually } from '../../support/installation.ts';
import { hcpInstallation } from './installation.ts';

const site = hcpInstallation();

test('a cluster is made in a workspace of its own, through slow uploads, limits and unknown states', async () => {
  const { hcp } = site;
  hcp.misbehave({ uploadMs: 300, processingRequests: 1, strangeState: 'consulting_oracle' });
  hcp.refuse(/POST \/runs$/, 429);
  hcp.refuse(/GET \/runs/, 502);
  const second = site.hold('web-2');
  const run = await site.begin('create web count=2');
  await eventually(async () => expect((await site.say(`status ${run}`)).text).toContain('1 of 2 resources'));
  second.release();

  const made = await site.outcome(run);
  expect(made.status, made.text).toBe('succeeded');
  expect(made.data.machines).toMatchObject([1, 2].map((n) => ({ name: `web-${n}`, joined: true })));
  expect(made.text).toContain(`/runs/${site.lastRun('web').id}`);
  expect(hcp.runsOf('web')).toMatchObject([{ status: 'applied', confirmedBy: 'muster' }]);

  const { attributes, project, variables } = hcp.workspaceOf('web');
  expect([attributes['auto-apply'], project]).toEqual([false, hcp.world.projects[1].id]);
  expect(variables).toMatchObject(
    ['MUSTER_LOCAL_CLOUD', 'TF_VAR_local_cloud'].map((key) => ({ key, sensitive: true })),
  );
  const logs = JSON.stringify(await site.say(`logs ${run}`)) + site.worker.output;
  expect(logs).toContain('consulting_oracle');
  for (const secret of [hcp.env.HCP_TOKEN, ...hcp.world.storage.blobs.keys()]) expect(logs).not.toContain(secret);
});

test('a plan that is superseded or rejected is discarded there, and auto-apply is turned off again', async () => {
  site.hcp.workspaceOf('web').attributes['auto-apply'] = true;
  await site.expectSaid('destroy web', 'awaiting-approval');
  const superseded = site.lastRun('web');
  const { run, text } = await site.expectSaid('scale web count=1', 'awaiting-approval');
  expect(text).toMatch(/delete web-2/);
  expect(superseded.status).toBe('discarded');
  expect(site.hcp.workspaceOf('web').attributes['auto-apply']).toBe(false);

  await site.say(`reject ${run}`, { as: 'lead' });
  await site.untilRemote(site.lastRun('web'), 'discarded');
  expect(site.lastRun('web').comments).toEqual([expect.stringContaining('rejected by lead')]);
  expect(site.inCloud('web')).toEqual(['web-1', 'web-2']);
});

test('a run that is confirmed in its own pages is followed and audited, but is not approved', async () => {
  const { run } = await site.expectSaid('scale web count=1', 'awaiting-approval');
  site.lastRun('web').act('apply', 'platform-admin');
  const text = await site.untilFollowed(run);
  expect((await site.services.runs.get(run)).status).toBe('superseded');
  expect(text).toContain('platform-admin confirmed it in HCP Terraform');
  expect((await site.audit('web')).match(/confirmed in HCP Terraform by platform-admin/g)).toHaveLength(1);
  expect((await site.say('machines web')).data.machines).toMatchObject([{ name: 'web-1' }]);
});

test('a destroy step can stop a deletion that Muster confirms, and is not run against one that is under way', async () => {
  site.edit((settings) => {
    settings.profiles.clingy = { steps: [{ local: { command: 'false' }, when: 'destroy' }] };
  });
  await site.expectSaid('create clingy profile=clingy', 'succeeded');
  const stopped = await site.expectSaid('destroy clingy', 'awaiting-approval');
  await site.expectSaid(`approve ${stopped.run}`, 'failed', { as: 'lead' });
  await site.untilRemote(site.lastRun('clingy'), 'discarded');
  expect(site.inCloud('clingy')).toEqual(['clingy-1']);

  const { run } = await site.expectSaid('destroy clingy', 'awaiting-approval');
  site.lastRun('clingy').act('apply', 'platform-admin');
  expect(await site.untilFollowed(run)).toContain('finish with: destroy clingy');
  expect(site.inCloud('clingy')).toEqual([]);
  expect((await site.say('status clingy')).text).toContain('clingy: incomplete');
  await site.approved('destroy clingy');
});

test('what only repairs the state is done on the worker, and sent back', async () => {
  const { states } = site.hcp.workspaceOf('web');
  const [{ instanceId }] = (await site.say('machines web')).data.machines;
  const file = join(layoutOf(site.dir).localCloud, `${instanceId}.json`);
  const machine = JSON.parse(readFileSync(file, 'utf8'));
  const tags = { ...machine.tags, team: 'payments' };
  writeFileSync(`${file}.new`, JSON.stringify({ ...machine, tags, input: { ...machine.input, tags } }));
  renameSync(`${file}.new`, file);

  await site.expectSaid('drift accept web', 'succeeded');
  expect(states.at(-1).content).toContain('payments');
  expect(site.hcp.workspaceOf('web').lock).toBeUndefined();
});

test('drift is checked by a plan-only run, and reverted', async () => {
  const [{ instanceId }] = (await site.say('machines web')).data.machines;
  rmSync(join(layoutOf(site.dir).localCloud, `${instanceId}.json`));
  const { data } = await site.expectSaid('drift check web', 'succeeded');
  expect(data.findings).toMatchObject([{ kind: 'gone', resource: 'web-1' }]);
  expect(site.lastRun('web')).toMatchObject({ planOnly: true, status: 'planned_and_finished' });

  await site.expectSaid('drift revert web', 'succeeded');
  expect(site.inCloud('web')).toEqual(['web-1']);
});

test('export and muster state reach the state in the workspace', async () => {
  const { env } = site.hcp;
  const out = join(site.dir, 'exported');
  expect((await site.cli(['export', 'web', '--out', out], { env })).stderr).toBe('');
  const { states } = site.hcp.workspaceOf('web');
  expect(readFileSync(join(out, 'terraform.tfstate'), 'utf8')).toBe(states.at(-1).content);

  const [from, to] = ['web-1', 'web-9'].map((name) => `terraform_data.machine["${name}"]`);
  expect((await site.cli(['state', 'mv', 'web', from, to], { env })).stderr).toBe('');
  expect(states.at(-1).content).toContain('"index_key": "web-9"');
});

test('a destroy is confirmed in the name of its approver, and the workspace goes too', async () => {
  site.hcp.misbehave({ processingRequests: 1 });
  await site.approved('destroy web');
  expect(site.lastRun('web').comments).toEqual(['Approved in Muster by lead.']);
  expect(site.inCloud('web')).toEqual([]);
  await site.untilNoWorkspace('web');
});

test('a hard policy failure refuses the run, and leaves no workspace', async () => {
  site.hcp.misbehave({ policy: 'hard' });
  expect((await site.expectSaid('create vetoed', 'refused')).text).toContain('cost-centre-tag');
  await site.untilNoWorkspace('vetoed');
});

test('a soft policy failure waits for an override there, and its machine then calls in', async () => {
  site.hcp.misbehave({ policy: 'soft' });
  const { run, text } = await site.expectSaid('create soft broker=local-cloud-init', 'awaiting-approval');
  expect(text).toContain('must first be overridden');
  const early = await site.expectSaid(`approve ${run}`, 'awaiting-approval', { as: 'lead' });
  expect(early.text).toContain('had not been overridden');

  site.lastRun('soft').override();
  const { data } = await site.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(data.machines).toMatchObject([{ name: 'soft-1', joined: true }]);
});

test('batch= is refused by name', async () => {
  expect((await site.expectSaid('update soft disk=50 batch=1', 'refused')).text).toContain('runs in HCP Terraform');
});

test('a plan that the token may not read fails safe', async () => {
  site.hcp.misbehave({ planJson: 'redacted' });
  const resize = await site.expectSaid('update soft disk=50', 'awaiting-approval');
  expect(resize.text).toContain('may not read the whole plan');

  site.hcp.misbehave({ planJson: 'none' });
  expect((await site.expectSaid('scale soft count=2', 'awaiting-approval')).text).toContain('create soft-2');

  site.hcp.misbehave({ plainLogs: true });
  await site.expectSaid('protect soft', 'succeeded', { as: 'admin' });
  expect((await site.expectSaid('update soft image=other', 'refused')).text).toContain('is protected');
  await site.untilRemote(site.lastRun('soft'), 'discarded');
});

test.skipIf(!process.env.MUSTER_SPECS)("all that was exchanged fits HashiCorp's description", () => {
  // But for the state that was made up so that no description would have it.
  expect(site.departuresFromSpec()).toEqual(
    ['POST /runs', 'GET /runs/{run_id}'].map((route) =>
      expect.stringContaining(`${route}: data/data/attributes/status`),
    ),
  );
});
