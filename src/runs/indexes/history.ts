import type { IndexEntry } from '../../deployments/indexes.ts';
import { shortDigest } from '../../lib/digest.ts';
import type { Store } from '../../store/store.ts';
import type { Transaction } from '../../store/transaction.ts';
import type { Run } from '../run.ts';

const READ_AT_ONCE = 2000;

/** An index is not encrypted, so it holds digests of a requester's id and name. */
const digestOf = (word: string): string => shortDigest(word.toLowerCase(), 8);

/** Every run that has a card, by when it was asked for. An entry holds enough to filter without reading the record. */
export class HistoryIndex {
  readonly #key: string;

  constructor(private readonly store: Store) {
    this.#key = store.key('history');
  }

  add(tx: Transaction, { id, deployment, broker, requester, announced, createdAt }: Run): void {
    const by = requester ? [requester.id, requester.name].map(digestOf) : [];
    if (announced) tx.write('ZADD', this.#key, createdAt, [id, deployment, broker, ...by].join(' '));
  }

  /** Yields the newest first. `by` are ids and names, of which a run's requester must have one. */
  async *read({ since = 0, by }: { since?: number; by?: string[] }): AsyncGenerator<IndexEntry> {
    const wanted = by?.map(digestOf);
    // A run that is added meanwhile moves the others down, so an entry can be read twice.
    const seen = new Set<string>();
    for (let first = 0; ; first += READ_AT_ONCE) {
      const range = ['+inf', since, 'LIMIT', first, READ_AT_ONCE];
      const entries = await this.store.redis.list('ZREVRANGEBYSCORE', this.#key, ...range);
      for (const entry of entries) {
        const [id = '', deployment = '', broker = '', ...requester] = entry.split(' ');
        if (seen.has(id) || (wanted && !wanted.some((each) => requester.includes(each)))) continue;
        seen.add(id);
        yield { id, deployment, broker };
      }
      if (entries.length < READ_AT_ONCE) return;
    }
  }

  /** Removes the oldest entries, as far as their records have expired. */
  async prune(exists: (id: string) => Promise<unknown>): Promise<void> {
    for (let left = READ_AT_ONCE; left > 0; left--) {
      const [oldest] = await this.store.redis.list('ZRANGE', this.#key, 0, 0);
      if (!oldest || (await exists(oldest.replace(/ .*/, '')))) return;
      await this.store.redis.call('ZREM', this.#key, oldest);
    }
  }
}
