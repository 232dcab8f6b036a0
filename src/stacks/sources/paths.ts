import { type Dirent, existsSync, realpathSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { shortDigest } from '../../lib/digest.ts';

/** Whether `path` is `folder` or is inside it. Only the text is compared: links are not resolved. */
export const isWithin = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

/** Stats a path if it exists. `existsSync` is also false for a name that is too long, or a path through a file. */
export const entryAt = (path: string) => (existsSync(path) ? statSync(path) : undefined);

/** Returns nothing for a dangling link, or for a link to a folder that holds it, which would never end. */
const linkTarget = (link: string) =>
  existsSync(link) && !isWithin(realpathSync(link), realpathSync(dirname(link))) ? statSync(link) : undefined;

/** Yields everything below a folder with its relative path, depth first and by name. Links are followed if asked. */
export async function* walkSorted(
  folder: string,
  skip: RegExp,
  follow = false,
  within = '',
): AsyncGenerator<[string, Dirent]> {
  const entries = await readdir(join(folder, within), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(within, entry.name);
    const target = follow && entry.isSymbolicLink() ? linkTarget(join(folder, path)) : entry;
    if (skip.test(path) || !target) continue;
    yield [path, entry];
    if (target.isDirectory()) yield* walkSorted(folder, skip, follow, path);
  }
}

/** A folder name that a person can recognise, and that only the same source gets. */
export function folderName(source: string, version = ''): string {
  const last = source.split(/[/:]/).findLast(Boolean) ?? '';
  const word = last.replace(/\.(git|zip|tgz|tar\.gz)$/i, '').replace(/\W+/g, '-');
  const digest = shortDigest(`${source}\n${version}`, 10);
  return `${word.replace(/^-/, '').slice(0, 40) || 'source'}-${digest}`;
}
