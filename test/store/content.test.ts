import { randomBytes } from 'node:crypto';
import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MOST_TREE_BYTES } from '../../src/stacks/sources/limits.ts';
import { packTree, storeTree, unpackTree } from '../../src/stacks/sources/tree.ts';
import { filesAfterInit, storePlanFolder, unpackFiles } from '../../src/stacks/stored-files.ts';
import { writeBackup } from '../../src/store/backup/backup.ts';
import { restoreBackup } from '../../src/store/backup/restore.ts';
import { snapshot } from '../../src/store/backup/snapshot.ts';
import { Chunks } from '../../src/store/content/chunks.ts';
import { ContentRecords, ContentStore, content } from '../../src/store/content/content.ts';
import { keepMarkerCurrent } from '../../src/store/format-marker.ts';
import { rekey } from '../../src/store/rekey.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { bareRedis, contentsOf, newKey } from './backup/redis.ts';

const MB = 2 ** 20;
let [redis] = [];
beforeAll(async () => {
  redis = await bareRedis();
});
afterAll(() => redis?.stop());

/** An installation in which the run `r-1` is running, until it is taken out of `running`. */
async function site(options) {
  const { store } = await redis.site(options);
  const interrupt = new AbortController();
  const user = { runId: 'r-1', closing: new AbortController().signal, interrupt: interrupt.signal };
  const contents = new ContentStore(store, user);
  const records = new ContentRecords(store, 'file', content, (value) => [value]);
  const [chunks, running] = [new Chunks(store), new Set(['r-1'])];
  return {
    ...{ store, contents, chunks, records, running, interrupt },
    write: (bytes) => contents.write(Readable.from([bytes])),
    holds: async (stored, bytes) => bytes.equals(await buffer(new ContentStore(store).read(stored))),
    keep: (id, stored) => store.transact((tx) => records.put(tx, id, stored)),
    drop: (id) => store.transact((tx) => records.delete(tx, id)),
    sweep: () => chunks.removeUnused(async (id) => running.has(id)),
    stored: async () => Object.entries(await contentsOf(store)).filter(([place]) => place.startsWith('chunk:')),
  };
}
const sizeOf = (stored) => stored.reduce((sum, [, value]) => sum + value.length, 0) * 0.75;

function folderWith(files) {
  const folder = join(redis.dir, randomBytes(4).toString('hex'));
  writeInto(folder, files);
  return folder;
}

test('content is stored once, encrypted, and under names that differ in another installation', async () => {
  const [here, there] = [await site(), await site()];
  const bytes = randomBytes(3 * MB);
  const stored = await here.write(bytes);
  const first = await here.stored();
  expect(first.length).toBeGreaterThan(5);
  expect(await here.holds(stored, bytes)).toBe(true);
  for (const [, value] of first) {
    const body = Buffer.from(value.split('.')[2], 'base64');
    expect(bytes.includes(body.subarray(-64, -32))).toBe(false);
  }

  const inPieces = Array.from({ length: 3000 }, (_, at) => bytes.subarray(at * 1049, (at + 1) * 1049));
  expect(await here.contents.write(Readable.from(inPieces))).toEqual(stored);
  expect(Object.fromEntries(await here.stored())).toEqual(Object.fromEntries(first));
  expect((await there.write(bytes)).chunks.filter((digest) => stored.chunks.includes(digest))).toEqual([]);
});

test('a chunk that was swapped or lost is named as the cause', async () => {
  const { store, chunks, contents } = await site();
  const stored = await storeTree(contents, folderWith({ data: randomBytes(2 * MB) }), 'It');
  const [third, fourth] = stored.chunks.slice(2).map((digest) => chunks.key(digest));
  await store.redis.call('SET', third, await store.redis.text('GET', fourth));
  await expect(unpackTree(contents, folderWith({}), stored)).rejects.toThrow('is damaged or was altered');
  await store.redis.call('DEL', third);
  await expect(unpackTree(contents, folderWith({}), stored)).rejects.toThrow('no longer in Redis');
});

test('chunks stay while a record or a running run holds them, and no longer', async () => {
  const { write, holds, keep, drop, sweep, stored, running, contents, store } = await site();
  const one = randomBytes(2 * MB);
  const two = Buffer.concat([one, randomBytes(MB)]);
  const [first, second] = [await write(one), await write(two)];
  await sweep();
  expect(await holds(second, two)).toBe(true);

  await keep('a', first);
  await keep('b', second);
  running.clear();
  await sweep();
  expect([await holds(first, one), await holds(second, two)]).toEqual([true, true]);

  await keep('b', 'small');
  await sweep();
  expect(await stored()).toHaveLength(first.chunks.length);

  running.add('r-1');
  const reading = contents.read(first);
  const { value: start } = await reading.next();
  await drop('a');
  await sweep();
  expect(Buffer.concat([start, await buffer(reading)]).equals(one)).toBe(true);

  running.clear();
  await sweep();
  expect(Object.keys(await contentsOf(store)).sort()).toEqual(['chunks-edition', 'file:b', 'meta:chunk-secret']);
});

test('unused chunks that are taken up again during a sweep are not deleted', async () => {
  const { store, chunks, write, keep, holds } = await site();
  const bytes = randomBytes(MB);
  const stored = await write(bytes);
  await store.transact((tx) => chunks.release(tx, 'run:r-1'));
  await write(randomBytes(MB));
  await chunks.removeUnused(async () => {
    await keep('a', stored);
    return true;
  });
  expect(await holds(stored, bytes)).toBe(true);
});

test('a cancel stops a write, and what it had stored goes', async () => {
  const { contents, interrupt, running, sweep, stored } = await site();
  async function* cancelledHalfWay() {
    yield randomBytes(5 * MB);
    interrupt.abort();
    yield randomBytes(5 * MB);
  }
  await expect(contents.write(cancelledHalfWay())).rejects.toThrow('aborted');
  expect(await stored()).not.toEqual([]);
  running.clear();
  await sweep();
  expect(await stored()).toEqual([]);
});

test("a plan's folder shares the chunks of its revision's sources and fetched modules", async () => {
  const { contents, stored } = await site();
  const many = (under) =>
    Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`${under}/f${at}`, randomBytes(20_000)]));
  const archive = await storeTree(contents, folderWith(many('root/files')), 'It');
  // A plan is made in the unpacked revision, and its folder is stored with the modes that it has there.
  const tree = folderWith({});
  await unpackTree(contents, tree, archive);
  writeInto(tree, { ...many('root/.terraform/modules/far'), 'root/.terraform/modules/modules.json': '{}' });
  await filesAfterInit(contents, join(tree, 'root'), { archive });
  const before = sizeOf(await stored());

  const made = { 'a.tfplan': 'plan', 'files/f2x': 'by a data source', '.terraform/modules/far/built.zip': 'zip' };
  writeInto(join(tree, 'root'), { ...made, '.terraform/providers/p': 'x' });
  symlinkSync(folderWith({ 'main.tf': 'linked' }), join(tree, 'root/.terraform/modules/near'));
  for (const name of ['up', 'up-again']) symlinkSync('.', join(tree, 'root/.terraform/modules/far', name));
  const saved = await storePlanFolder(contents, tree, 'root');
  expect(sizeOf(await stored()) - before).toBeLessThan(before / 3);

  const root = await unpackFiles(contents, folderWith({}), saved);
  const read = (path) => readFileSync(join(root, path), 'utf8');
  expect([...Object.keys(made), '.terraform/modules/near/main.tf'].map(read)).toEqual([
    ...Object.values(made),
    'linked',
  ]);
  expect(read('files/f299')).toBe(readFileSync(join(tree, 'root/files/f299'), 'utf8'));
  expect(() => read('.terraform/providers/p')).toThrow('ENOENT');
});

test('a large folder within a record of format 3 is read, and moves to the chunks that a deploy would give it', async () => {
  const { contents } = await site();
  const data = randomBytes(MB);
  const [folder, copy] = [folderWith({ data }), folderWith({})];
  const archive = await packTree(folder);
  await unpackTree(contents, copy, archive);
  expect(readFileSync(join(copy, 'data')).equals(data)).toBe(true);
  const moved = await filesAfterInit(contents, copy, { archive, fetched: archive });
  const fresh = await storeTree(contents, folder, 'It');
  expect(moved).toEqual({ archive: fresh, fetched: fresh });
});

test('a folder past the limit is refused before any of it is stored', async () => {
  const { contents, stored } = await site();
  const folder = folderWith({ a: randomBytes(2 * MB), b: '' });
  truncateSync(join(folder, 'b'), MOST_TREE_BYTES);
  await expect(storeTree(contents, folder, 'The stack')).rejects.toThrow('The stack holds more than 500 MB. Leave out');
  expect(await stored()).toEqual([]);
});

test('content that would fill Redis is refused while there is room to clean up', async () => {
  const { store, write, running, sweep, stored } = await site();
  const used = Number(/used_memory:(\d+)/.exec(await store.redis.text('INFO', 'memory'))[1]);
  await store.redis.call('CONFIG', 'SET', 'maxmemory', used + 30 * MB);
  try {
    await expect(write(randomBytes(40 * MB))).rejects.toThrow(/Redis has no room.*Raise maxmemory/);
    running.clear();
    await sweep();
    expect(await stored()).toEqual([]);
  } finally {
    await store.redis.call('CONFIG', 'SET', 'maxmemory', 0);
  }
});

test('after a rekey, a backup and a restore, content is whole, still shared, and still removed', async () => {
  const [old, key, prefix] = [newKey(), newKey(), 'rotated'];
  const before = await site({ key: old, prefix });
  await keepMarkerCurrent(before.store);
  const bytes = randomBytes(2 * MB);
  const stored = await before.write(bytes);
  await before.keep('a', stored);
  await rekey((await site({ key, previous: old, prefix })).store);
  const rotated = await site({ key, prefix });
  expect(await rotated.holds(stored, bytes)).toBe(true);

  const file = join(redis.dir, 'rotated.backup');
  await writeBackup(rotated.store, file, Date.now);
  const restored = await site({ key: newKey(), previous: key });
  await restoreBackup(restored.store, file, Date.now, async () => {});
  restored.running.clear();
  await restored.sweep();
  expect(await restored.holds(await restored.records.get('a'), bytes)).toBe(true);
  expect(await restored.write(bytes)).toEqual(stored);
  await restored.drop('a');
  await restored.sweep();
  expect(await restored.stored()).toEqual([]);
});

test('a backup has every chunk of its records, though chunks come and go while it is taken', async () => {
  const { store, write, keep, sweep, running } = await site();
  running.clear();
  await keep('a', 'small');
  const seen = new Map();
  let turn = 0;
  for await (const { place, values } of snapshot(store)) {
    seen.set(place, values[0]);
    // First after the keys were listed, and then after the instant, but before that instant's chunks are read.
    if (place !== 'file:a' || turn++ >= 2) continue;
    await keep('a', await write(randomBytes(MB)));
    await sweep();
  }
  const { chunks } = store.decrypt(store.key('file:a'), seen.get('file:a'), content);
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.filter((digest) => !seen.get(`chunk:${digest}`))).toEqual([]);
});
