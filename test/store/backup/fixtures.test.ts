import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { takeFirst } from '../../../src/bot/context.ts';
import { TerminalStore } from '../../../src/chat/terminal/store.ts';
import { shortDigest } from '../../../src/lib/digest.ts';
import { packagePath } from '../../../src/lib/package-root.ts';
import { unpackPlan } from '../../../src/runs/artifacts.ts';
import { fillIndexes } from '../../../src/runs/indexes/fill.ts';
import { waitingProposal } from '../../../src/runs/waiting-proposal.ts';
import { unpackFiles } from '../../../src/stacks/stored-files.ts';
import { readBackup } from '../../../src/store/backup/file.ts';
import { restoreBackup, writeEntry } from '../../../src/store/backup/restore.ts';
import { CHUNK, Chunks } from '../../../src/store/content/chunks.ts';
import { ContentStore } from '../../../src/store/content/content.ts';
import { keepMarkerCurrent, readMarker } from '../../../src/store/format-marker.ts';
import { FORMAT } from '../../../src/store/migrations.ts';
import { bareRedis, contentsOf } from './redis.ts';

let [redis] = [];
beforeAll(async () => {
  redis = await bareRedis();
});
afterAll(() => redis?.stop());

const newFolder = () => mkdtempSync(join(redis.dir, 'files-'));

const ways = {
  'restored from a backup': (store, path) => restoreBackup(store, path, Date.now, async () => {}),
  async 'found in Redis at an upgrade'(store, path, format) {
    const file = await open(path);
    await readBackup(store.cipher, file, (entries) =>
      store.transact((tx) => {
        for (const entry of entries) writeEntry(store, tx, entry);
      }),
    ).finally(() => file.close());
    expect((await store.transact((tx) => readMarker(store, tx))).format).toBe(format);
    await keepMarkerCurrent(store);
  },
};

/** Reads every record as the product does, and insists that nothing in it is dropped. */
async function expectWhole({ store, deployments, states, runs, artifacts, audit }) {
  const readers = {
    deployment: (id) => deployments.get(id),
    revision: (id) => deployments.revisions.get(id),
    'ssh-key': (id) => deployments.keys.get(id),
    descriptions: (id) => deployments.descriptions.get(id),
    'shared-values': (id) => deployments.shared.get(id),
    watch: (id) => deployments.scans.get(id),
    state: (id) => states.current.get(id),
    run: (id) => runs.get(id),
    plan: (id) => artifacts.plans.get(id),
    proposal: (id) => artifacts.proposals.get(id),
    diff: (id) => artifacts.diffs.get(id),
    log: (id) => artifacts.logs.get(id),
    audit: (id) => audit.read(id, 0, 100),
    'terminal-message': (id) => new TerminalStore(store).messages.get(id),
  };
  for (const [place, stored] of Object.entries(await contentsOf(store))) {
    if (!String(stored).startsWith('m1.') || place.startsWith(CHUNK)) continue;
    const written = [stored].flat().map((sealed) => JSON.parse(store.cipher.decrypt(place, sealed)).data);
    const [kind, id] = place.split(':');
    if (readers[kind]) expect([await readers[kind](id)].flat(), place).toMatchObject(written);
  }
  expect((await store.transact((tx) => readMarker(store, tx))).format).toBe(FORMAT);
}

describe.each(Object.keys(ways))('%s', (way) => {
  async function opened(format, name = `format-${format}`) {
    const folder = packagePath('test/fixtures', name);
    const services = await redis.site({ key: readFileSync(`${folder}/throw-away.key`, 'utf8') });
    await ways[way](services.store, `${folder}/store.backup`, format);
    await expectWhole(services);
    return services;
  }

  test('format 1 has its cluster, its waiting approval and its audit log', async () => {
    const { deployments, states, runs, artifacts, audit } = await opened(1);
    const [web] = await deployments.all();
    expect(web.machines.map(({ name }) => name)).toEqual(['web-1', 'web-2']);
    expect((await states.current.get(web.id)).content).toContain(web.machines[1].instanceId);
    expect((await deployments.keys.get(web.id)).privateKey).toContain('PRIVATE KEY');
    const [waiting] = await runs.unfinished();
    expect(waiting).toMatchObject({ command: 'scale web count=1', status: 'awaiting-approval' });
    expect(await artifacts.plans.get(waiting.id)).toBeDefined();
    expect((await audit.read('web', 0, 10)).map(({ event }) => event)).toEqual(['asked', 'succeeded', 'asked']);
  });

  test('format 2 has its stack', async () => {
    const { deployments, states } = await opened(2);
    const [shop] = await deployments.all();
    expect(shop).toMatchObject({ name: 'shop', machines: [{ name: 'shop-web-1' }], plays: { site: {} } });
    expect((await states.current.get(shop.id)).content).toContain('The shop');
  });

  test('format 3 has its runs, and its indexes', async () => {
    const { deployments, runs } = await opened(3);
    expect((await runs.unfinished()).map(({ command }) => command)).toEqual(['scale web count=1', 'create db count=1']);
    expect(await deployments.indexes.read('queued:runs')).toMatchObject([{ deployment: 'db' }]);
    expect((await deployments.onBroker('local')).found.map(({ name }) => name)).toEqual(['db', 'web']);
  });

  test('format 3 has its plans that were saved without checksums', async () => {
    const { runs, artifacts } = await opened(3, 'format-3-providers');
    const { id } = (await runs.unfinished()).find(({ command }) => command === 'scale web count=1');
    expect((await artifacts.plans.get(id)).folder.map(({ path }) => path)).toContain('muster.tfplan.without-checksums');
  });

  /** Unpacks a deployment's sources, after a sweep for unused chunks. */
  async function sourcesOf({ store, deployments }, name) {
    await new Chunks(store).removeUnused(async () => false);
    const revision = await deployments.revisions.get((await deployments.get(name)).id);
    return unpackFiles(new ContentStore(store), newFolder(), revision);
  }

  test("format 2 has its stack's sources", async () => {
    const tree = await sourcesOf(await opened(2), 'shop');
    expect(readdirSync(tree, { recursive: true })).toContainEqual(expect.stringMatching(/^sources.*\.tf$/));
  });

  test('format 4 has its module in chunks', async () => {
    const tree = await sourcesOf(await opened(4), 'big');
    const lines = Array.from({ length: 4000 }, (_, at) => `${at} ${'x'.repeat(200)}\n`);
    expect(readFileSync(join(tree, 'sources/stacks/big/app/data'), 'utf8')).toBe(lines.join(''));
  });

  test.each([1, 3, 4])('format %i has the very plan that waits for approval', async (format) => {
    const { store, runs, artifacts } = await opened(format);
    await new Chunks(store).removeUnused(async () => false);
    const [[run], tree] = [await runs.unfinished(), newFolder()];
    const saved = await artifacts.plans.get(run.id);
    await unpackPlan(new ContentStore(store), tree, saved);
    const planFile = readFileSync(join(tree, saved.revision.workdir ?? '', 'muster.tfplan'));
    expect(shortDigest(planFile)).toBe((await waitingProposal(artifacts, run)).savedPlan);
  });

  test('format 3, which has the other indexes, gains the history', async () => {
    const services = await opened(3);
    await fillIndexes(services);
    const listed = await takeFirst(services.runs.history.read({}), 100);
    const [waiting] = await services.runs.unfinished();
    expect(listed.map(({ id }) => id)).toContain(waiting.id);
  });

  test.each([
    [1, 'web', 1],
    [2, 'shop', 0],
  ])('format %i joins the indexes', async (format, name, waiting) => {
    const services = await opened(format);
    await fillIndexes(services);
    const { nameIndex, indexes } = services.deployments;
    expect(await nameIndex.isFilled()).toBe(true);
    expect((await services.deployments.onBroker('local')).found).toMatchObject([{ name }]);
    expect(await indexes.count('waiting')).toBe(waiting);
    expect(await takeFirst(services.runs.history.read({ by: ['dev'] }), 1)).toMatchObject([{ deployment: name }]);
  });
});
