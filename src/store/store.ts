import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Channels } from './channels.ts';
import type { Cipher } from './cipher.ts';
import type { Connection } from './connection.ts';
import { FORMAT, migrate } from './migrations.ts';
import { Transaction } from './transaction.ts';

const envelope = z.object({ format: z.number(), data: z.unknown() });
const MOST_ATTEMPTS = 200;

/** Muster's part of a Redis: prefixed keys, encrypted values and atomic changes. */
export class Store {
  readonly channels: Channels;
  #durable?: { connection: Connection; confirm(): Promise<void> };

  constructor(
    readonly redis: Connection,
    readonly cipher: Cipher,
    readonly prefix: string,
  ) {
    this.channels = new Channels(redis, prefix);
  }

  key(...parts: string[]): string {
    return [this.prefix, ...parts].join(':');
  }

  /** Returns the key without its prefix. Encryption binds values to this, so data can move to another prefix. */
  unprefixed(key: string): string {
    return key.slice(this.prefix.length + 1);
  }

  encrypt(key: string, data: unknown, keyId?: string): string {
    return this.cipher.encrypt(this.unprefixed(key), JSON.stringify({ format: FORMAT, data }), keyId);
  }

  /** Decrypts and parses a record. An older format is migrated, and a newer format is refused. */
  decrypt<T>(key: string, encrypted: string, schema: z.ZodType<T>): T {
    const { format, data } = this.decryptEnvelope(key, encrypted);
    return schema.parse(migrate(this.unprefixed(key), format, data));
  }

  decryptEnvelope(key: string, encrypted: string): z.infer<typeof envelope> {
    return envelope.parse(JSON.parse(this.cipher.decrypt(this.unprefixed(key), encrypted)));
  }

  /** Makes durable transactions wait for `confirm`, on a connection of their own since the wait blocks it. */
  confirmWith(connection: Connection, confirm: () => Promise<void>): void {
    this.#durable?.connection.close();
    this.#durable = { connection, confirm };
  }

  /** Runs `change` and commits it, retrying whenever another writer changed a watched value first. */
  async transact<T>(change: (tx: Transaction) => Promise<T> | T): Promise<T> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const tx = new Transaction(this.redis);
      const result = await change(tx);
      const safe = tx.durable ? this.#durable : undefined;
      // An empty durable transaction may be the retry of an unconfirmed write, so it must wait for confirmation too.
      if (safe && tx.isEmpty()) tx.write('SET', this.key('disk-probe'), 1, 'PX', 1000);
      if (await tx.commit(safe?.connection ?? this.redis, safe?.confirm)) return result;
      await sleep(Math.random() * Math.min(attempt, 25));
    }
    throw new Error(`A transaction met a conflict ${MOST_ATTEMPTS} times`);
  }

  close(): void {
    this.redis.close();
    this.channels.close();
    this.#durable?.connection.close();
  }
}
