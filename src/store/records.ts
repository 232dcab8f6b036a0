import type { z } from 'zod';
import { maskShown } from '../secrets/shown.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

/** An encrypted value starts with a fresh nonce, so a prefix of this length is different after every write. */
const STAMP_LENGTH = 28;

/** The Redis keys of one kind of record: one key for each id. */
class RecordKeys<T> {
  constructor(
    protected readonly store: Store,
    private readonly kind: string,
    protected readonly schema: z.ZodType<T>,
  ) {}

  key(id: string): string {
    return this.store.key(this.kind, id);
  }

  protected masked({ mask }: Transaction, value: T): T {
    return mask ? maskShown(this.schema, value, mask) : value;
  }

  expire(tx: Transaction, id: string, afterMs: number): void {
    tx.write('PEXPIRE', this.key(id), Math.ceil(afterMs));
  }

  delete(tx: Transaction, id: string): void {
    tx.write('DEL', this.key(id));
    tx.seen.set(this.key(id), undefined);
  }
}

/** Encrypted values of one kind, each under its own id. */
export class Records<T> extends RecordKeys<T> {
  /** Within a transaction, the record must be unchanged at the commit. */
  async get(id: string, tx?: Transaction): Promise<T | undefined> {
    const key = this.key(id);
    if (tx?.seen.has(key)) return this.seenIn(tx, id);
    const encrypted = await this.store.redis.text('GET', key);
    const value = encrypted ? this.store.decrypt(key, encrypted, this.schema) : undefined;
    tx?.expect(encrypted?.slice(0, STAMP_LENGTH) ?? '', 'GETRANGE', key, 0, STAMP_LENGTH - 1);
    tx?.seen.set(key, value);
    return value;
  }

  /** Returns a stamp that changes with every write, and costs far less to read than the record. */
  async stampOf(id: string): Promise<string> {
    return (await this.store.redis.text('GETRANGE', this.key(id), 0, STAMP_LENGTH - 1)) ?? '';
  }

  /** Returns the records that exist, in the order of `ids`. */
  async getMany(ids: string[]): Promise<T[]> {
    if (ids.length === 0) return [];
    const keys = ids.map((id) => this.key(id));
    const values = await this.store.redis.list('MGET', ...keys);
    return keys.flatMap((key, at) => (values[at] ? [this.store.decrypt(key, values[at], this.schema)] : []));
  }

  /** Like `getMany`, but lists the ids of damaged records in `unreadable` instead of throwing. */
  async getReadable(ids: string[]): Promise<{ found: T[]; unreadable: string[] }> {
    const values = ids.length > 0 ? await this.store.redis.list('MGET', ...ids.map((id) => this.key(id))) : [];
    const [found, unreadable]: [T[], string[]] = [[], []];
    for (const [at, id] of ids.entries()) {
      try {
        if (values[at]) found.push(this.store.decrypt(this.key(id), values[at], this.schema));
      } catch {
        unreadable.push(id);
      }
    }
    return { found, unreadable };
  }

  /** Returns the record as the transaction last read or wrote it, if it has. */
  seenIn(tx: Transaction, id: string): T | undefined {
    return tx.seen.get(this.key(id)) as T | undefined;
  }

  put(tx: Transaction, id: string, value: T): void {
    const key = this.key(id);
    tx.write('SET', key, this.store.encrypt(key, this.masked(tx, value)), 'KEEPTTL');
    tx.seen.set(key, value);
  }
}

/** Lists of encrypted values of one kind, oldest first. */
export class RecordLists<T> extends RecordKeys<T> {
  /** Positions count from the end when they are negative. */
  async read(id: string, first = 0, last = -1): Promise<T[]> {
    const key = this.key(id);
    const values = await this.store.redis.list('LRANGE', key, first, last);
    return values.map((encrypted) => this.store.decrypt(key, encrypted, this.schema));
  }

  append(tx: Transaction, id: string, value: T, keep?: number): void {
    const key = this.key(id);
    tx.write('RPUSH', key, this.store.encrypt(key, this.masked(tx, value)));
    if (keep) tx.write('LTRIM', key, -keep, -1);
  }
}
