import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { localMachines } from '../../../src/sandbox/local-cloud.ts';
import { eventually, install } from '../../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install();
  await muster.expectSaid('create web profile=web', 'succeeded');
});
afterAll(() => muster.stop());

async function everything() {
  const { deployments, states } = muster.services;
  const web = await deployments.get('web');
  return {
    web,
    revision: await deployments.revisions.get(web.id),
    state: await states.current.get(web.id),
    listed: (await muster.say('list')).data,
    cloud: localMachines(muster.dir),
  };
}

test.each([
  ['create db count=2', 'create db-2'],
  ['update web image=next', 'replace web-1'],
  ['scale web count=2', 'create web-2'],
  ['destroy web', 'delete web-1'],
])('a preview of %s shows its plan and changes nothing', async (command, change) => {
  const before = await everything();
  const preview = await muster.expectSaid(`${command} preview=true`, 'succeeded');
  expect(preview.text).toContain(`• ${change}`);
  expect(preview.buttons).toEqual([{ label: 'Apply', command: `apply ${preview.run}` }]);
  expect(await everything()).toEqual(before);
});

test('update takes up edits to the broker, profile and template, while scale and drift check do not', async () => {
  muster.edit(({ brokers, profiles }) => {
    brokers.local.tags = { owner: 'platform' };
    profiles.web.settings.disk = 50;
  });
  appendFileSync(join(layoutOf(muster.dir).localTemplate, 'main.tf.hbs'), 'resource "terraform_data" "extra" {}\n');
  const applied = async () => {
    const { resources } = JSON.parse((await everything()).state.content);
    const machines = resources.find(({ name }) => name === 'machine').instances;
    return {
      resources: resources.map(({ name }) => name),
      machines: machines.map(({ attributes: { input } }) => `${input.value.disk} ${input.value.tags.owner ?? '-'}`),
    };
  };

  expect((await muster.expectSaid('drift check web', 'succeeded')).data.findings).toEqual([]);
  await muster.expectSaid('scale web count=2', 'succeeded');
  expect(await applied()).toEqual({ resources: ['machine'], machines: ['30 -', '30 -'] });

  await muster.expectSaid('update web', 'succeeded');
  expect(await applied()).toEqual({ resources: ['extra', 'machine'], machines: ['50 platform', '50 platform'] });
});

test('a running Muster takes up an edit to muster.yaml, and logs and ignores a broken one', async () => {
  await muster.expectSaid('list', 'refused', { as: 'newUser' });
  muster.edit(({ roles }) => roles.push({ role: 'viewer', to: 'terminal:newUser', deployments: 'db' }));
  expect((await muster.expectSaid('list', 'succeeded', { as: 'newUser' })).data.deployments).toEqual([]);

  muster.edit(({ roles }) => {
    roles.at(-1).deployments = null;
  });
  expect((await muster.expectSaid('list', 'succeeded', { as: 'newUser' })).data.deployments).toEqual([]);
  await eventually(() => expect(muster.processes[0].output).toMatch(/ignored.*muster.yaml:\d+: roles.\d+.deployments/));
});
