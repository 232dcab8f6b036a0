import { Lease } from '../store/lease.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { isReadOnly, lockKeyOf } from './kinds.ts';
import type { Run } from './run.ts';

/** Stores the ids of unfinished runs, and the queue in which each deployment's runs wait for their turn. */
export class DeploymentQueue {
  constructor(private readonly store: Store) {}

  open(tx: Transaction, run: Run): void {
    for (const key of [this.#openKey(), this.#openKey(run.deployment)]) tx.write('SADD', key, run.id);
  }

  close(tx: Transaction, run: Run): void {
    for (const key of [this.#openKey(), this.#openKey(run.deployment)]) tx.write('SREM', key, run.id);
    if (isReadOnly(run)) Lease.forget(this.store, lockKeyOf(run), tx);
  }

  /** Returns the ids of unfinished runs: all, or one deployment's. With `tx`, none may be added before the commit. */
  async openIds(deployment?: string, tx?: Transaction): Promise<string[]> {
    await tx?.watch('SCARD', this.#openKey(deployment));
    return this.store.redis.list('SMEMBERS', this.#openKey(deployment));
  }

  /** Appends the run to its queue, and returns the id of the run ahead of it. */
  async join(tx: Transaction, run: Run): Promise<string | undefined> {
    const last = await tx.watch('LINDEX', this.#queueKey(run), -1);
    tx.write('RPUSH', this.#queueKey(run), run.id);
    return last;
  }

  leave(tx: Transaction, run: Run): void {
    tx.write('LREM', this.#queueKey(run), 0, run.id);
  }

  /** Returns the id of the first run in the queue that the given run belongs to. */
  first(of: Run, tx?: Transaction): Promise<string | undefined> {
    const key = this.#queueKey(of);
    return tx ? tx.watch('LINDEX', key, 0) : this.store.redis.text('LINDEX', key, 0);
  }

  #queueKey(run: Run): string {
    return this.store.key('line', lockKeyOf(run));
  }

  #openKey(deployment?: string): string {
    return this.store.key('open-runs', ...(deployment ? [deployment] : []));
  }
}
