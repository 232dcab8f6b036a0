// How providers are installed and held to the lock file. The provider is DigitalOcean's, behind a script that notes each
// start, that differs from one platform to the next, and that a test can alter.
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { baseEnvironment } from '../../src/engines/environment.ts';
import { writeFiles } from '../../src/engines/folder.ts';
import { findEngine, QUIET_ENVIRONMENT } from '../../src/engines/terraform/engine.ts';
import { readLock } from '../../src/engines/terraform/init.ts';
import { LOCK_FILE, PLAN_FILE } from '../../src/engines/terraform/state-file.ts';
import { Terraform } from '../../src/engines/terraform/terraform.ts';
import { ensureTools } from '../../src/sandbox/tools.ts';
import { storePlanFolder, unpackFiles } from '../../src/stacks/stored-files.ts';
import { zipOf } from '../stacks/sources/support.ts';
import { inline } from '../support/inline-content.ts';
import { startProviderRegistry } from '../support/provider-registry.ts';
import { providerMirror } from '../support/providers.ts';

const [OWN, OTHER] = process.arch === 'x64' ? ['linux_amd64', 'linux_arm64'] : ['linux_arm64', 'linux_amd64'];
const MAC = 'darwin_arm64';
const PROGRAM = 'terraform-provider-digitalocean';
const REFUSAL = { diagnosis: expect.stringContaining('checksums') };

const PROVIDER = `
provider "digitalocean" {
  token        = "none"
  api_endpoint = "http://127.0.0.1:1"
}
resource "terraform_data" "note" {}
`;
const SECRET = `
resource "digitalocean_certificate" "site" {
  name             = "site"
  leaf_certificate = "public"
  private_key      = "only-the-schema-says-so"
}
`;

let [dir, tools, registry, starts, real] = [];
const only = (folder) => join(folder, readdirSync(folder)[0]);

const scriptFor = (platform) => `#!/bin/sh\necho ${platform} >>${starts}\nexec ${real}\n`;

beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), 'muster-test-'));
  starts = join(dir, 'starts');
  tools = await ensureTools({ env: process.env, report: console.error });
  real = only(only(only(join(await providerMirror(), 'registry.terraform.io/digitalocean/digitalocean'))));
  const zips = [OWN, OTHER, MAC].map((platform) => [platform, zipOf({ [PROGRAM]: scriptFor(platform) })]);
  registry = await startProviderRegistry(dir, Object.fromEntries(zips));
});
afterAll(() => {
  registry?.stop();
  rmSync(dir, { recursive: true, force: true });
});

/** One worker's engine. It takes providers from a mirror of its own, or else from the registry. */
async function worker(name, { mirrored = false } = {}) {
  const home = mkdtempSync(join(dir, 'worker-'));
  const [mirror, cache] = [join(home, 'mirror'), join(home, 'cache')];
  const parent = { PATH: tools.path, SSL_CERT_FILE: registry.certificate };
  const settings = { engine: name, providerMirror: mirrored ? mirror : undefined, timeout: 120_000 };
  const engine = await findEngine({ folder: home, loopbackOnly: true, terraform: settings }, parent, cache);
  const env = baseEnvironment(parent, { home, loopbackOnly: true });

  /** Puts the package that was built for one platform in the mirror, by default under that platform's name. */
  function publish(builtFor, { as = builtFor, version = '6.0.0', packed = false } = {}) {
    const file = join(mirror, registry.source, packed ? `${PROGRAM}_${version}_${as}.zip` : join(version, as, PROGRAM));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, packed ? zipOf({ [PROGRAM]: scriptFor(builtFor) }) : scriptFor(builtFor), { mode: 0o700 });
    return file;
  }

  async function folderWith(files, packed = {}) {
    const folder = mkdtempSync(join(home, 'run-'));
    const required = { terraform: { required_providers: { digitalocean: { source: registry.source } } } };
    await writeFiles(folder, { 'versions.tf.json': JSON.stringify(required), 'main.tf': PROVIDER, ...files });
    await unpackFiles(inline, folder, packed);
    const log = [];
    return {
      folder,
      ranInit: () => log.some((line) => /^\$ \w+ init/.test(line)),
      terraform: new Terraform({ engine, folder, env: () => env, log: (line) => log.push(line) }),
      lock: () => readFileSync(join(folder, LOCK_FILE), 'utf8'),
      program: () => realpathSync(join(folder, '.terraform/providers', registry.source, '6.0.0', OWN, PROGRAM)),
      byHand: (...args) => execa(engine.binary, args, { cwd: folder, env: { ...env, ...QUIET_ENVIRONMENT } }),
    };
  }

  async function init(lock, files = {}) {
    const run = await folderWith({ [LOCK_FILE]: lock, ...files });
    await run.terraform.init();
    return run;
  }
  return {
    cache,
    env,
    publish,
    folderWith,
    init,
    take: async ({ folder }) => folderWith({}, await storePlanFolder(inline, folder)),
  };
}

/** The lock file that `init` writes on that platform. */
async function lockMadeOn(name, platform) {
  const run = await (await worker(name)).folderWith({});
  await run.byHand('providers', 'lock', `-platform=${platform}`);
  return run.lock();
}

const contentOf = (run) => readFileSync(run.program(), 'utf8');
const checksums = (lock, scheme) => lock.match(new RegExp(`"${scheme}:[^"]+"`, 'g')) ?? [];

async function expectApplied({ terraform }) {
  expect(await terraform.initForSavedPlan()).toBeUndefined();
  const steps = [];
  await terraform.apply((step) => steps.push(step));
  expect(steps.at(-1)).toMatchObject({ stage: 'done', address: 'terraform_data.note' });
}

describe.each(['terraform', 'opentofu'])('%s', (name) => {
  describe('from a registry', () => {
    test('a lock file made on a Mac works every time', async () => {
      const [{ init }, lock] = [await worker(name), await lockMadeOn(name, MAC)];
      const first = await init(lock);
      for (const given of [first.lock(), lock, first.lock(), lock]) {
        const run = await init(given);
        expect(contentOf(run)).toBe(scriptFor(OWN));
        expect(run.lock()).toBe(first.lock());
      }
      expect(checksums(first.lock(), 'h1')).toHaveLength(2);
    });

    test('a provider that a killed init left cut off in the cache is never used', async () => {
      const { init, cache } = await worker(name);
      const lock = (await init()).lock();
      const cached = (await init(lock)).program();
      expect(cached).toContain(cache);
      truncateSync(cached, 12);

      for (const given of [undefined, lock]) {
        const run = await init(given);
        expect(contentOf(run)).toBe(scriptFor(OWN));
        expect(run.lock()).toBe(lock);
      }
    });

    test('every lock file covers every architecture, whatever the cache holds', async () => {
      const { init } = await worker(name);
      await init((await init()).lock());
      expect(checksums((await init()).lock(), 'zh')).toHaveLength(3);
      expect(contentOf(await init(await lockMadeOn(name, OTHER)))).toBe(scriptFor(OWN));
    });

    test('a provider is downloaded once, with a lock file or without, and no init writes over a cached provider', async () => {
      const [{ init }, macLock] = [await worker(name), await lockMadeOn(name, MAC)];
      const lock = (await init()).lock();
      const before = registry.downloads();
      const edited = (each, at) => init(each, { 'more.tf': `# ${at}` });
      const runs = await Promise.all([lock, lock, undefined].map(edited));
      expect(registry.downloads()).toBe(before);
      expect(new Set(runs.map((run) => run.program())).size).toBe(1);

      const changedAt = () => statSync(runs[0].program(), { bigint: true }).ctimeNs;
      const filledAt = changedAt();
      await Promise.all([undefined, macLock, lock].map((each) => init(each)));
      expect(changedAt()).toBe(filledAt);

      const afterMac = registry.downloads();
      await edited(macLock, 'again');
      expect(registry.downloads()).toBe(afterMac);
    });

    test('a provider that another folder needed stays out of the lock file', async () => {
      const { init } = await worker(name);
      await init();
      const run = await init(undefined, { 'versions.tf.json': '{}', 'main.tf': 'resource "terraform_data" "a" {}' });
      expect((await readLock(run.folder)) ?? '').not.toContain('digitalocean');
      expect((await run.terraform.plan()).changes).toHaveLength(1);
    });

    test('a plan from another architecture is declined before its apply', async () => {
      const { take } = await worker(name);
      const elsewhere = await worker(name, { mirrored: true });
      elsewhere.publish(OTHER, { as: OWN });
      const planned = await elsewhere.init(await lockMadeOn(name, OTHER));
      await planned.terraform.plan();
      expect(await (await take(planned)).terraform.initForSavedPlan()).toContain('a worker of another platform');
    });

    test('a plan whose lock file lacks only checksums that this worker does not need is applied', async () => {
      const mirrored = await worker(name, { mirrored: true });
      mirrored.publish(OWN);
      const planned = await mirrored.init();
      expect(checksums(planned.lock(), 'zh')).toEqual([]);
      await planned.terraform.plan();
      await expectApplied(await (await worker(name)).take(planned));
    });
  });

  describe('from a mirror', () => {
    test.each([false, true])('a plan is applied on the other architecture of the mirror (zips: %s)', async (packed) => {
      const [planner, applier] = [await worker(name, { mirrored: true }), await worker(name, { mirrored: true })];
      for (const platform of [OWN, OTHER]) planner.publish(platform, { packed });
      applier.publish(OTHER, { as: OWN });
      const planned = await planner.init();
      await planned.terraform.plan();
      await expectApplied(await applier.take(planned));
    });

    test('a lock file made on a Mac works every time with a mirror of zips', async () => {
      const [{ init, publish }, lock] = [await worker(name, { mirrored: true }), await lockMadeOn(name, MAC)];
      publish(OWN, { packed: true });
      for (const given of [lock, lock]) expect(contentOf(await init(given))).toBe(scriptFor(OWN));
    });

    test('a stored lock file keeps its version and gains no checksum', async () => {
      const { init, publish } = await worker(name, { mirrored: true });
      publish(OWN);
      const lock = (await init()).lock();
      publish(OTHER);
      publish(OWN, { version: '6.1.0' });
      expect((await init(lock)).lock()).toBe(lock);
      expect((await init()).lock()).toContain('"6.1.0"');
    });

    test('init is skipped until something that it reads has changed', async () => {
      const { init, publish, take, env } = await worker(name, { mirrored: true });
      publish(OWN);
      const files = { 'call.tf': 'module "app" { source = "./app" }', 'app/main.tf': '' };
      const ranInit = async (more, lock?) => (await init(lock, { ...files, ...more })).ranInit();
      const first = await init(undefined, files);
      const second = await init(undefined, { ...files, 'terraform.tfvars': '', 'README.md': '' });
      expect([first.ranInit(), await ranInit({}, first.lock())]).toEqual([true, false]);
      await second.terraform.plan();
      const applier = await take(second);
      await expectApplied(applier);
      expect([second.ranInit(), applier.ranInit(), second.lock()]).toEqual([false, false, first.lock()]);

      expect(await ranInit({ 'app/main.tf': '# edited' })).toBe(true);
      expect(await ranInit({ 'terraform.tfstate': readFileSync(join(applier.folder, 'terraform.tfstate')) })).toBe(
        true,
      );
      const backend = { 'backend.tf': 'terraform {\n  backend "local" { path = "elsewhere" }\n}' };
      expect([await ranInit(backend), await ranInit(backend)]).toEqual([true, true]);
      for (const setting of [{ TF_WORKSPACE: 'prod' }, { TF_CLI_ARGS_init: '-reconfigure' }]) {
        Object.assign(env, setting);
        expect([await ranInit({}), await ranInit({})]).toEqual([true, false]);
      }
    });

    test('a plan has the values that only the provider knows to be secret', async () => {
      const { init, publish } = await worker(name, { mirrored: true });
      publish(OWN);
      const run = await init(undefined, { 'secret.tf': SECRET });
      // The provider keeps the key's SHA-1 in place of the key.
      const kept = createHash('sha1').update('only-the-schema-says-so').digest('hex');
      expect((await run.terraform.plan()).secrets).toEqual([kept]);
    });
  });
});

test('plain Terraform applies a plan that Muster saved', async () => {
  const { init, publish } = await worker('terraform', { mirrored: true });
  publish(OWN);
  const run = await init();
  await run.terraform.plan();
  expect((await run.byHand('apply', '-no-color', PLAN_FILE)).stdout).toContain('1 added');
});

test('a provider that is altered is refused, both between runs and within one', async () => {
  const { init, publish } = await worker('terraform', { mirrored: true });
  const program = publish(OWN);
  const [planned, unplanned] = [await init(), await init()];
  await planned.terraform.plan();

  rmSync(starts);
  appendFileSync(program, '# altered\n');
  await expect(init(planned.lock())).rejects.toMatchObject(REFUSAL);
  await expect(planned.terraform.apply(() => {})).rejects.toMatchObject(REFUSAL);
  await expect(unplanned.terraform.plan()).rejects.toMatchObject(REFUSAL);
  expect(existsSync(starts)).toBe(false);
});

test('a module that a variable chooses is chosen anew for each deployment', async () => {
  const { init } = await worker('opentofu');
  const files = {
    'main.tf': 'variable "big" { type = bool }\nmodule "app" { source = var.big ? "./big" : "./small" }',
    'versions.tf.json': '{}',
    'big/main.tf': 'resource "terraform_data" "big" {}',
    'small/main.tf': 'resource "terraform_data" "small" {}',
  };
  for (const [big, name] of [
    [true, 'big'],
    [false, 'small'],
  ]) {
    const { terraform } = await init(undefined, { ...files, 'terraform.tfvars.json': JSON.stringify({ big }) });
    expect((await terraform.plan()).changes).toMatchObject([{ address: `module.app.terraform_data.${name}` }]);
  }
});
