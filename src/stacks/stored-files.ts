import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Content, type ContentStore, MOST_INLINE_BYTES } from '../store/content/content.ts';
import type { Revision, StoredFiles } from './revision.ts';
import { MOST_PLAN_BYTES } from './sources/limits.ts';
import { storeTree, unpackTree } from './sources/tree.ts';

const FETCHED_MODULES = '.terraform/modules';
/** The rest of `.terraform` is kept, since configurations use it for what their plans make. */
const MADE_BY_INIT = /(^|\/)(\.git|\.terraform\/(providers|modules|environment|plugin_path|terraform\.tfstate))$/;

/** Unpacks stored files into `tree`, and returns the folder within it where Terraform is to run. */
export async function unpackFiles(contents: ContentStore, tree: string, of: StoredFiles): Promise<string> {
  const root = join(tree, of.workdir ?? '');
  if (of.archive) await unpackTree(contents, tree, of.archive);
  if (of.fetched) await unpackTree(contents, join(root, FETCHED_MODULES), of.fetched);
  return root;
}

/** Returns the files of a revision that was planned in `root`, with the remote modules that `init` fetched there. */
export async function filesAfterInit(contents: ContentStore, root: string, of: Revision): Promise<StoredFiles> {
  const modules = join(root, FETCHED_MODULES);
  // With no remote modules, the folder holds only modules.json.
  const isFetched = !of.fetched && (await readdir(modules).catch(() => [])).length > 1;
  return {
    archive: await inChunksIfLarge(contents, of.archive),
    fetched: isFetched
      ? await storeTree(contents, modules, 'What terraform init fetched')
      : await inChunksIfLarge(contents, of.fetched),
  };
}

/** Formats 1 to 3 kept a folder of any size within its record. */
export async function inChunksIfLarge<T extends Content | undefined>(contents: ContentStore, stored: T) {
  if (typeof stored !== 'string' || stored.length <= 2 * MOST_INLINE_BYTES) return stored;
  return contents.write(Readable.from(contents.read(stored)).pipe(createGunzip()));
}

/**
 * Stores a folder that holds a plan, without what `init` makes again. Modules are kept, since their source may have
 * changed. They are stored apart, as a revision's are, so that the plan shares the revision's chunks.
 */
export async function storePlanFolder(contents: ContentStore, tree: string, workdir?: string): Promise<StoredFiles> {
  const [title, options] = ["The plan's folder", { follow: true, mostBytes: MOST_PLAN_BYTES }];
  const modules = join(tree, workdir ?? '', FETCHED_MODULES);
  return {
    workdir,
    archive: await storeTree(contents, tree, title, { ...options, keepsModes: true, skip: MADE_BY_INIT }),
    fetched: existsSync(modules) ? await storeTree(contents, modules, title, options) : undefined,
  };
}
