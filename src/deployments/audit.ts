import { z } from 'zod';
import { account } from '../config/sections/account.ts';
import { shown } from '../secrets/shown.ts';
import { RecordLists } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';

const auditEntry = z.object({
  at: z.number(),
  /** `asked`, `approved`, `refused`, a run's last status, and so on. */
  event: z.string(),
  /** Absent when Muster acted by itself. */
  by: account.optional(),
  command: z.string(),
  /** The `reason=` that `by` gave. */
  reason: shown(z.string()).optional(),
  deployment: z.string().optional(),
  broker: z.string().optional(),
  /** The other brokers that a stack uses. */
  brokers: z.array(z.string()).optional(),
  run: z.string().optional(),
  detail: shown(z.string()).optional(),
});
export type AuditEntry = z.infer<typeof auditEntry>;

/** No deployment can have this name. */
const EVERYTHING = '_all';
const READ_AT_ONCE = 100;

/** Who did what. An entry is written in the same transaction as the change that it records. */
export class Audit {
  readonly #entries: RecordLists<AuditEntry>;

  constructor(
    private readonly store: Store,
    private readonly now: () => number,
  ) {
    this.#entries = new RecordLists(store, 'audit', auditEntry);
  }

  record(tx: Transaction, what: Omit<AuditEntry, 'at'>): void {
    const entry = auditEntry.parse({ at: this.now(), ...what });
    this.#entries.append(tx, EVERYTHING, entry);
    if (entry.deployment) this.#entries.append(tx, entry.deployment, entry);
  }

  /** Up to `most` entries, oldest first, that end `skip` entries before the newest. */
  read(deployment: string | undefined, skip: number, most: number): Promise<AuditEntry[]> {
    return this.#entries.read(deployment ?? EVERYTHING, -skip - most, -skip - 1);
  }

  /** Yields the entries before a position, newest first. An entry's position never changes. */
  async *newestFirst(deployment = EVERYTHING, before = Infinity): AsyncGenerator<AuditEntry & { position: number }> {
    const length = await this.store.redis.number('LLEN', this.#entries.key(deployment));
    for (let end = Math.min(length, before); end > 0; end -= READ_AT_ONCE) {
      const first = Math.max(0, end - READ_AT_ONCE);
      const entries = await this.#entries.read(deployment, first, end - 1);
      yield* entries.map((entry, at) => ({ ...entry, position: first + at })).reverse();
    }
  }
}
