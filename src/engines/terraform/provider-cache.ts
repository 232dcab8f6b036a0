import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, rename, rm, stat, symlink, utimes } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { shortDigest } from '../../lib/digest.ts';
import { randomId } from '../../lib/words.ts';
import { readIfThere, writeFiles } from '../folder.ts';

export const PROVIDERS_FOLDER = '.terraform/providers';
const STAMP_FILE = 'stamp';

/** One provider's block in a lock file. */
interface Locked {
  text: string;
  address: string;
  version: string;
  /** The same for every block that accepts the same packages. */
  id: string;
}

export function lockedIn(lock = ''): Locked[] {
  return [...lock.matchAll(/^provider "([^"]+)" \{.*?\bversion *= "([^"]+)".*?^\}/gms)].map(
    ([text, address = '', version = '']) => {
      const checksums = text.match(/"(h1|zh):[^"]+"/g)?.sort() ?? [];
      return { text, address, version, id: shortDigest([address, version, process.arch, ...checksums].join(), 32) };
    },
  );
}

/** The names, sizes and times of all that is in a folder, which change when a package does. Empty if it is not there. */
export async function stampOf(path: string): Promise<string> {
  const facts = await stat(path).catch(() => undefined);
  if (!facts?.isDirectory()) return facts ? `${facts.size} ${facts.mtimeMs}` : '';
  const names = (await readdir(path).catch((): string[] => [])).sort();
  return shortDigest(JSON.stringify([names, await Promise.all(names.map((name) => stampOf(join(path, name))))]));
}

/** The folder or link that holds an installed provider, relative to `PROVIDERS_FOLDER`. It is named for the platform. */
export async function packageOf(root: string, { address, version }: Locked): Promise<string | undefined> {
  const names = await readdir(join(root, PROVIDERS_FOLDER, address, version)).catch((): string[] => []);
  const platform = names.find(isPlatform);
  return platform && join(address, version, platform);
}

export const isPlatform = (name: string): boolean => /^[a-z]+_[a-z\d]+$/.test(name);

export async function linkPackage(root: string, place: string, target: string): Promise<void> {
  await mkdir(dirname(join(root, PROVIDERS_FOLDER, place)), { recursive: true, mode: 0o700 });
  await symlink(target, join(root, PROVIDERS_FOLDER, place));
}

/**
 * The providers that `init` has downloaded or unpacked on this disk. Terraform still checks each against the lock file.
 * Unlike TF_PLUGIN_CACHE_DIR, it serves a folder with no lock file, and nothing writes over a provider that is running:
 * a package moves in whole, and is lent only to a lock file with the very checksums that it was installed under.
 */
export class ProviderCache {
  /** What `init` made of a block that lacked this platform's checksum, by that block's id. */
  readonly #completed = new LRUCache<string, Locked>({ max: 500 });
  /** The lock files that `init` made where there was none, by a digest of the code. */
  readonly #chosen = new LRUCache<string, string>({ max: 200 });

  constructor(readonly folder: string) {}

  /** Returns a lock file of earlier choices, from which `init -upgrade` downloads only what has a newer version. */
  lastChoices(code: string): string {
    const blocks = [...this.#chosen.rvalues()].flatMap((lock) => lockedIn(lock));
    const latest = new Map(blocks.map(({ address, text }) => [address, `${text}\n`]));
    return this.#chosen.get(code) ?? [...latest.values()].join('\n');
  }

  noteChoices(code: string, lock: string | undefined): void {
    this.#chosen.set(code, lock);
  }

  /** Links in the packages that a lock file names. Returns that file with the checksums that `init` added last time. */
  async lend(root: string, lock: string): Promise<string> {
    let completed = lock;
    for (const given of lockedIn(lock)) {
      const locked = this.#completed.get(given.id) ?? given;
      const platform = await this.#platformOf(locked);
      if (!platform || (await packageOf(root, locked))) continue;
      await linkPackage(root, join(locked.address, locked.version, platform), join(this.folder, locked.id, platform));
      await this.noteUse(join(this.folder, locked.id, platform));
      if (locked !== given) completed = completed.replace(given.text, () => locked.text);
    }
    return completed;
  }

  /** Moves in the packages that `init` has installed, and leaves links in their place. */
  async keep(root: string, given: string | undefined, lock: string | undefined): Promise<void> {
    for (const locked of lockedIn(lock)) {
      const place = await packageOf(root, locked);
      if (!place) continue;
      if ((await lstat(join(root, PROVIDERS_FOLDER, place))).isDirectory()) await this.#moveIn(root, place, locked);
      const before = lockedIn(given).find(
        ({ address, version }) => address === locked.address && version === locked.version,
      );
      if (before && before.id !== locked.id) this.#completed.set(before.id, locked);
    }
  }

  /** A package that has gone unused for long is removed. */
  async noteUse(target: string): Promise<void> {
    if (dirname(dirname(target)) === this.folder) await utimes(dirname(target), new Date(), new Date());
  }

  /** If the cache cannot take a package, the package stays in the run's folder. */
  async #moveIn(root: string, place: string, locked: Locked): Promise<void> {
    const [installed, entry] = [join(root, PROVIDERS_FOLDER, place), join(this.folder, locked.id)];
    const [platform, draft] = [basename(place), join(this.folder, `.draft-${randomId(8)}`)];
    try {
      await writeFiles(draft, { [STAMP_FILE]: `${platform} ${await stampOf(installed)}` });
      await rename(installed, join(draft, platform));
      const isDamaged = existsSync(entry) && !(await this.#platformOf(locked));
      if (isDamaged) await rm(entry, { recursive: true, force: true });
      await rename(draft, entry);
    } catch {
      // Most often, another run has brought the same package first.
    }
    if (!existsSync(installed) && (await this.#platformOf(locked)))
      await linkPackage(root, place, join(entry, platform));
    if (!existsSync(installed)) await rename(join(draft, platform), installed);
    await rm(draft, { recursive: true, force: true }).catch(() => {});
  }

  /** Returns the platform of a block's package, if the cache has that package unaltered. */
  async #platformOf({ id }: Locked): Promise<string | undefined> {
    const [platform, stamp] = (await readIfThere(join(this.folder, id, STAMP_FILE)).catch(() => ''))?.split(' ') ?? [];
    return platform && stamp === (await stampOf(join(this.folder, id, platform))) ? platform : undefined;
  }
}
