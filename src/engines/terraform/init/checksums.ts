import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfThere, writeFiles } from '../../folder.ts';
import { LOCK_FILE } from '../state-file.ts';

const CHECKSUMS = /^ *hashes *= *\[[^\]]*\]\r?\n/gm;
const SET_ASIDE = '.terraform/whole.lock.hcl';

/**
 * Given checksums, every command reads every provider through to compare it with them, and AWS's is over a gigabyte.
 * For packages that `init` has compared and nobody has touched since, this leaves only the versions in the lock.
 */
export async function withoutChecksums<T>(folder: string, command: () => Promise<T>): Promise<T> {
  const [file, aside] = [join(folder, LOCK_FILE), join(folder, SET_ASIDE)];
  const lock = await readIfThere(file);
  if (!lock) return command();
  // A rename needs no room, so a disk that fills up under the command cannot hide how that ended.
  await rename(file, aside);
  try {
    await writeFiles(folder, { [LOCK_FILE]: lock.replace(CHECKSUMS, '') });
    return await command();
  } finally {
    await rename(aside, file);
  }
}
