import { mkdir, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Config } from '../config/config.ts';
import { randomId } from '../lib/words.ts';
import { type WorkFolder, workerFolder } from './work-folder.ts';

const UNUSED_PROVIDER_MS = 14 * 86_400_000;

const keptRoot = (config: Config) => workerFolder(config, 'kept', config.redis.prefix);

/** Another worker on the same disk may get there first. */
function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
}

/**
 * Removes an ended run's folder, or moves it to where `retention.workFolders` applies. A folder that may hold a state
 * that is not in Redis stays in place, and no retention limit applies to it.
 */
export async function disposeWorkFolder(config: Config, folder: WorkFolder): Promise<void> {
  folder.unlinkStablePath();
  if (!config.retention.workFolders) return folder.removeIfSaved();
  if (await folder.isUnsaved()) return;
  const { writer, fence } = folder.owner;
  await mkdir(keptRoot(config), { recursive: true, mode: 0o700 });
  await utimes(folder.path, new Date(), new Date()).catch(unlessGone);
  await rename(folder.path, join(keptRoot(config), `${writer.replace(/[^\w-]+/g, '-')}-${fence}`)).catch(unlessGone);
}

/** Removes the kept work folders, cached providers and cached commits whose time is up. */
export async function pruneWorkerFolders(config: Config, now: number): Promise<void> {
  const { workFolders = 0, gitCache } = config.retention;
  await removeOlder(keptRoot(config), now - workFolders);
  await removeOlder(workerFolder(config, 'providers'), now - UNUSED_PROVIDER_MS);
  if (!gitCache) return;
  for (const remote of await pathsIn(workerFolder(config, 'git'))) await removeOlder(remote, now - gitCache);
}

const pathsIn = async (folder: string): Promise<string[]> =>
  ((await readdir(folder).catch(unlessGone)) ?? []).map((name) => join(folder, name));

async function removeOlder(folder: string, than: number): Promise<void> {
  for (const path of await pathsIn(folder)) {
    if (((await stat(path).catch(unlessGone))?.mtimeMs ?? Infinity) >= than) continue;
    // Rename before deleting, so that no run finds a half-deleted commit.
    const doomed = basename(path).startsWith('.') ? path : join(dirname(path), `.old-${randomId(8)}`);
    await rename(path, doomed).catch(unlessGone);
    await rm(doomed, { recursive: true, force: true, maxRetries: 3 });
  }
}
