import { createHash } from 'node:crypto';
import { readdir, readFile, readlink, realpath } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { parseJson } from '../../lib/json.ts';
import { readIfThere, writeFiles } from '../folder.ts';
import type { TerraformContext } from './command.ts';
import { linkPackage, lockedIn, PROVIDERS_FOLDER, packageOf, stampOf } from './provider-cache.ts';
import { LOCK_FILE, STATE_FILE } from './state-file.ts';

// What `init` left in a folder is kept under a digest of all that it read, so that the next folder with the same code
// needs no `init`, whichever deployment it belongs to. It is a few small files and links, and holds no value of a team's.

const CODE = /\.(tf|tofu)(\.json)?$|\.(tf|tofu)test\.(hcl|json)$/;
const MODULES_FOLDER = '.terraform/modules';
const MODULES_FILE = `${MODULES_FOLDER}/modules.json`;
const BACKEND_FILE = '.terraform/terraform.tfstate';

const plainLocalBackend = z.object({
  backend: z.object({ type: z.literal('local'), config: z.record(z.string(), z.null()) }).optional(),
});

interface KeptInit {
  files: Record<string, string | undefined>;
  packages: { place: string; target: string; stamp: string }[];
}

const kept = new LRUCache<string, KeptInit>({ max: 2000 });

/** What `init` reads: the lock file, and a digest of the rest. */
export interface InitInputs {
  digest: string;
  lock?: string;
}

const keyOf = ({ digest, lock = '' }: InitInputs) => createHash('sha256').update(`${digest}${lock}`).digest('base64');

/**
 * Variables are left out, since they differ in most runs. If one chooses a module, Terraform notices the change itself
 * and asks for `init`.
 */
export async function inputsOfInit(context: TerraformContext, own: Record<string, string>): Promise<InitInputs> {
  const { engine, folder, workdir = '' } = context;
  const root = await realpath(folder);
  const tree = join(root, relative(workdir, '.'));
  const env = Object.entries({ ...(await context.env()), ...own });
  const settings = env.filter(([name]) => /^TF_(?!VAR_)/.test(name));
  const mirror = engine.mirror && [engine.mirror, await stampOf(engine.mirror)];
  const hash = createHash('sha256');
  hash.update(JSON.stringify([engine.binary, engine.version, engine.providerCache.folder, mirror, workdir, settings]));

  for await (const file of filesIn(tree)) {
    const isState = basename(file) === STATE_FILE && file !== join(root, BACKEND_FILE);
    if (!isState && !CODE.test(file)) continue;
    const text = await readFile(file, 'utf8').catch(() => '');
    // `init` also installs the providers that only the state still needs.
    const read = isState ? [...new Set(text.match(/provider\[\\"[^"]+/g))].sort() : [relative(tree, file), text];
    if (read.length > 0) hash.update(JSON.stringify(read));
  }
  return { digest: hash.digest('base64'), lock: await readIfThere(join(folder, LOCK_FILE)) };
}

async function* filesIn(folder: string): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) yield path;
    else if (entry.name !== '.git' && !path.endsWith(PROVIDERS_FOLDER)) yield* filesIn(path);
  }
}

/** Makes a folder as an earlier `init` with the same inputs left one. Returns whether it could. */
export async function restoreInit({ engine, folder }: TerraformContext, inputs: InitInputs): Promise<boolean> {
  const { files, packages = [] } = kept.get(keyOf(inputs)) ?? {};
  if (!files || (await stampOf(join(folder, PROVIDERS_FOLDER)))) return false;
  for (const { target, stamp } of packages) if ((await stampOf(target)) !== stamp) return false;
  for (const { place, target } of packages) {
    await linkPackage(folder, place, target);
    await engine.providerCache.noteUse(target);
  }
  await writeFiles(folder, files);
  return true;
}

/** Keeps what `init` has just made, for the inputs that it had and for those that it has left. */
export async function keepInit(context: TerraformContext, own: Record<string, string>, before: InitInputs) {
  const { engine, folder } = context;
  const read = (path: string) => readIfThere(join(folder, path));
  const backend = await read(BACKEND_FILE);
  // A backend's arguments may be secret, and its workspaces and state can change without Muster.
  if (backend && !plainLocalBackend.safeParse(parseJson(backend)).success) return;

  const after = await inputsOfInit(context, own);
  const locked = lockedIn(after.lock);
  const packages: KeptInit['packages'] = [];
  for (const provider of locked) {
    const place = await packageOf(folder, provider);
    const target = place && (await readlink(join(folder, PROVIDERS_FOLDER, place)).catch(() => undefined));
    if (!place || !target) return;
    packages.push({ place, target, stamp: await stampOf(target) });
  }
  // Fetched modules are stored with a revision, and so is their list.
  const hasFetched = (await readdir(join(folder, MODULES_FOLDER)).catch(() => [])).length > 1;
  const modules = hasFetched ? undefined : await read(MODULES_FILE);
  const init = { packages, files: { [LOCK_FILE]: after.lock, [BACKEND_FILE]: backend, [MODULES_FILE]: modules } };
  kept.set(keyOf(after), init);

  // Only a registry knows what the newest version of a module or of an unlocked provider is next time.
  const given = lockedIn(before.lock).map(({ address }) => address);
  const isRepeatable = engine.mirror || locked.every(({ address }) => given.includes(address));
  if (isRepeatable && after.digest === before.digest) kept.set(keyOf(before), init);
}
