import { mkdir, realpath, rm, symlink } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { poll } from '../lib/poll.ts';
import { Lease } from '../store/lease.ts';
import type { Job } from './job.ts';

/**
 * Makes a folder of the job's appear under the deployment's stable path, and returns the variables that tell Terraform
 * so. `path.cwd`, `abspath()` and `pathexpand()` take PWD and HOME as they are, without resolving links.
 */
export async function enterStablePath(job: Job, folder: string): Promise<{ PWD: string; HOME: string }> {
  const { path, view, stablePath } = job.folder;
  const [tree = '', ...workdir] = relative(await realpath(path), await realpath(folder)).split(sep);
  await mkdir(view, { recursive: true, mode: 0o700 });
  for (const [name, target] of Object.entries({ tree, home: 'home' })) {
    await rm(join(view, name), { force: true });
    await symlink(join('..', target), join(view, name));
  }
  await poll(() => takeStablePath(job), job.interrupt.signal);
  return { PWD: join(stablePath, 'tree', ...workdir), HOME: join(stablePath, 'home') };
}

/** A holder's Terraform may run for as long as its lease lasts, and no longer. */
async function takeStablePath(job: Job): Promise<true | undefined> {
  const { store } = job.services;
  if (job.folder.linkStablePath()) return true;
  const { target, owner } = await job.folder.stablePathHolder();
  const fence = owner && (await job.retryWhileDown(() => store.transact((tx) => Lease.holder(store, owner.lane, tx))));
  if (owner && fence === owner.fence) return undefined;
  // A worker that was frozen must not take the path from its successor.
  job.windDownIfDue();
  job.interrupt.signal.throwIfAborted();
  return job.folder.linkStablePath(target) || undefined;
}
