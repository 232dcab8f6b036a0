import { createHmac, randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { z } from 'zod';
import { batchesOf } from '../../lib/batches.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { Records } from '../records.ts';
import { retryWhileDown } from '../retry-while-down.ts';
import type { Store } from '../store.ts';
import type { Transaction } from '../transaction.ts';
import { Chunks } from './chunks.ts';
import { splitIntoChunks } from './split.ts';

/**
 * A tar file, as a record keeps it: the digests of its chunks or, if it is small, the file itself, gzipped and in
 * base64. Formats 1 to 3 have only the second form, at any size.
 */
export const content = z.union([z.string(), z.object({ chunks: z.array(z.string()) })]);
export type Content = z.infer<typeof content>;

const MB = 1024 * 1024;
export const MOST_INLINE_BYTES = MB / 4;
/** About 1 MB, which Redis and this process handle in milliseconds. Only the last batch can be small enough to inline. */
const CHUNKS_AT_ONCE = 8;
/** Less than this is stored however full Redis is, so that a `destroy` can still be planned. */
const UNCHECKED_BYTES = 4 * MB;
const MOST_OF_MEMORY = 0.9;

/** The run that reads and writes. `closing` ends the wait for a Redis that is down, and `interrupt` ends a write. */
interface ContentUser {
  runId: string;
  closing: AbortSignal;
  interrupt: AbortSignal;
}

/** Writes and reads content of any size. A chunk is stored once, however many records refer to it. */
export class ContentStore {
  readonly #chunks: Chunks;

  constructor(
    private readonly store: Store,
    private readonly user?: ContentUser,
  ) {
    this.#chunks = new Chunks(store);
  }

  /** The chunks stay while the run is running. To keep them longer, put the result in a `ContentRecords`. */
  async write(stream: AsyncIterable<Buffer>): Promise<Content> {
    const chunks: string[] = [];
    let secret: string | undefined;
    let added = 0;
    for await (const batch of batchesOf(splitIntoChunks(stream), CHUNKS_AT_ONCE)) {
      const size = batch.reduce((sum, { length }) => sum + length, 0);
      if (!secret && size <= MOST_INLINE_BYTES) return gzipSync(Buffer.concat(batch)).toString('base64');
      this.user?.interrupt.throwIfAborted();
      if (added > UNCHECKED_BYTES) await this.#retry(() => requireRoom(this.store));
      secret ??= await this.#digestSecret();
      const named = batch.map(namedWith(secret));
      added += await this.#transact((tx) => this.#putMissing(tx, new Map(named)));
      chunks.push(...named.map(([digest]) => digest));
    }
    // A failover can lose what a replica had not received, and the record that names the chunks is written later.
    await this.#transact(async (tx) => {
      tx.durable = true;
      const keys = chunks.map((digest) => this.#chunks.key(digest));
      if ((await this.store.redis.number('EXISTS', ...keys)) < keys.length)
        throw new UserError('Redis lost some of the files while they were being stored.', 'Send the command again.');
    });
    return { chunks };
  }

  /** Yields the tar file, which may be gzipped. */
  async *read(stored: Content): AsyncGenerator<Buffer> {
    if (typeof stored === 'string') return yield Buffer.from(stored, 'base64');
    const { store } = this;
    // A drift check goes on beside a change, which may replace the revision that the check has read.
    await this.#transact((tx) => this.#hold(tx, stored.chunks));
    for (const key of stored.chunks.map((digest) => this.#chunks.key(digest))) {
      const encrypted = await this.#retry(() => store.redis.text('GET', key));
      if (!encrypted) {
        throw new UserError(
          "Some of the deployment's files are no longer in Redis.",
          'If it has just changed, try again. Otherwise deploy it again, or restore Redis from a backup.',
        );
      }
      yield store.cipher.decryptBytes(store.unprefixed(key), encrypted);
    }
  }

  /** Returns the number of bytes that were new. */
  async #putMissing(tx: Transaction, batch: Map<string, Buffer>): Promise<number> {
    const { store } = this;
    this.#hold(tx, [...batch.keys()]);
    const added = [...batch].map(async ([digest, bytes]) => {
      const key = this.#chunks.key(digest);
      if ((await tx.watch('EXISTS', key)) === '1') return 0;
      this.#chunks.put(tx, digest, await store.cipher.encryptBytes(store.unprefixed(key), bytes));
      return bytes.length;
    });
    return (await Promise.all(added)).reduce((sum, bytes) => sum + bytes, 0);
  }

  /** Key names are not encrypted, and a plain digest would confirm a guess at a chunk. The secret outlives a rekey. */
  #digestSecret(): Promise<string> {
    const records = new Records(this.store, 'meta', z.string());
    return this.#transact(async (tx) => {
      const known = await records.get('chunk-secret', tx);
      const secret = known ?? randomBytes(32).toString('base64');
      if (!known) records.put(tx, 'chunk-secret', secret);
      return secret;
    });
  }

  #hold(tx: Transaction, digests: string[]): void {
    if (this.user) this.#chunks.holdForRun(tx, this.user.runId, digests);
  }

  #transact<T>(change: (tx: Transaction) => Promise<T> | T): Promise<T> {
    return this.#retry(() => this.store.transact(change));
  }

  #retry<T>(work: () => Promise<T>): Promise<T> {
    return this.user ? retryWhileDown(work, this.user.closing) : work();
  }
}

const namedWith =
  (secret: string) =>
  (bytes: Buffer): [string, Buffer] => [
    createHmac('sha256', secret).update(bytes).digest('base64url').slice(0, 22),
    bytes,
  ];

/** A full Redis refuses every transaction, including those that save a state or delete chunks. */
async function requireRoom({ redis }: Store): Promise<void> {
  const info = (await redis.text('INFO', 'memory')) ?? '';
  const field = (name: string) => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)?.[1] ?? 0);
  const most = field('maxmemory');
  if (most === 0 || field('used_memory') < most * MOST_OF_MEMORY) return;
  throw new Refusal(
    `Redis has no room for these files: they would fill over ${MOST_OF_MEMORY * 100}% of its maxmemory of ${Math.round(most / MB)} MB.`,
    'Raise maxmemory, or leave out of them what the deployment does not need.',
  );
}

/** Records that refer to content. Each holds its chunks for as long as it exists, so it must not be set to expire. */
export class ContentRecords<T> extends Records<T> {
  readonly #chunks: Chunks;

  constructor(
    store: Store,
    kind: string,
    schema: z.ZodType<T>,
    private readonly contentOf: (value: T) => (Content | undefined)[],
  ) {
    super(store, kind, schema);
    this.#chunks = new Chunks(store);
  }

  override put(tx: Transaction, id: string, value: T): void {
    super.put(tx, id, value);
    const holder = this.store.unprefixed(this.key(id));
    const digests = this.contentOf(value).flatMap((each) => (typeof each === 'object' ? each.chunks : []));
    this.#chunks.release(tx, holder);
    this.#chunks.hold(tx, holder, [...new Set(digests)]);
  }

  override delete(tx: Transaction, id: string): void {
    super.delete(tx, id);
    this.#chunks.release(tx, this.store.unprefixed(this.key(id)));
  }
}
