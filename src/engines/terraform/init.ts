import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { readIfThere, writeFiles } from '../folder.ts';
import { runCommand, type TerraformContext } from './command.ts';
import { inputsOfInit, keepInit, restoreInit } from './kept-init.ts';
import { isPlatform, lockedIn, packageOf } from './provider-cache.ts';
import { LOCK_FILE } from './state-file.ts';

export const readLock = (folder: string): Promise<string | undefined> => readIfThere(join(folder, LOCK_FILE));

/**
 * Initialises a folder, and says whether `terraform init` had to run for that. `env` is the environment for fetching
 * private modules.
 */
export async function initialise(context: TerraformContext, env: Record<string, string>): Promise<boolean> {
  const inputs = await inputsOfInit(context, env);
  if (await restoreInit(context, inputs)) {
    context.log(`Skipped ${context.engine.name} init, since nothing that it reads has changed.`);
    return false;
  }
  await runInit(context, env, inputs.digest);
  await keepInit(context, env, inputs);
  return true;
}

/** Runs `terraform init`, with the providers that this disk has already. `code` is a digest of what it reads. */
export async function runInit(context: TerraformContext, env: Record<string, string>, code = ''): Promise<void> {
  const { folder, engine } = context;
  const { mirror, providerCache } = engine;
  const given = await readLock(folder);
  // `-upgrade` would also fetch stored modules anew.
  const choices =
    given || mirror || existsSync(join(folder, '.terraform/modules')) ? '' : providerCache.lastChoices(code);
  const start = given || choices;
  if (start) await writeFiles(folder, { [LOCK_FILE]: await providerCache.lend(folder, start) });

  const flags = [...(mirror ? [`-plugin-dir=${mirror}`] : []), ...(choices ? ['-upgrade'] : [])];
  await runCommand(context, ['init', '-no-color', ...flags], { capture: true, env });
  if (mirror && !given) await lockOtherPlatforms(context, mirror);
  const lock = await readLock(folder);
  await providerCache.keep(folder, given, lock);
  if (!given) providerCache.noteChoices(code, lock);
}

/**
 * From a mirror, `init` locks only this platform's checksums. A new lock file gets those of the mirror's other
 * platforms too, so that any worker can use it. `providers lock` trusts whatever the mirror holds, so it is never run
 * on a lock file that a team wrote or a revision stored.
 */
async function lockOtherPlatforms(context: TerraformContext, mirror: string): Promise<void> {
  for (const locked of lockedIn(await readLock(context.folder))) {
    const { address, version } = locked;
    const own = basename((await packageOf(context.folder, locked)) ?? '');
    const others = (await platformsIn(join(mirror, address), version)).filter((platform) => platform !== own);
    if (others.length === 0) continue;
    const flags = [`-fs-mirror=${mirror}`, ...others.map((platform) => `-platform=${platform}`)];
    await runCommand(context, ['providers', 'lock', '-no-color', ...flags, address], { capture: true });
  }
}

/** A mirror holds `VERSION/PLATFORM/` or `terraform-provider-TYPE_VERSION_PLATFORM.zip` in a provider's folder. */
async function platformsIn(folder: string, version: string): Promise<string[]> {
  const list = (path: string) => readdir(path).catch((): string[] => []);
  const packed = (await list(folder)).map((name) => name.split(`_${version}_`)[1]?.match(/^(.+)\.zip$/)?.[1] ?? '');
  return [...new Set([...(await list(join(folder, version))), ...packed].filter(isPlatform))];
}
