import { join } from 'node:path';
import { readIfThere, writeFiles } from '../../folder.ts';
import { LOCK_FILE } from '../state-file.ts';

const CHECKSUMS = /^ *hashes *= *\[[^\]]*\]\r?\n/gm;

export const hasChecksums = (lock: string): boolean => lock.search(CHECKSUMS) >= 0;

/**
 * Given checksums, every command reads every provider through to compare it with them, and AWS's is over a gigabyte.
 * For packages that `init` has compared and nobody has touched since, this leaves only the versions in the lock.
 */
export async function withoutChecksums<T>(folder: string, command: () => Promise<T>): Promise<T> {
  const lock = await readIfThere(join(folder, LOCK_FILE));
  await writeFiles(folder, { [LOCK_FILE]: lock?.replace(CHECKSUMS, '') });
  try {
    return await command();
  } finally {
    await writeFiles(folder, { [LOCK_FILE]: lock });
  }
}
