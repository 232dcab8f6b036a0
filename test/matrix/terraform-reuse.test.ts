// What a worker keeps from one run to the next must never change what a run does. The provider is AWS's own, behind a
// script that notes each start, and which a test can alter.
import { appendFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { baseEnvironment } from '../../src/engines/environment.ts';
import { packFolder, unpackFolder, writeFiles } from '../../src/engines/folder.ts';
import { findEngine, QUIET_ENVIRONMENT } from '../../src/engines/terraform/engine.ts';
import { readPlan } from '../../src/engines/terraform/plan.ts';
import { PLAN_FILE } from '../../src/engines/terraform/plan-file.ts';
import { Terraform } from '../../src/engines/terraform/terraform.ts';
import { ensureTools } from '../../src/sandbox/tools.ts';

const PROVIDER = `
provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
data "aws_partition" "own" {}
resource "terraform_data" "note" { input = data.aws_partition.own.partition }
`;
const RESOURCES = `
resource "aws_ssm_parameter" "password" {
  name  = "password"
  type  = "SecureString"
  value = "only-the-schema-says-so"
}
`;

let [dir, tools] = [];
beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  tools = await ensureTools({ env: process.env, report: console.error });
});
afterAll(() => rmSync(dir, { recursive: true, force: true }));

/** One worker's engine, with a mirror of its own. */
async function worker(name) {
  const home = mkdtempSync(join(dir, 'worker-'));
  const address = `${name === 'terraform' ? 'registry.terraform.io' : 'registry.opentofu.org'}/hashicorp/aws`;
  const only = (folder) => join(folder, readdirSync(folder)[0]);
  const platform = only(only(join(tools.providerMirror, address)));
  const [mirror, starts] = [join(home, 'mirror'), join(home, 'starts')];

  function publish(version, first = '') {
    const folder = join(mirror, address, version, platform.split('/').at(-1));
    const script = `#!/bin/sh\n${first}\necho "key=$AWS_SECRET_ACCESS_KEY" >>${starts}\nexec ${only(platform)}\n`;
    mkdirSync(folder, { recursive: true });
    appendFileSync(join(folder, 'terraform-provider-aws'), script, { mode: 0o700 });
    return join(folder, 'terraform-provider-aws');
  }

  const parent = { PATH: tools.path };
  const settings = { engine: name, providerMirror: mirror, timeout: 120_000 };
  const engine = await findEngine({ folder: home, loopbackOnly: true, terraform: settings }, parent, home);
  const env = {
    ...baseEnvironment(parent, { home, loopbackOnly: true }),
    ...{ AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'secret', AWS_EC2_METADATA_DISABLED: 'true' },
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  };

  async function open(files, packed = [], supervision = undefined) {
    const folder = mkdtempSync(join(home, 'run-'));
    await unpackFolder(folder, packed);
    await writeFiles(folder, files);
    const log = [];
    const terraform = new Terraform({ engine, folder, supervision, env: () => env, log: (line) => log.push(line) });
    await terraform.init();
    return {
      folder,
      terraform,
      log,
      ranInit: log.includes(`$ ${name} init`),
      lock: () => readFileSync(join(folder, '.terraform.lock.hcl'), 'utf8'),
      byHand: (...args) => execa(engine.binary, args, { cwd: folder, env: { ...env, ...QUIET_ENVIRONMENT } }),
    };
  }
  const takeStarts = () => {
    const lines = existsSync(starts) ? readFileSync(starts, 'utf8').trim().split('\n') : [];
    rmSync(starts, { force: true });
    return lines;
  };
  return { publish, open, takeStarts };
}

describe.each(['terraform', 'opentofu'])('%s', (name) => {
  test('a plan is read from recorded schemas as it is from the provider, which was asked once and with no key', async () => {
    const { publish, open, takeStarts } = await worker(name);
    publish('6.0.0');
    const files = { 'main.tf': `${PROVIDER}module "app" { source = "./app" }`, 'app/main.tf': RESOURCES };
    const first = await open(files);
    await first.terraform.plan();
    expect(takeStarts().filter((line) => line === 'key=')).toHaveLength(1);

    const second = await open(files);
    const plan = await second.terraform.plan();
    expect(takeStarts()).not.toContain('key=');
    expect([first.ranInit, second.ranInit]).toEqual([true, false]);
    expect(second.log.filter((line) => line.startsWith('$'))).toEqual([`$ ${name} plan`, `$ ${name} show`]);
    expect(second.lock()).toBe(first.lock());
    expect(second.lock()).toContain('h1:');
    expect(plan.secrets).toContain('only-the-schema-says-so');
    expect(plan).toEqual(readPlan((await second.byHand('show', '-json', PLAN_FILE)).stdout));
  });

  test('a saved plan is applied by a worker that has never seen it, whether or not its lock has checksums', async () => {
    const [planner, applier] = [await worker(name), await worker(name)];
    cpSync(planner.publish('6.0.0'), applier.publish('6.0.0'));
    for (const plan of [(run) => run.terraform.plan(), (run) => run.byHand('plan', `-out=${PLAN_FILE}`)]) {
      const planned = await planner.open({ 'main.tf': PROVIDER });
      await plan(planned);
      const steps = [];
      await (await applier.open({}, await packFolder(planned.folder))).terraform.apply((step) => steps.push(step));
      expect(steps.at(-1)).toMatchObject({ stage: 'done', address: 'terraform_data.note' });
    }
  });
});

test('a provider that is altered is refused, both between runs and within one', async () => {
  const { publish, open, takeStarts } = await worker('terraform');
  const program = publish('6.0.0');
  const run = await open({ 'main.tf': PROVIDER });
  await run.terraform.plan();
  const files = { 'main.tf': PROVIDER, '.terraform.lock.hcl': run.lock() };
  expect((await open(files)).ranInit).toBe(false);

  const elsewhere = await worker('terraform');
  const programs = [program, elsewhere.publish('6.0.0')];
  const unplanned = await elsewhere.open({ 'main.tf': PROVIDER });

  takeStarts();
  for (const each of programs) appendFileSync(each, '# altered\n');
  const refusal = { diagnosis: expect.stringContaining('checksums') };
  await expect(open(files)).rejects.toMatchObject(refusal);
  await expect(run.terraform.apply(() => {})).rejects.toMatchObject(refusal);
  await expect(unplanned.terraform.plan()).rejects.toMatchObject(refusal);
  expect([...takeStarts(), ...elsewhere.takeStarts()]).toEqual([]);
});

test('other files, a state with another provider, a backend and a newer provider each get an init', async () => {
  const { publish, open } = await worker('terraform');
  publish('6.0.0');
  const files = { 'main.tf': 'module "app" { source = "./app" }', 'app/main.tf': RESOURCES };
  const locked = { ...files, '.terraform.lock.hcl': (await open(files)).lock() };
  expect((await open({ ...files, 'terraform.tfvars.json': '{}' })).ranInit).toBe(false);
  expect((await open({ ...files, 'app/main.tf': '' })).ranInit).toBe(true);

  const provider = 'provider["registry.terraform.io/hashicorp/aws"]';
  const resources = [{ mode: 'managed', type: 'aws_vpc', name: 'old', provider, instances: [{ attributes: {} }] }];
  const state = JSON.stringify({ version: 4, serial: 1, lineage: 'a', resources });
  expect((await open({ ...files, 'app/main.tf': '', 'terraform.tfstate': state })).lock()).toContain('hashicorp/aws');

  const backend = { ...files, 'backend.tf': 'terraform {\n backend "local" {}\n}' };
  expect([(await open(backend)).ranInit, (await open(backend)).ranInit]).toEqual([true, true]);

  publish('6.1.0');
  expect((await open(files)).lock()).toContain('"6.1.0"');
  expect((await open(locked)).lock()).toContain('"6.0.0"');
});

test('a module that a variable chooses is chosen anew for each deployment', async () => {
  const { open } = await worker('opentofu');
  const files = {
    'main.tf': 'variable "big" { type = bool }\nmodule "app" { source = var.big ? "./big" : "./small" }',
    'big/main.tf': 'resource "terraform_data" "big" {}',
    'small/main.tf': 'resource "terraform_data" "small" {}',
  };
  for (const [big, name] of [
    [true, 'big'],
    [false, 'small'],
  ]) {
    const { terraform } = await open({ ...files, 'terraform.tfvars.json': JSON.stringify({ big }) });
    expect((await terraform.plan()).changes).toMatchObject([{ address: `module.app.terraform_data.${name}` }]);
  }
});

test('a run that is cancelled before its plan starts no provider', async () => {
  const { publish, open, takeStarts } = await worker('terraform');
  publish('6.0.0');
  const cancel = new AbortController();
  const lease = { leaseMs: 60_000, leaseLeft: () => 60_000, kill: new AbortController().signal };
  const cancelled = await open({ 'main.tf': PROVIDER }, [], { ...lease, interrupt: cancel.signal });
  cancel.abort();
  await expect(cancelled.terraform.plan()).rejects.toThrow('SIGINT');

  const next = await open({ 'main.tf': PROVIDER });
  await next.terraform.plan();
  expect(next.log.join('\n')).not.toContain('could not be shown');
  expect(takeStarts().filter((line) => line === 'key=')).toHaveLength(1);
});

test('a provider that will not give its schemas without credentials is asked by Terraform itself', async () => {
  const { publish, open } = await worker('terraform');
  publish('6.0.0', '[ -n "$AWS_ACCESS_KEY_ID" ] || exit 1');
  const { terraform, log } = await open({ 'main.tf': PROVIDER + RESOURCES });
  expect((await terraform.plan()).changes.map(({ address }) => address)).toContain('aws_ssm_parameter.password');
  expect(log.join('\n')).toContain('could not be shown from recorded schemas');
});
