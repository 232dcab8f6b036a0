import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';

/** A waiting plan's folder, as formats 1 to 3 stored it. */
export const packedFolder = z.array(z.object({ path: z.string(), base64: z.string(), executable: z.boolean() }));
export type PackedFolder = z.infer<typeof packedFolder>;

async function writePrivately(path: string, content: string | Buffer, executable = false): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, content, { mode: executable ? 0o700 : 0o600 });
}

/** Writes files that only this user can read. An entry without content is left out. */
export async function writeFiles(folder: string, files: Record<string, string | undefined>): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    if (content !== undefined) await writePrivately(join(folder, path), content);
  }
}

export async function readIfThere(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  });
}

export async function unpackFolder(folder: string, packed: PackedFolder): Promise<void> {
  for (const { path, base64, executable } of packed) {
    await writePrivately(join(folder, path), Buffer.from(base64, 'base64'), executable);
  }
}
