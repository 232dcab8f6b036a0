import { Stats } from 'node:fs';
import { lstat, mkdir, readlink, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Refusal } from '../../lib/user-error.ts';
import type { Content, ContentStore } from '../../store/content/content.ts';
import { MOST_TREE_BYTES, tooLarge } from './limits.ts';
import { isWithin, walkSorted } from './paths.ts';

const NEVER_PACKED = /(^|\/)(\.git|\.terraform\/providers)$/;
const READ_BYTES = 512 * 1024;

interface PackOptions {
  skip?: RegExp;
  /** Packs what each link leads to, in the link's place. */
  follow?: boolean;
  /** Without this, a file is packed as only its owner's. */
  keepsModes?: boolean;
  mostBytes?: number;
}

/** A folder as a tar file. The same files give the same bytes, whenever and by whomever they were written. */
async function* tarOf(
  folder: string,
  paths: string[],
  { follow, keepsModes }: PackOptions = {},
): AsyncGenerator<Buffer> {
  const { Pack } = await import('tar');
  const pack = new Pack({
    cwd: folder,
    follow,
    portable: true,
    noMtime: true,
    noDirRecurse: true,
    strict: true,
    maxReadSize: READ_BYTES,
    filter(_, stat) {
      if (!(stat instanceof Stats)) return false;
      if (!keepsModes) stat.mode = (stat.mode & ~0o7777) | (stat.mode & 0o100 ? 0o700 : 0o600);
      // Files that share an inode are packed as files of their own.
      stat.nlink = 1;
      return true;
    },
  });
  // tar treats an archive with no entries as damaged.
  for (const path of ['.', ...paths]) pack.add(path);
  try {
    yield* pack.end();
  } finally {
    // If the reader stops early, tar closes its files only by reading them to the end.
    pack.on('error', () => {}).resume();
  }
}

async function listTree(folder: string, { skip = NEVER_PACKED, follow = false }: PackOptions) {
  const paths: string[] = [];
  let bytes = 0;
  for await (const [path] of walkSorted(folder, skip, follow)) {
    const entry = await (follow ? stat : lstat)(join(folder, path));
    const isPacked = entry.isSymbolicLink() ? await linksInside(folder, path) : entry.isFile() || entry.isDirectory();
    if (isPacked) paths.push(path);
    if (entry.isFile()) bytes += entry.size;
  }
  return { paths, bytes };
}

/** A link out of the folder is left out, since it would lead to something else on the next worker. */
async function linksInside(folder: string, link: string): Promise<boolean> {
  const target = await readlink(join(folder, link));
  return !isAbsolute(target) && isWithin(folder, resolve(folder, dirname(link), target));
}

/** A folder as a tar.gz in base64. */
export async function packTree(folder: string): Promise<string> {
  const { paths } = await listTree(folder, {});
  return (await promisify(gzip)(await buffer(tarOf(folder, paths)))).toString('base64');
}

/** Stores a folder. One that is too large is refused, under this title, before any of it is stored. */
export async function storeTree(
  contents: ContentStore,
  folder: string,
  title: string,
  { mostBytes = MOST_TREE_BYTES, ...options }: PackOptions = {},
): Promise<Content> {
  const { paths, bytes } = await listTree(folder, options);
  if (bytes > mostBytes) throw tooLarge(title, mostBytes, Refusal);
  return contents.write(tarOf(folder, paths, options));
}

/** Unpacks what `storeTree` stored. The files are readable only by the current user. */
export async function unpackTree(contents: ContentStore, folder: string, archive: Content): Promise<void> {
  const { Unpack } = await import('tar');
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const options = { cwd: folder, strict: true, noMtime: true, preserveOwner: false, dmode: 0o700, fmode: 0o600 };
  // A file of one repeated byte shrinks by more than tar allows by default.
  const unpack = new Unpack({ ...options, maxDecompressionRatio: Infinity });
  const input = Readable.from(contents.read(archive));
  await new Promise((done, fail) => {
    unpack.on('close', done).on('error', fail);
    // Ending it closes the file that is half written.
    input.on('error', fail).on('error', () => unpack.end());
    input.pipe(unpack);
  }).finally(() => input.destroy());
}
