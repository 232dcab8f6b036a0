// A state that Muster has edited or imported reaches its backend only after the run has begun, so that step can fail.

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../../src/engines/folder.ts';
import { machineFaultsOf } from '../features/heal/machine-faults.ts';
import { hcpInstallation } from '../state/hcp/installation.ts';
import { applyByHand } from '../support/apply-by-hand.ts';
import { createBucket, withStateInBucket } from '../support/state-bucket.ts';

const site = hcpInstallation();

let mayWrite = true;
const bucketProxy = createServer((incoming, outgoing) => {
  const { method, url, headers } = incoming;
  if (method === 'PUT' && !mayWrite) return outgoing.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>');
  const forward = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
  incoming.pipe(request(`${site.info.awsEndpoint}${url}`, { method, headers }, forward));
});
afterAll(() => bucketProxy.close().closeAllConnections());

test('an imported state that the bucket refuses is kept, and the next deploy starts from it', async () => {
  await once(bucketProxy.listen(0, '127.0.0.1'), 'listening');
  await createBucket(site.info);
  site.edit(({ brokers }) => {
    const { hcp: _, ...local } = structuredClone(brokers.local);
    brokers.s3 = withStateInBucket(local, `http://127.0.0.1:${bucketProxy.address().port}`);
  });
  const old = 'resource "terraform_data" "old" {}\n';
  await writeFiles(site.dir, {
    'by-hand/main.tf': old,
    'stacks/theirs/live/main.tf': `${old}resource "terraform_data" "new" {}\n`,
    'stacks/theirs/stack.yaml': 'nodes:\n  live: { terraform: ./live }\n',
  });
  await applyByHand(site.info, join(site.dir, 'by-hand'));
  expect((await site.cli(['state', 'import', 'old', join(site.dir, 'by-hand/terraform.tfstate')])).stderr).toBe('');

  mayWrite = false;
  const { text } = await site.expectSaid('deploy old stack=theirs broker=s3', 'failed');
  expect(text).toContain('AccessDenied');
  expect(text).toContain('No resource or machine was changed');

  mayWrite = true;
  const { data } = await site.expectSaid('deploy old stack=theirs broker=s3', 'succeeded');
  expect(data.plan).toMatchObject({ create: 1, delete: 0 });
});

test("HCP Terraform's policies see a replacement before its destroy step runs", async () => {
  const drained = join(site.dir, 'drained');
  site.edit((settings) => {
    settings.profiles.drains = { steps: [{ local: { command: `touch '${drained}'` }, when: 'destroy' }] };
  });
  await site.expectSaid('create web count=2 profile=drains', 'succeeded');
  machineFaultsOf(site).terminate('web-2');

  site.hcp.misbehave({ policy: 'hard' });
  const { run } = await site.expectSaid('machine replace web-1', 'awaiting-approval');
  const { text } = await site.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });
  expect(text).toContain('cost-centre-tag');
  expect(text).toContain('No resource or machine was changed');
  expect(existsSync(drained)).toBe(false);

  site.hcp.behave();
  await site.approved('machine replace web-1');
  expect(existsSync(drained)).toBe(true);
  expect(site.inCloud('web')).toEqual(['web-1', 'web-2']);
});

test('a heal whose remote plan the token may not read stops, and waits for approval when it is sent again', async () => {
  machineFaultsOf(site).terminate('web-2');
  site.hcp.misbehave({ planJson: 'none' });
  expect((await site.expectSaid('heal web', 'failed')).text).toContain('may not read the whole plan');
  expect(site.inCloud('web')).toEqual(['web-1']);

  await site.approved('heal web');
  expect(site.inCloud('web')).toEqual(['web-1', 'web-2']);
});

test('an apply that was confirmed in HCP Terraform is followed, though its variables cannot be set', async () => {
  const stack = (count) => ({ 'stacks/shop/stack.yaml': `nodes:\n  web:\n    cluster: { count: ${count} }\n` });
  await writeFiles(site.dir, stack(2));
  await site.expectSaid('deploy shop stack=shop', 'succeeded');
  await writeFiles(site.dir, stack(1));
  const { run } = await site.expectSaid('deploy shop', 'awaiting-approval');

  site.hcp.refuse(/\/vars/, 403, 10);
  site.lastRun('shop').act('apply', 'platform-admin');
  await site.untilFollowed(run);
  expect((await site.say('machines shop')).data.machines).toMatchObject([{ name: 'shop-web-1' }]);
});

test('an approved apply goes ahead, though its variables cannot be set', async () => {
  site.hcp.behave();
  const { run } = await site.expectSaid('destroy shop', 'awaiting-approval');
  site.hcp.refuse(/\/vars/, 403, 10);
  await site.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect((await site.say(`logs ${run}`)).text).toContain('The workspace keeps its present variables');
});
