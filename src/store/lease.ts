import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

/** The last holder may still read its token, to learn whether an unconfirmed write was stored. */
const FORGET_AFTER_MS = 600_000;

/** An exclusive lock that lasts while it is renewed. `fence` is the fencing token, and grows with each new holder. */
export class Lease {
  #endsAt: number;
  #timer: NodeJS.Timeout;

  private constructor(
    private readonly store: Store,
    readonly name: string,
    readonly fence: number,
    readonly lengthMs: number,
    askedAt: number,
  ) {
    this.#endsAt = askedAt + lengthMs;
    this.#timer = setInterval(() => this.#renew().catch(() => {}), lengthMs / 10).unref();
  }

  /** Acquires the lease. Returns undefined while someone else holds it. */
  static async take(store: Store, name: string, lengthMs: number): Promise<Lease | undefined> {
    const askedAt = performance.now();
    const fence = await store.transact(async (tx) => {
      if (await Lease.holder(store, name, tx)) return undefined;
      // A failover can roll the counter back. Fencing tokens start from the current time, so none is reused.
      const next = Math.max((await Lease.newestFence(store, name, tx)) + 1, Date.now());
      tx.write('SET', store.key('fence', name), next);
      tx.write('SET', store.key('lease', name), next, 'PX', lengthMs);
      return next;
    });
    return fence ? new Lease(store, name, fence, lengthMs, askedAt) : undefined;
  }

  /** Returns the fencing token of the current holder, or 0. */
  static async holder(store: Store, name: string, tx: Transaction): Promise<number> {
    return Number((await tx.watch('GET', store.key('lease', name))) ?? 0);
  }

  /** Returns the fencing token of the latest holder, even if that lease has expired. */
  static async newestFence(store: Store, name: string, tx: Transaction): Promise<number> {
    return Number((await tx.watch('GET', store.key('fence', name))) ?? 0);
  }

  /** Lets the fencing token of a lease that will never be taken again expire. */
  static forget(store: Store, name: string, tx: Transaction): void {
    tx.write('PEXPIRE', store.key('fence', name), FORGET_AFTER_MS);
  }

  /** Returns the time left. It counts from before the renewal request, so it never exceeds the TTL in Redis. */
  remainingMs(): number {
    return Math.max(0, this.#endsAt - performance.now());
  }

  async release(): Promise<void> {
    clearInterval(this.#timer);
    this.#endsAt = 0;
    // If Redis is down, the lease expires by itself.
    await this.#whileHeld('DEL').catch(() => {});
  }

  async #renew(): Promise<void> {
    const askedAt = performance.now();
    const held = await this.#whileHeld('PEXPIRE', this.lengthMs);
    this.#endsAt = held && this.#endsAt > 0 ? askedAt + this.lengthMs : 0;
    if (!held) clearInterval(this.#timer);
  }

  #whileHeld(command: string, ...args: number[]): Promise<boolean> {
    return this.store.transact(async (tx) => {
      const held = (await Lease.holder(this.store, this.name, tx)) === this.fence;
      if (held) tx.write(command, this.store.key('lease', this.name), ...args);
      return held;
    });
  }
}
