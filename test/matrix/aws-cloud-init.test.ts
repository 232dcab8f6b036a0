import { afterAll, beforeAll, expect, test } from 'vitest';
import { terminateInstance } from '../../src/sandbox/aws-console.ts';
import { holdingsOf, instancesIn } from '../flows/journey-cloud.ts';
import { aws } from '../sandbox/support.ts';
import { install } from '../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    configure({ profiles }) {
      profiles.web.userData = '#!/bin/sh\necho "%{ok}" >/srv/site\n';
    },
  });
});
afterAll(() => muster.stop());

async function tokenOf({ instanceId }) {
  const params = { InstanceId: instanceId, Attribute: 'userData' };
  const [encoded] = (await aws(muster.info, 'DescribeInstanceAttribute', params))('value');
  return /mjt_([\w-]+)/.exec(atob(encoded))[1];
}

async function expectAllJoined({ data }) {
  const instances = await instancesIn(muster.info);
  expect(data.machines).toMatchObject(
    instances.map(({ id, address, zone, size, tags }) => ({
      name: tags.Name,
      joined: true,
      facts: { provider: 'aws', instanceId: id, privateIp: address, zone, size, hostname: tags.Name },
    })),
  );
  const { machines } = await muster.services.deployments.get('web');
  expect(machines.map(({ joinedBy }) => joinedBy)).toEqual(instances.map(() => 'cloud-init'));
  return data.machines;
}

async function expectHidden(token, run) {
  const { diffs, logs } = muster.services.artifacts;
  expect(await diffs.text(run)).toContain("MUSTER_PASS='mjt_[secret]'");
  expect(`${await diffs.text(run)} ${await logs.get(run)}`).not.toContain(token);
}

test('AWS machines call in when they are created, added and made again, and tokens cause no diff', async () => {
  const empty = await holdingsOf(muster.info);
  const made = await muster.expectSaid('create web count=2 broker=aws-cloud-init profile=web', 'succeeded');
  const [first, second] = await expectAllJoined(made);
  const token = await tokenOf(first);
  await expectHidden(token, made.run);
  const onMachine = await muster.cli([
    'ssh',
    'web-1',
    '--',
    'until [ -s /srv/site ]; do sleep 0.1; done; cat /srv/site',
  ]);
  expect(onMachine.stdout).toBe('%{ok}');

  const grown = await muster.expectSaid('scale web count=3', 'succeeded');
  expect((await muster.services.runs.get(grown.run)).plan.counts).toMatchObject({ create: 1, update: 0, replace: 0 });
  expect((await expectAllJoined(grown)).slice(0, 2)).toEqual([first, second]);
  expect(await tokenOf(first)).toBe(token);
  expect((await muster.expectSaid('drift check web', 'succeeded')).data.findings).toEqual([]);

  const lost = await tokenOf(second);
  await terminateInstance(muster.info, second.instanceId);
  expect((await muster.expectSaid('drift check web', 'succeeded')).data.findings).toMatchObject([
    { resource: 'web-2' },
  ]);
  const [, again] = await expectAllJoined(await muster.expectSaid('update web', 'succeeded'));
  expect(await tokenOf(again)).not.toBe(lost);

  const { run } = await muster.expectSaid('destroy web', 'awaiting-approval');
  await expectHidden(token, run);
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(await holdingsOf(muster.info)).toEqual(empty);
}, 600_000);
