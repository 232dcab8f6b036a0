import { createHash } from 'node:crypto';

const LEAST_BYTES = 64 * 1024;
const MOST_BYTES = 512 * 1024;
/** A fixed, well-mixed number for each byte value. Other numbers would give chunks that match none already stored. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) =>
  createHash('sha256').update(`${byte}`).digest().readInt32BE(),
);

/** A chunk ends where the gear hash of its last 32 bytes has 16 leading zeros, which gives 128 KB on average. */
function firstChunkLength(bytes: Buffer): number {
  const most = Math.min(bytes.length, MOST_BYTES);
  for (let at = LEAST_BYTES - 32, hash = 0; at < most; at++) {
    hash = ((hash << 1) + (GEAR[bytes[at] ?? 0] ?? 0)) | 0;
    if (hash >>> 16 === 0 && at >= LEAST_BYTES) return at + 1;
  }
  return most;
}

/** Content-defined chunking. The cuts do not depend on offsets, so an edit changes only the chunks around it. */
export async function* splitIntoChunks(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer[] = [];
  let size = 0;
  function* cutWhileOver(kept: number) {
    let rest = Buffer.concat(pending);
    while (rest.length > kept) {
      const length = firstChunkLength(rest);
      yield rest.subarray(0, length);
      rest = rest.subarray(length);
    }
    [pending, size] = [[rest], rest.length];
  }
  for await (const piece of stream) {
    pending.push(piece);
    size += piece.length;
    if (size > 2 * MOST_BYTES) yield* cutWhileOver(MOST_BYTES);
  }
  yield* cutWhileOver(0);
}
