import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { install } from '../../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({ configure: (settings) => Object.assign(settings.drift, { quick: '1s' }) });
  await muster.expectSaid('create web count=3', 'succeeded');
});
afterAll(() => muster.stop());

const record = () => muster.services.deployments.get('web');
const idOf = async (name) => (await record()).machines.find((machine) => machine.name === name).instanceId;
const fileOf = (id) => join(layoutOf(muster.dir).localCloud, `${id}.json`);
const inCloud = async (name) => JSON.parse(readFileSync(fileOf(await idOf(name)), 'utf8'));
const policy = (rules) => muster.edit((settings) => Object.assign(settings, { policy: rules }));

function put(machine) {
  writeFileSync(`${fileOf(machine.id)}.new`, JSON.stringify(machine));
  renameSync(`${fileOf(machine.id)}.new`, fileOf(machine.id));
}

async function meddle(name, { input, ...rest }) {
  const machine = await inCloud(name);
  put({ ...machine, ...rest, input: { ...machine.input, ...input } });
}

async function approved(command) {
  const { run } = await muster.expectSaid(command, 'awaiting-approval');
  return muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
}

async function expectClean() {
  expect((await muster.expectSaid('update web preview=true', 'succeeded')).text).toContain('no changes');
  expect((await record()).drift.findings).toEqual([]);
}

test('a machine that is stopped, resized and started is never drift', async () => {
  expect((await muster.expectSaid('machine stop web-2', 'succeeded')).text).toContain('web-2 is stopped');
  await approved('update web size=medium');
  expect(await inCloud('web-2')).toMatchObject({ running: false, input: { size: 'local.medium' } });

  const started = await muster.expectSaid('machine start web-2', 'succeeded');
  expect(started.data.machines[1]).toMatchObject({ joined: true });
  expect(await inCloud('web-2')).toMatchObject({ running: true });
  expect((await muster.messages()).filter(({ text }) => /drift/i.test(text))).toEqual([]);
});

test('a protected machine stops only with approval, and is not replaced', async () => {
  await muster.say('protect web', { as: 'admin' });
  expect((await muster.say('machine replace web-3')).text).toContain('is protected');
  await approved('machine stop web-3');
  expect(await inCloud('web-3')).toMatchObject({ running: false });
  await muster.say('protect web off=true', { as: 'admin' });
  expect((await muster.say('machine stop web-9')).text).toContain('web has no machine named "web-9"');
  expect((await muster.say('machine stop web')).text).toContain("not a machine's name");
});

test('a replacement waits for approval, and joins', async () => {
  const old = await idOf('web-1');
  const { data } = await approved('machine replace web-1');
  expect(data.plan).toMatchObject({ replace: 1, update: 0 });
  expect(data.machines[0]).toMatchObject({ joined: true, instanceId: expect.not.stringContaining(old) });
});

test('Revert makes what is gone, starts what was stopped and, with approval, stops what was started', async () => {
  rmSync(fileOf(await idOf('web-1')));
  const { tags } = (await inCloud('web-2')).input;
  await meddle('web-2', { running: false, input: { tags: { ...tags, team: 'data' } } });
  await meddle('web-3', { running: true });

  const { data } = await approved('drift revert web');
  expect(data.machines[0]).toMatchObject({ name: 'web-1', joined: true });
  expect([(await inCloud('web-2')).running, (await inCloud('web-3')).running]).toEqual([true, false]);
  expect((await inCloud('web-2')).input.tags).toEqual(tags);
  await expectClean();
});

test('Accept changes nothing when a difference cannot be expressed, or policy forbids it', async () => {
  const machine = await inCloud('web-2');
  const state = () => record().then(({ id }) => muster.services.states.current.get(id));
  const before = await state();
  await meddle('web-2', { input: { size: 'local.large', zone: 'elsewhere' } });
  expect((await muster.expectSaid('drift accept web', 'refused')).text).toMatch(
    /cannot be expressed.*web-2: input.zone/s,
  );
  policy({ sizes: ['small', 'medium'] });
  expect((await muster.expectSaid('drift accept web', 'refused')).text).toContain('policy.sizes');
  policy({});
  expect(await state()).toEqual(before);
  put(machine);
});

test('what is accepted outlasts a scale, and a size lasts until an update names one', async () => {
  rmSync(fileOf(await idOf('web-1')));
  const { tags } = (await inCloud('web-2')).input;
  await meddle('web-2', { input: { size: 'local.large', tags: { ...tags, team: 'data' } } });
  await meddle('web-3', { running: true });
  await muster.expectSaid('protect web', 'succeeded', { as: 'admin' });
  expect((await muster.expectSaid('drift accept web', 'refused')).text).toContain('web is protected');
  await muster.expectSaid('protect web off=true', 'succeeded', { as: 'admin' });
  expect((await muster.expectSaid('drift accept web', 'succeeded')).text).toContain('Accepted 4 changes in web');
  expect(muster.inCloud('web')).toEqual(['web-2', 'web-3']);
  await expectClean();

  const grown = await muster.expectSaid('scale web count=3', 'succeeded');
  expect(grown.data.plan).toMatchObject({ create: 1, update: 0 });
  expect(muster.inCloud('web')).toEqual(['web-1', 'web-2', 'web-3']);
  await approved('update web size=medium');
  expect((await inCloud('web-2')).input).toMatchObject({ size: 'local.medium', tags: { team: 'data' } });
});

test('a stray is adopted as it is, and only once approved where every change needs that', async () => {
  const input = { private_ip: '127.100.0.9', zone: 'local-b', size: 'local.tiny', tags: { owner: 'data' } };
  const stray = { id: 'stray-1', name: 'old', deployment: '', address: input.private_ip, tags: input.tags, input };
  put({ ...stray, publicKey: '', running: false, triggers: { image: 'older' } });
  expect((await muster.expectSaid('drift adopt web instance=nope', 'failed')).text).toContain('has no instance nope');

  policy({ approveAboveMonthlyCost: 1 });
  const costly = await muster.expectSaid('drift adopt web instance=stray-1', 'awaiting-approval');
  expect(costly.text).toContain('policy.approveAboveMonthlyCost');
  expect(costly.text).toMatch(/import .*web-4.* from stray-1/);
  expect((await muster.say(`diff ${costly.run}`)).data.diff).toMatch(/web-4.* \(import: stray-1\)/);
  put({
    ...stray,
    publicKey: '',
    running: false,
    triggers: { image: 'older' },
    input: { ...input, size: 'local.huge' },
  });
  await muster.expectSaid(`approve ${costly.run}`, 'superseded', { as: 'lead' });
  put({ ...stray, publicKey: '', running: false, triggers: { image: 'older' } });

  policy({ approveEveryChange: true });
  const { run } = await muster.expectSaid('drift adopt web instance=stray-1', 'awaiting-approval');
  expect((await muster.services.states.current.get((await record()).id)).content).not.toContain('stray-1');
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  policy({});

  const tags = { owner: 'data', muster: (await record()).id };
  expect(await inCloud('web-4')).toMatchObject({ id: 'stray-1', running: false, input: { ...input, tags } });
  await expectClean();
  expect((await muster.expectSaid('drift adopt web instance=stray-1', 'refused')).text).toContain('belongs to web');
});
