import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { keysOf } from '../../src/store/rekey.ts';
import { approved, writeInto } from '../features/lifecycle/stacks/support.ts';
import { fileOn } from '../features/play/disks.ts';
import { onAll } from '../features/play/support.ts';
import { startGitServer } from '../support/git/index.ts';
import { eventually, install } from '../support/installation.ts';

const MB = 2 ** 20;
const DATA = randomBytes(8 * MB);
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

let [muster, git, repository, worker] = [];
beforeAll(async () => {
  git = await startGitServer();
  repository = git.repository('ops');
  const source = { repo: repository.url, version: 'v1', path: 'site.yml', auth: { ca: git.ca } };
  muster = await install({
    roles: ['bot'],
    configure(settings) {
      settings.worker = { lease: '5s' };
      settings.playbooks.heavy = { source, approval: true };
    },
  });
  worker = await muster.serve('worker');
});
afterAll(() => Promise.all([muster?.stop(), git?.close()]));

/** The module reads its data only during the apply, so the data must be on that worker's disk. */
const moduleOf = (generation) => `
resource "terraform_data" "kept" {
  triggers_replace = ${generation}
  provisioner "local-exec" { command = "sha256sum < \${path.module}/data > ${muster.dir}/applied-${generation}" }
}`;
const applied = (generation) => readFileSync(join(muster.dir, `applied-${generation}`), 'utf8').slice(0, 64);
const writeStack = (name, files) =>
  writeInto(join(muster.dir, 'stacks', name), { 'stack.yaml': 'nodes:\n  app: { terraform: ./app }\n', ...files });

/** All the records and chunks in Redis, counted in copies of the data. They are in base64. */
async function copies() {
  const { store } = muster.services;
  let length = 0;
  for await (const key of keysOf(store, 'string')) length += await store.redis.number('STRLEN', key);
  return (length * 0.75) / DATA.length;
}
const chunkCount = () => muster.services.store.redis.number('SCARD', muster.services.store.key('chunks'));
const expectAllGone = () =>
  eventually(async () => {
    expect(await chunkCount()).toBe(0);
    expect(await copies()).toBeLessThan(0.05);
  }, 30_000);

test('two deployments and a waiting plan share one copy of a module, which goes with the last of them', async () => {
  writeStack('big', { 'app/main.tf': moduleOf(1), 'app/data': DATA });
  await muster.expectSaid('deploy one stack=big', 'succeeded');
  await muster.expectSaid('deploy two stack=big', 'succeeded');
  expect(applied(1)).toBe(sha256(DATA));

  writeStack('big', { 'app/main.tf': moduleOf(2) });
  const { run } = await muster.expectSaid('deploy one', 'awaiting-approval');
  expect(await copies()).toBeGreaterThan(1);
  expect(await copies()).toBeLessThan(1.4);

  rmSync(join(muster.dir, 'stacks/big'), { recursive: true });
  await approved(muster, 'destroy two');
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(applied(2)).toBe(sha256(DATA));

  const out = join(muster.dir, 'exported');
  expect(await muster.cli(['export', 'one', '--out', out])).toMatchObject({ exitCode: 0 });
  expect(sha256(readFileSync(join(out, 'sources/stacks/big/app/data')))).toBe(sha256(DATA));
  await approved(muster, 'destroy one');
  await expectAllGone();
});

test('what a killed worker had stored is removed', async () => {
  writeStack('cut', { 'app/main.tf': moduleOf(3), 'app/data': randomBytes(80 * MB) });
  const { run } = await muster.say('deploy cut stack=cut', { wait: false });
  await eventually(async () => expect(await chunkCount()).toBeGreaterThan(0));
  worker.signal('SIGKILL');
  await worker.exit();
  expect(await copies()).toBeLessThan(10);

  await muster.say(`cancel ${run}`, { wait: false });
  worker = await muster.serve('worker');
  expect((await muster.outcome(run)).status).toBe('cancelled');
  await expectAllGone();
});

test.each([
  ['data', 251, 'stacks/huge holds more than 250 MB. Leave out of it'],
  ['long.tf', 51, 'stacks/huge/app has more than 50 MB of Terraform code. Move the data'],
])('a module whose %s has %i MB is refused with nothing stored', async (file, megabytes, words) => {
  writeStack('huge', { 'app/main.tf': moduleOf(5), 'app/data': '', 'app/long.tf': '' });
  truncateSync(join(muster.dir, 'stacks/huge/app', file), megabytes * MB);
  expect((await muster.expectSaid('deploy huge stack=huge', 'refused')).text).toContain(words);
  expect(await chunkCount()).toBe(0);
});

test("a waiting play and the deployment's pinned playbook share one copy", async () => {
  const data = DATA.toString('base64');
  const task = { raw: `echo {{ lookup('file', 'data') | hash('sha256') }} >> /srv/played` };
  repository.commit({ 'site.yml': stringify([onAll(task)]), data }, { tag: 'v1' });
  await muster.expectSaid('create web count=1', 'succeeded');
  await approved(muster, 'play web playbook=heavy');
  const { run } = await muster.expectSaid('play web playbook=heavy', 'awaiting-approval');
  expect(await copies()).toBeGreaterThan(1);
  expect(await copies()).toBeLessThan(1.4);

  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(fileOn(muster, 'web-1', '/srv/played')).toBe(`${sha256(data)}\n`.repeat(2));
  await approved(muster, 'destroy web');
  await expectAllGone();
});
