import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { chmod, copyFile, lstat, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { MadeFile } from '../deployments/made-files.ts';
import type { BegunJob, Job } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { contentsFor } from '../jobs/vendor.ts';
import { messageOf } from '../lib/user-error.ts';
import { walkSorted } from '../stacks/sources/paths.ts';
import { storeTree, unpackTree } from '../stacks/sources/tree.ts';

const MOST_MB = 100;
const MOST_BYTES = MOST_MB * 1024 * 1024;
const MOST_FILES = 5000;
const TERRAFORMS_OWN =
  /(^|\/)(\.git|\.terraform\/(providers|environment|plugin_path|modules\/modules\.json)|\.terraform\.(d|lock\.hcl|tfstate\.lock\.info)|(terraform|errored|pushed)\.tfstate[^/]*|muster\.tfplan|crash\.log)$/;
/** A home folder is mostly caches. Code that a script wrote would change every later plan, with no trace in git. */
const KEPT_ONLY_IF_IN_STATE = /^home\/|\.(tf|tofu|tfvars)(\.json)?$/;

/** The files of a work folder's `tree` and `home`, by their paths in the work folder. */
type Snapshot = Map<string, MadeFile & { size: number }>;

const isBesideModules = (path: string): boolean => path.includes('/.terraform/');

async function digestOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('hex');
}

async function snapshotFiles({ folder }: Job): Promise<Snapshot> {
  const files: Snapshot = new Map();
  for (const top of ['tree', 'home']) {
    for await (const [path, entry] of walkSorted(folder.path, TERRAFORMS_OWN, false, top)) {
      if (!entry.isFile()) continue;
      const { mode, size } = await lstat(join(folder.path, path));
      files.set(path, { path, digest: await digestOf(join(folder.path, path)), mode: mode & 0o777, size });
    }
  }
  return files;
}

/**
 * Call this before an apply. The function returned stores the files that the apply wrote, with those of earlier applies
 * that are still there. A failure only adds a note, since Terraform writes a missing `local_file` again.
 */
export async function watchMadeFiles(job: BegunJob): Promise<(state?: string) => Promise<void>> {
  const before = snapshotFiles(job);
  await before.catch(() => {});
  return (state = '') =>
    before
      .then((files) => storeMadeFiles(job, files, state))
      .catch((error: unknown) =>
        addNotes(job, [`The files that the apply wrote are not kept for later runs. ${messageOf(error)}`]),
      );
}

async function storeMadeFiles(job: BegunJob, before: Snapshot, state: string): Promise<void> {
  const { folder, run } = job;
  // The tree is deleted when its state has to wait on disk for Redis.
  if (!existsSync(folder.tree)) return;
  const { madeFiles } = job.services.deployments;
  const earlier = (await job.retryWhileDown(() => madeFiles.get(run.deploymentId)))?.files ?? [];
  const earlierByPath = new Map(earlier.map((file) => [file.path, file]));
  const isInState = ({ path }: MadeFile) => state.includes(path.startsWith('home/') ? path : basename(path));

  let made = [...(await snapshotFiles(job)).values()].flatMap((file) => {
    const [was, kept] = [before.get(file.path), earlierByPath.get(file.path)];
    if (kept && kept.digest === was?.digest)
      return [{ ...file, ...(kept.digest === file.digest && kept), replaces: kept.replaces }];
    const isMade = file.digest !== was?.digest && (!KEPT_ONLY_IF_IN_STATE.test(file.path) || isInState(file));
    return isMade ? [{ ...file, replaces: was?.digest }] : [];
  });
  if (made.length > MOST_FILES || made.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
    made = made.filter(isInState);
    const limits = `${MOST_MB} MB or ${MOST_FILES.toLocaleString('en')} files`;
    await addNotes(job, [`The apply wrote over ${limits}. Later runs get only the files that the state names.`]);
  }
  const files = made.map(({ path, digest, mode, replaces }) => ({ path, digest, mode, ...(replaces && { replaces }) }));
  if (isDeepStrictEqual(files, earlier)) return;

  const byDigest = await mkdtemp(join(folder.path, 'made-'));
  for (const { path, digest } of new Map(made.map((file) => [file.digest, file])).values())
    await copyFile(join(folder.path, path), join(byDigest, digest));
  const archive = await storeTree(contentsFor(job), byDigest, 'What it wrote', { mostBytes: MOST_BYTES });
  await job.commit((tx) => madeFiles.put(tx, run.deploymentId, { archive, files }));
}

/**
 * Puts back the files that the deployment's applies wrote, around `init`: it reads those that are Terraform code, and
 * replaces the folders of the modules that it fetches.
 */
export async function withMadeFiles(job: Job, tree: string, init: () => Promise<void>): Promise<void> {
  await restore(job, tree, (path) => !isBesideModules(path));
  await init();
  await restore(job, tree, isBesideModules);
}

/** A saved plan brings the tree's files with it, but not those of the home folder. */
export const restoreHomeFiles = (job: Job): Promise<void> =>
  restore(job, job.folder.tree, (path) => path.startsWith('home/'));

async function restore(job: Job, tree: string, isWanted: (path: string) => boolean): Promise<void> {
  const made = await job.retryWhileDown(() => job.services.deployments.madeFiles.get(job.run.deploymentId));
  const files = made?.files.filter(({ path }) => isWanted(path)) ?? [];
  if (!made || files.length === 0) return;
  const byDigest = await mkdtemp(join(job.folder.path, 'made-'));
  await unpackTree(contentsFor(job), byDigest, made.archive);

  for (const { path, digest, mode, replaces } of files) {
    const file = path.startsWith('tree/') ? join(tree, path.slice('tree/'.length)) : join(job.folder.path, path);
    const found = await digestOf(file).catch((error: NodeJS.ErrnoException) => error.code);
    // If the source has something new in this place, that is what the team wants now. A revision's fetched modules are
    // no guide, since they were stored with the files of earlier applies in them.
    if (found !== 'ENOENT' && found !== replaces && !isBesideModules(path)) continue;
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await rm(file, { force: true });
    await copyFile(join(byDigest, digest), file);
    await chmod(file, mode);
  }
  await rm(byDigest, { recursive: true });
}
