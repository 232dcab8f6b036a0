import { rename, stat, writeFile } from 'node:fs/promises';
import type { Entry, ZipFile } from 'yauzl';

/** A smaller file is too short to share a chunk with its other copy. */
const LARGE_BYTES = 512 * 1024;
const MOST_ENTRIES = 0xfffe;
const SIGNATURES = { entry: 0x04034b50, listing: 0x02014b50, end: 0x06054b50 };
const ZIP_VERSION = 20;
const UTF8_NAME = 0x800;
const STORED = 0;

const isLargeSource = ({ fileName, uncompressedSize }: Entry) =>
  fileName.startsWith('tfconfig/') && uncompressedSize >= LARGE_BYTES;

/**
 * A plan file is a zip with a compressed copy of each .tf file. This leaves the large ones uncompressed, so that a
 * saved plan shares their chunks with its revision. Every entry keeps its content and its checksum. Terraform does not
 * document the format, so any other file, such as an encrypted plan, is left as it is.
 */
export async function uncompressLargeSources(planFile: string): Promise<void> {
  if (((await stat(planFile).catch(() => undefined))?.size ?? 0) < LARGE_BYTES) return;
  const { openPromise } = await import('yauzl');
  const zip = await openPromise(planFile, { autoClose: false }).catch(() => undefined);
  if (!zip) return;
  try {
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) entries.push(entry);
    if (!entries.some(isLargeSource) || entries.length > MOST_ENTRIES) return;
    await writeFile(`${planFile}.new`, rezipped(zip, entries), { mode: 0o600 });
    await rename(`${planFile}.new`, planFile);
  } finally {
    zip.close();
  }
}

/** The layout is that of section 4.3 of PKWARE's APPNOTE.TXT. */
async function* rezipped(zip: ZipFile, entries: Entry[]): AsyncGenerator<Buffer> {
  const listing: Buffer[] = [];
  let offset = 0;
  for (const entry of entries) {
    const { fileNameRaw: name, uncompressedSize } = entry;
    const isLarge = isLargeSource(entry);
    const [method, size] = isLarge ? [STORED, uncompressedSize] : [entry.compressionMethod, entry.compressedSize];
    const flags = entry.generalPurposeBitFlag & UTF8_NAME;
    const facts = Buffer.concat([
      numbers(2, ZIP_VERSION, flags, method, entry.lastModFileTime, entry.lastModFileDate),
      numbers(4, entry.crc32, size, uncompressedSize),
      numbers(2, name.length, 0),
    ]);
    const header = Buffer.concat([numbers(4, SIGNATURES.entry), facts, name]);
    yield header;
    yield* await zip.openReadStreamPromise(entry, isLarge ? {} : { decodeFileData: false });
    listing.push(numbers(4, SIGNATURES.listing), numbers(2, ZIP_VERSION), facts);
    listing.push(numbers(2, 0, 0, 0), numbers(4, 0, offset), name);
    offset += header.length + size;
  }
  const directory = Buffer.concat(listing);
  yield* [directory, numbers(4, SIGNATURES.end), numbers(2, 0, 0, entries.length, entries.length)];
  yield* [numbers(4, directory.length, offset), numbers(2, 0)];
}

function numbers(width: 2 | 4, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  for (const [at, value] of values.entries()) bytes.writeUIntLE(value, at * width, width);
  return bytes;
}
