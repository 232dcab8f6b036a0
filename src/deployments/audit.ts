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

/** Who did what. An entry is written in the same transaction as the change that it records. */
export class Audit {
  readonly #entries: RecordLists<AuditEntry>;

  constructor(
    store: Store,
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
}
