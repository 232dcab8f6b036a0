import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { walkSorted } from '../sources/paths.ts';

/** The metadata of git, Python and Galaxy, which changes while the playbook does not. */
const METADATA = /(^|\/)(\.git|__pycache__|\.galaxy_install_info)$/;

/**
 * A digest of the names and contents of these files and folders, wherever they are. `ignored` are the files that do not
 * count, by default the stack.yaml at the top of each folder.
 */
export async function digestOf(
  paths: string[],
  ignored = paths.map((path) => join(path, 'stack.yaml')),
): Promise<string> {
  const hash = createHash('sha256');
  async function add(name: string, file: string) {
    const entry = await lstat(file);
    if (entry.isDirectory() || ignored.includes(file)) return;
    const link = entry.isSymbolicLink() ? await readlink(file) : undefined;
    hash.update(`${name}\0${link?.length ?? entry.size}\0`);
    for await (const piece of link ? [link] : createReadStream(file)) hash.update(piece);
  }
  for (const path of paths) {
    if ((await stat(path)).isFile()) await add('', path);
    else for await (const [name] of walkSorted(path, METADATA)) await add(name, join(path, name));
  }
  return hash.digest('hex');
}
