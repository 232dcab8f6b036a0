import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { approved, ECHO, writeInto } from '../../features/lifecycle/stacks/support.ts';
import { install } from '../../support/installation.ts';

let muster: Awaited<ReturnType<typeof install>>;
const stackOn = (name, engine) =>
  writeInto(muster.dir, {
    [`stacks/${name}/stack.yaml`]: `${engine ? `engine: ${engine}` : ''}\nnodes: { app: { terraform: ./app, inputs: { value: 1 } } }`,
    [`stacks/${name}/app/main.tf`]: ECHO,
  });
const programsOf = async ({ run }) => [...new Set((await muster.say(`logs ${run}`)).text.match(/(?<=^\$ )\w+/gm))];
const setEngines = (engines) => muster.edit(({ terraform }) => Object.assign(terraform, { engines }));
const TOFU = { tofu: { engine: 'opentofu', version: '>=1.11' } };

beforeAll(async () => {
  muster = await install();
  setEngines(TOFU);
});
afterAll(() => muster?.stop());

test('a change of engine waits for approval, and every later run uses that engine', async () => {
  stackOn('app');
  expect(await programsOf(await muster.expectSaid('deploy app stack=app', 'succeeded'))).toEqual(['terraform']);
  stackOn('app', 'tofu');
  const preview = await muster.expectSaid('deploy app preview=true', 'succeeded');
  const waiting = await muster.expectSaid(`apply ${preview.run}`, 'awaiting-approval');
  for (const { text } of [preview, waiting]) expect(text).toMatch(/engine Terraform 1\.\S+ → OpenTofu 1\./);
  expect(waiting.text).toMatch(/it changes the engine from Terraform 1\.\S+ to OpenTofu 1\./);
  const applied = await muster.expectSaid(`approve ${waiting.run}`, 'succeeded', { as: 'lead' });
  expect(await programsOf(applied)).toEqual(['opentofu']);

  // Only a deploy reads the stack's file.
  stackOn('app');
  expect(await programsOf(await muster.expectSaid('drift check app', 'succeeded'))).toEqual(['opentofu']);
  const exported = await muster.cli(['export', 'app', '--out', join(muster.dir, 'out')]);
  expect(exported.stdout).toContain('It was last planned with OpenTofu 1.');

  setEngines({ tofu: { engine: 'opentofu', binary: './no-tofu' } });
  expect((await muster.expectSaid('drift check app', 'failed')).text).toMatch(/cannot run the engine tofu.*no-tofu/);
  const moved = await muster.cli(['state', 'mv', 'app', 'module.app.terraform_data.kept', 'terraform_data.other']);
  expect(moved.stderr).toContain('no-tofu cannot be started');
  setEngines({});
  expect((await muster.expectSaid('destroy app', 'refused')).text).toContain('no engine named "tofu"');
  setEngines(TOFU);
  expect(await programsOf(await approved(muster, 'destroy app'))).toEqual(['opentofu']);
});

test('a run is left to the worker that has its engine', async () => {
  const settings = parse(readFileSync(muster.info.config, 'utf8'));
  settings.terraform.engines = { special: { engine: 'opentofu' } };
  settings.worker.folder = 'second-worker';
  writeInto(muster.dir, { 'second.yaml': stringify(settings) });
  await muster.serve('worker', { MUSTER_CONFIG: join(muster.dir, 'second.yaml') });
  stackOn('far', 'special');
  expect(await programsOf(await muster.expectSaid('deploy far stack=far', 'succeeded'))).toEqual(['opentofu']);
});

test('validate names an unknown engine, and doctor a program that is not what muster.yaml says', async () => {
  stackOn('far', 'tofo');
  expect((await muster.expectSaid('deploy far', 'refused')).text).toContain('no engine named "tofo"');
  setEngines({
    ...TOFU,
    old: { engine: 'terraform', version: '0.12' },
    mixed: { engine: 'terraform', binary: 'tofu' },
  });
  const [validated, examined] = await Promise.all([
    muster.cli(['validate']),
    muster.cli(['doctor', '--role', 'worker']),
  ]);
  expect(validated.stderr).toMatch(/stack\.yaml:1: engine is not under terraform\.engines.*Did you mean "tofu"/);
  expect(examined.stdout).toMatch(/Engine tofu\W+1\.\d+/);
  expect(examined.stdout).toMatch(/Engine old.*terraform is version 1\./);
  expect(examined.stdout).toMatch(/Engine mixed.*tofu is not Terraform/);
});
