import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { install } from '../support/installation.ts';

const muster = await install();
afterAll(() => muster.stop());

const state = (verb, ...args) => muster.cli(['state', verb, 'db', ...args]);
const SECOND = 'terraform_data.machine["db-2"]';

test('no muster state command makes a protected deployment forget a resource', async () => {
  await muster.expectSaid('create db ttl=1d', 'succeeded');
  await muster.expectSaid('scale db count=2', 'succeeded');
  await muster.expectSaid('protect db', 'succeeded', { as: 'admin' });
  const before = (await state('pull')).stdout;
  const fileOf = (name, content) => {
    writeFileSync(join(muster.dir, name), content);
    return join(muster.dir, name);
  };
  const [, { instanceId }] = (await muster.say('machines db')).data.machines;
  const otherObject = fileOf('other', before.replaceAll(instanceId, 'another'));

  for (const command of [
    ['rm', SECOND],
    ['restore', '1'],
    ['push', otherObject, '--force'],
  ]) {
    const { exitCode, stderr } = await state(...command);
    expect(stderr).toContain(`db is protected (by admin), and this would forget ${SECOND}.`);
    expect(exitCode).not.toBe(0);
  }
  expect((await state('pull')).stdout).toBe(before);

  const moved = fileOf('moved', before.replace('"index_key": "db-2"', '"index_key": "db-9"'));
  expect((await state('push', moved)).exitCode).toBe(0);
  await muster.expectSaid('protect db off=true', 'succeeded', { as: 'admin' });
  const coversAll = async () => (await muster.services.deployments.get('db')).lifetime.coversAll;
  expect((await state('restore', '1')).exitCode).toBe(0);
  expect(await coversAll()).toBe(true);
  // What a pushed state brings in was not made under the lifetime.
  expect((await state('push', otherObject, '--force')).exitCode).toBe(0);
  expect(await coversAll()).toBe(false);
});
