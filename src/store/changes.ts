import { randomId } from '../lib/words.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

/** What was written. It holds enough to check who may be told, and nothing of the new value. */
export interface Change {
  /** `unknown` means that changes were missed, so anything may have changed. */
  kind: 'run' | 'log' | 'deployment' | 'freeze' | 'unknown';
  run?: string;
  /** A `log` has only its run, and a freeze has what its scope has. */
  deployment?: string;
  broker?: string;
  brokers?: string[];
}

const KEPT = 500;
/** Nearly every poll finds its place among this many. */
const NEWEST = 20;
const POLL_MS = 200;
const ID_LENGTH = 10;

/**
 * Adds a change to the feed, in the transaction that makes it. The feed is a short list that readers poll, since the
 * ACL of an installation without runners may forbid PUBLISH, and a list loses nothing while a reader is away.
 */
export function noteChange(store: Store, tx: Transaction, change: Change): void {
  const [key, text] = [store.key('changes'), JSON.stringify(change)];
  if (tx.seen.has(key + text)) return;
  tx.seen.set(key + text, true);
  tx.write('LPUSH', key, randomId(ID_LENGTH) + text);
  tx.write('LTRIM', key, 0, KEPT - 1);
}

type ChangeListener = (change: Change) => void;

/** Tells this process what any process has changed. It reads Redis only while something subscribes. */
export class Changes {
  readonly #listeners = new Set<ChangeListener>();
  #isPolling = false;

  constructor(private readonly store: Store) {}

  /** The listener must not throw. Returns the function that ends the subscription. */
  subscribe(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    if (!this.#isPolling) void this.#poll();
    return () => void this.#listeners.delete(listener);
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    let last: string | undefined;
    while (this.#listeners.size > 0) {
      const read = await this.since(last).catch(() => undefined);
      last = read?.last ?? last;
      for (const change of read?.changes ?? []) for (const listener of this.#listeners) listener(change);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS).unref());
    }
    this.#isPolling = false;
  }

  /** `last` is the newest entry that was read before, or empty if the feed was empty then. */
  async since(last: string | undefined): Promise<{ last: string; changes: Change[] }> {
    let entries: string[] = [];
    for (const most of [NEWEST, KEPT]) {
      entries = await this.store.redis.list('LRANGE', this.store.key('changes'), 0, most - 1);
      if (last === undefined) break;
      const count = last === '' && entries.length < most ? entries.length : entries.indexOf(last);
      if (count < 0) continue;
      const texts = new Set(entries.slice(0, count).map((entry) => entry.slice(ID_LENGTH)));
      return { last: entries[0] ?? '', changes: [...texts].reverse().map((text) => JSON.parse(text)) };
    }
    // This is the first read, or the last entry has been trimmed away, or a failover has lost it.
    return { last: entries[0] ?? '', changes: [{ kind: 'unknown' }] };
  }
}
