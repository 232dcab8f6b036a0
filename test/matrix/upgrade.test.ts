// An installation is upgraded while plans wait. Its earlier release planned with no checksums in the lock file.
import { open } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packagePath } from '../../src/lib/package-root.ts';
import { readBackup } from '../../src/store/backup/file.ts';
import { writeEntry } from '../../src/store/backup/restore.ts';
import { approved } from '../features/lifecycle/stacks/support.ts';
import { aws } from '../sandbox/support.ts';
import { install } from '../support/installation.ts';

const FIXTURE = packagePath('test/fixtures/format-3-providers');

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  const encryption = { key: { file: `${FIXTURE}/throw-away.key` } };
  muster = await install({ roles: [], configure: (settings) => Object.assign(settings, { encryption }) });
  const { store } = muster.services;
  const file = await open(`${FIXTURE}/store.backup`);
  await readBackup(store.cipher, file, (entries) =>
    store.transact((tx) => {
      for (const entry of entries) writeEntry(store, tx, entry);
    }),
  ).finally(() => file.close());
  await muster.serve();
});
afterAll(() => muster?.stop());

const waiting = async (command) => (await muster.services.runs.unfinished()).find((run) => run.command === command);
const instanceStates = async () => (await aws(muster.info, 'DescribeInstances'))('name');

test('a waiting plan that uses no provider is applied as approved', async () => {
  const { id } = await waiting('destroy notes');
  await muster.expectSaid(`approve ${id}`, 'succeeded', { as: 'lead' });
  expect((await muster.services.deployments.all()).map(({ name }) => name)).toEqual(['web']);
});

test('a waiting plan that uses a provider is superseded, and its card says to ask again', async () => {
  const { deployments, states, runs } = muster.services;
  const { id, deploymentId } = await waiting('scale web count=1');
  const state = await states.current.get(deploymentId);

  const { text } = await muster.expectSaid(`approve ${id}`, 'superseded', { as: 'lead' });
  expect(text).toContain('made by an earlier release of Muster');
  expect(text).toContain('Ask again with: scale web count=1');
  expect((await runs.get(id)).applyBegun).toBe(false);
  expect(await states.current.get(deploymentId)).toEqual(state);
  expect(await deployments.get('web')).toMatchObject({ machines: [{ name: 'web-1' }, { name: 'web-2' }] });
});

// This sandbox's cloud is new, so it has none of the stored machines.
test('the stored revision is scaled, checked and destroyed with the lock file that it has', async () => {
  const { deployments } = muster.services;
  const { id } = await deployments.get('web');
  const { providerLock } = await deployments.revisions.get(id);
  expect(providerLock).toMatch(/hashicorp\/aws".*"h1:/s);

  const { run, text } = await muster.expectSaid('scale web count=1', 'awaiting-approval');
  expect(text).toContain('nothing that it has on aws-cloud-init can be found');
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  expect(await instanceStates()).toEqual(['running']);
  expect((await deployments.revisions.get(id)).providerLock).toBe(providerLock);

  await muster.expectSaid('drift check web', 'succeeded');
  expect((await deployments.get('web')).drift.findings).toEqual([]);

  await approved(muster, 'destroy web');
  expect(await instanceStates()).toEqual(['terminated']);
}, 600_000);
