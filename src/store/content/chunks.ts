import { batchesOf } from '../../lib/batches.ts';
import type { Store } from '../store.ts';
import type { Transaction } from '../transaction.ts';

/** The start of each chunk's key. */
export const CHUNK = 'chunk:';
const RUN = 'run:';
const DELETED_AT_ONCE = 200;

/**
 * Which chunks are stored, and who holds them. A holder is a record that refers to chunks, or a run that has written
 * or read them. A chunk that has no holder is deleted.
 */
export class Chunks {
  readonly #stored: string;
  readonly #holders: string;
  /** Grows with each new hold, so that no chunk is deleted on the strength of an outdated reading. */
  readonly #edition: string;
  /** What the last complete pass of `removeUnused` saw. */
  #swept?: string;

  constructor(private readonly store: Store) {
    this.#stored = store.key('chunks');
    this.#holders = store.key('chunk-holders');
    this.#edition = store.key('chunks-edition');
  }

  key(digest: string): string {
    return this.store.key(CHUNK + digest);
  }

  put(tx: Transaction, digest: string, encrypted: string): void {
    tx.write('SET', this.key(digest), encrypted);
    tx.write('SADD', this.#stored, digest);
  }

  /** `holder` is a record's key, without the prefix. */
  hold(tx: Transaction, holder: string, digests: string[]): void {
    if (digests.length === 0) return;
    // One member for all of them, since Lua passes at most about 8,000 words to a command.
    tx.write('SADD', this.#heldBy(holder), digests.join(' '));
    tx.write('SADD', this.#holders, holder);
    tx.write('INCR', this.#edition);
  }

  /** Holds chunks until the run stops running, whether its worker ends it or dies. */
  holdForRun(tx: Transaction, runId: string, digests: string[]): void {
    this.hold(tx, RUN + runId, digests);
  }

  release(tx: Transaction, holder: string): void {
    tx.write('DEL', this.#heldBy(holder));
    tx.write('SREM', this.#holders, holder);
  }

  /** Deletes the chunks that nothing holds. It is safe beside any writer: a new hold leaves the rest to the next call. */
  async removeUnused(isRunning: (runId: string) => Promise<boolean>): Promise<void> {
    const { redis } = this.store;
    const edition = await redis.text('GET', this.#edition);
    if (!edition) return;
    const unlessOutdated = (change: (tx: Transaction) => void) =>
      this.store.transact(async (tx) => {
        const isCurrent = (await tx.watch('GET', this.#edition)) === edition;
        if (isCurrent) change(tx);
        return isCurrent;
      });

    const holders: string[] = [];
    for (const holder of await redis.list('SMEMBERS', this.#holders)) {
      if (!holder.startsWith(RUN) || (await isRunning(holder.slice(RUN.length)))) holders.push(holder);
      else if (!(await unlessOutdated((tx) => this.release(tx, holder)))) return;
    }
    // Within one edition, holders can only leave.
    const seen = `${edition} ${holders.length}`;
    if (seen === this.#swept) return;

    const unused = new Set(await redis.list('SMEMBERS', this.#stored));
    for (const holder of holders) {
      const held = await redis.list('SMEMBERS', this.#heldBy(holder));
      for (const digest of held.join(' ').split(' ')) unused.delete(digest);
    }
    for await (const digests of batchesOf(unused, DELETED_AT_ONCE)) {
      const isDeleted = await unlessOutdated((tx) => {
        tx.write('DEL', ...digests.map((digest) => this.key(digest)));
        tx.write('SREM', this.#stored, ...digests);
      });
      if (!isDeleted) return;
    }
    this.#swept = seen;
  }

  #heldBy(holder: string): string {
    return this.store.key('chunks-held', holder);
  }
}
