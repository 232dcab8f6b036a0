import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { addCloud, stopAll, wrapEngine } from '../safety/support.ts';
import { eventually } from '../support/installation.ts';
import { killWithChildren } from '../support/processes.ts';
import { askBucket, createBucket, withStateInBucket } from '../support/state-bucket.ts';
import { faultInstallation } from './installation.ts';

const site = faultInstallation({
  lease: '4s',
  configure: (settings) => Object.assign(settings, { retention: { workFolders: '1s' } }),
});

const ENCRYPTION = `
key_provider "pbkdf2" "team" { passphrase = "a passphrase of the team's own" }
method "aes_gcm" "team" { keys = key_provider.pbkdf2.team }
state { method = method.aes_gcm.team }`;
const ENCRYPTED_ROOT = `
terraform {
  encryption {${ENCRYPTION}
  }
}
provider "aws" { region = "us-east-1" }
resource "terraform_data" "made" {
  provisioner "local-exec" { command = "touch MARK" }
}`;

/** A worker whose engine runs `apply` and then these shell lines. */
const workerWith = (lines, disk) =>
  site.worker({
    disk,
    terraform: {
      binary: wrapEngine(site, 'terraform', `if [ "$1" = apply ]; then terraform "$@"; ${lines}; exit; fi`),
    },
  });

test('an encrypted OpenTofu state is refused before any change, unless a backend keeps it', async () => {
  const mark = join(site.dir, 'made');
  writeInto(site.dir, {
    'stacks/sealed/stack.yaml': 'nodes: { root: { terraform: ./root } }',
    'stacks/sealed/root/main.tf': ENCRYPTED_ROOT.replace('MARK', mark),
  });
  site.edit(({ brokers }) => {
    brokers.bucket = withStateInBucket(structuredClone(brokers.aws), site.info.awsEndpoint);
  });
  addCloud(site, 'keyed', '', { broker: { env: { TF_ENCRYPTION: ENCRYPTION } } });
  await site.worker({ terraform: { engine: 'opentofu' } });
  const { text } = await site.expectSaid('deploy sealed stack=sealed broker=aws', 'refused');
  expect(text).toContain('the encryption block of its root');
  expect(existsSync(mark)).toBe(false);
  expect((await site.expectSaid('create keyed broker=keyed', 'refused')).text).toContain("the broker's TF_ENCRYPTION");

  await createBucket(site.info);
  await site.expectSaid('deploy sealed stack=sealed broker=bucket', 'succeeded');
  await site.expectSaid('recover sealed', 'succeeded');
  expect((await site.say('status sealed')).data.resources).toMatchObject([{ address: 'terraform_data.made' }]);
  const [key] = (await askBucket(site.info, '?prefix=muster/sealed-')).match(/(?<=<Key>)[^<]+/);
  expect(JSON.parse(await askBucket(site.info, `/${key}`))).toHaveProperty('encrypted_data');
});

test.each([
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
])('when %s can write no whole file, the state that it prints is stored', async (engine, name) => {
  // The limit is 2 kB: more than a machine's file in the local cloud, and less than this state.
  const binary = wrapEngine(site, name, '[ "$1" = apply ] && ulimit -f 4');
  await site.worker({ terraform: { engine, binary } });
  const { text } = await site.expectSaid(`create ${name} count=3`, 'failed');
  expect(text).toContain('It could not save its state');
  await site.expectInStep(
    name,
    [1, 2, 3].map((n) => `${name}-${n}`),
  );
  expect(site.workFolders()).toEqual([]);
  expect((await site.expectSaid(`recover ${name}`, 'succeeded')).text).toContain('Nothing had to be imported');
});

test('a disk that fills during an apply loses nothing, and the next run names the cause', async (context) => {
  const disk = join(site.dir, 'disk-small');
  mkdirSync(disk);
  const { failed } = await execa('mount', ['-t', 'tmpfs', '-o', 'size=4m', 'tmpfs', disk], { reject: false });
  context.skip(failed, 'mounting a small disk needs root');
  context.onTestFinished(() => execa('umount', ['--lazy', disk]));
  const fill = () => expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(5e6))).toThrow('ENOSPC');
  await site.worker({ disk: 'small', terraform: { engine: 'opentofu' } });
  const hold = site.hold('full-1');
  const run = await site.begin('create full count=3');
  await hold.reached();
  fill();
  hold.release();
  expect((await site.outcome(run)).text).toContain('It could not save its state');
  await site.expectInStep('full', ['full-1', 'full-2', 'full-3']);

  await eventually(() => expect(site.workFolders('small')).toEqual([]));
  fill();
  expect((await site.expectSaid('recover full', 'failed')).text).toContain(
    `The disk of the worker on ${hostname()} is full`,
  );
  rmSync(join(disk, 'filler'));
  await site.expectSaid('recover full', 'succeeded');
});

test('a state that is cut short outlives restarts, retention and recover, and is stored once it is repaired', async () => {
  const whole = join(site.dir, 'whole.tfstate');
  const first = await workerWith(`cp terraform.tfstate ${whole}; head -c 300 ${whole} >errored.tfstate`, 'cut');
  const { run, text } = await site.expectSaid('create cut', 'failed');
  const file = join(site.workRoot('cut'), site.workFolders('cut')[0], 'module', 'errored.tfstate');
  expect(text).toContain(`Its state is not stored: ${file} on ${hostname()} is cut short`);

  await stopAll(first);
  await site.worker({ disk: 'cut' });
  expect((await site.expectSaid('recover cut', 'succeeded')).text).toContain(`state of run ${run} was not used`);
  expect(readFileSync(file, 'utf8')).toHaveLength(300);

  writeFileSync(file, readFileSync(whole, 'utf8').replace('"serial": ', '"serial": 10'));
  await eventually(() => expect(site.workFolders('cut')).toEqual([]));
  expect((await site.cli(['state', 'list', 'cut'])).stdout).toContain('aside');
  expect((await site.say(`status ${run}`)).text).not.toContain('not stored');
});

test('the folder of an empty state stays until recover has rebuilt that state', async () => {
  await workerWith(': >terraform.tfstate', 'empty');
  const { text } = await site.expectSaid('create empty', 'failed');
  expect(text).toMatch(/terraform\.tfstate on \S+ is empty.*recover empty/s);
  expect(site.workFolders('empty')).toHaveLength(1);

  await site.expectSaid('recover empty', 'succeeded');
  await site.expectInStep('empty', ['empty-1']);
  await eventually(() => expect(site.workFolders('empty')).toEqual([]));
});

test("the card of a lost worker's run names its folder until a worker has stored the state from there", async () => {
  const doomed = await site.worker({ disk: 'lost' });
  const { run, release } = await site.halfCreate('lost');
  await killWithChildren(doomed);
  release();
  const folder = join(site.workRoot('lost'), site.workFolders('lost')[0]);
  await site.untilCard(run, `Its newest state may be only in ${folder} on ${hostname()}`);

  await site.worker({ disk: 'lost' });
  await eventually(async () => expect((await site.card(run)).text).not.toContain('may be only in'));
});

test('a state that its backend would not take is kept in Redis, and recover sends it there', async () => {
  await createBucket(site.info);
  addCloud(site, 'flaky', '', { broker: withStateInBucket({}, site.info.awsEndpoint) });
  await site.worker();
  const hold = site.hold('late-1');
  const run = await site.begin('create late broker=flaky');
  await hold.reached();
  for (const key of (await askBucket(site.info, '')).match(/(?<=<Key>)[^<]+/g) ?? [])
    await askBucket(site.info, `/${key}`, { method: 'DELETE' });
  await askBucket(site.info, '', { method: 'DELETE' });
  hold.release();
  expect((await site.outcome(run)).text).toMatch(/recover late.*The backend did not take the state/s);
  await site.expectInStep('late', ['late-1']);

  await site.expectSaid('recover late', 'failed');
  await createBucket(site.info);
  expect((await site.expectSaid('recover late', 'succeeded')).text).toContain('late-1');
  expect((await site.cli(['state', 'pull', 'late'])).stdout).toContain('late-1');
  expect(await site.inState('late')).toEqual([]);
});
