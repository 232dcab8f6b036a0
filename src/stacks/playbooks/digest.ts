import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { walkSorted } from '../sources/paths.ts';

/** Files that change while the playbook does not: stack.yaml, and the metadata of git, Python and Galaxy. */
const IGNORED_FILES = /^stack\.yaml$|(^|\/)(\.git|__pycache__|\.galaxy_install_info)$/;

/** A digest of the names and contents of the files in these folders, wherever the folders are. */
export async function digestOf(folders: string[]): Promise<string> {
  const hash = createHash('sha256');
  for (const folder of folders) {
    for await (const [path, entry] of walkSorted(folder, IGNORED_FILES)) {
      if (entry.isDirectory()) continue;
      const file = join(folder, path);
      const link = entry.isSymbolicLink() ? await readlink(file) : undefined;
      hash.update(`${path}\0${link?.length ?? (await stat(file)).size}\0`);
      for await (const piece of link ? [link] : createReadStream(file)) hash.update(piece);
    }
  }
  return hash.digest('hex');
}
