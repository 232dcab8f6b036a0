import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { layoutOf } from '../../src/sandbox/layout.ts';
import { faultInstallation } from '../faults/installation.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { aws } from '../sandbox/support.ts';
import { eventually } from '../support/installation.ts';
import { killWithChildren } from '../support/processes.ts';

const site = faultInstallation();
const driftOf = async (name) =>
  (await site.expectSaid(`drift check ${name}`, 'succeeded')).data.findings
    .map((each) => `${each.resource} ${each.attribute ?? each.kind}`)
    .sort();

test('recover names what the lost apply did, and a machine that someone else deleted is still drift', async () => {
  const doomed = await site.worker({ terraform: { engine: 'opentofu' }, disk: 'lost' });
  const { data } = await site.expectSaid('create web count=2', 'succeeded');
  const hold = site.hold('web-2', 'after');
  const { run } = await site.expectSaid('machine replace web-2', 'awaiting-approval');
  await site.begin(`approve ${run}`, { as: 'lead' });
  await hold.reached();
  await killWithChildren(doomed);
  hold.release();
  rmSync(join(layoutOf(site.dir).localCloud, `${data.machines[0].instanceId}.json`));

  await site.worker({ terraform: { engine: 'opentofu' } });
  await site.outcome(run);
  const { text } = await site.expectSaid('recover web', 'succeeded');
  expect(text).toMatch(/Imported\n.*"web-2"\]\n+Not in the cloud, so taken out of the state\n.*"web-2"\]\n/);
  expect(text).not.toContain('"web-1"');
  expect(await driftOf('web')).toEqual(['web-1 gone']);
});

const groups = (size, hold) => `
resource "aws_security_group" "updated" {
  tags    = { size = "${size}" }
  egress  = []
}
resource "aws_security_group" "idle" {
  tags = { team = "web" }
}
resource "terraform_data" "last" {
  triggers_replace = aws_security_group.updated.tags
  provisioner "local-exec" { command = "${hold}" }
}`;

test('recover takes in an update of the lost apply, and leaves outside changes for the next check', async () => {
  const terraform = { engine: 'opentofu' };
  writeInto(site.dir, {
    'stacks/net/stack.yaml': 'broker: aws\nnodes: { fw: { terraform: ./fw } }',
    'stacks/net/fw/main.tf': groups('small', 'true'),
  });
  const doomed = await site.worker({ terraform, disk: 'gone' });
  await site.expectSaid('deploy net stack=net', 'succeeded');
  const { resources } = await site.services.deployments.get('net');
  const [updated, idle] = ['updated', 'idle'].map((name) => resources.find(({ address }) => address.endsWith(name)).id);

  writeInto(site.dir, { 'stacks/net/fw/main.tf': groups('large', 'sleep 600') });
  const { run } = await site.expectSaid('deploy net', 'awaiting-approval');
  await site.begin(`approve ${run}`, { as: 'lead' });
  await eventually(async () =>
    expect(await site.services.artifacts.journals.read(run)).toContainEqual(
      expect.objectContaining({ action: 'update', stage: 'done' }),
    ),
  );
  await killWithChildren(doomed);
  await aws(site.info, 'CreateTags', { 'ResourceId.1': idle, 'Tag.1.Key': 'team', 'Tag.1.Value': 'other' });
  await aws(site.info, 'AuthorizeSecurityGroupEgress', {
    GroupId: updated,
    'IpPermissions.1.IpProtocol': 'tcp',
    'IpPermissions.1.FromPort': '25',
    'IpPermissions.1.ToPort': '25',
    'IpPermissions.1.IpRanges.1.CidrIp': '127.0.0.0/8',
  });

  await site.worker({ terraform });
  await site.outcome(run);
  const { text } = await site.expectSaid('recover net', 'succeeded');
  expect(text).toMatch(/Updated in the state\n.*aws_security_group\.updated \(tags, tags_all\)\n/);
  expect(text).not.toContain('idle');
  const drift = await driftOf('net');
  expect(drift).toContain('module.fw.aws_security_group.idle tags.team');
  expect(drift.join()).toContain('updated egress');
  expect(drift.join()).not.toContain('tags.size');
});
