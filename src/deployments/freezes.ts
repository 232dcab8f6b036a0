import { z } from 'zod';
import { account } from '../config/sections/account.ts';
import { noteChange } from '../store/changes.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { brokersOf, place } from './deployment.ts';

export const freeze = z.object({
  id: z.string(),
  /** With a deployment, its brokers say who may see and lift the freeze. With no deployment and no broker, it is for all. */
  deployment: z.string().optional(),
  broker: z.string().optional(),
  brokers: z.array(z.string()).optional(),
  reason: z.string(),
  by: account,
  place: place.optional(),
  setAt: z.number(),
  endsAt: z.number().optional(),
});
export type Freeze = z.infer<typeof freeze>;
export type FreezeScope = Pick<Freeze, 'deployment' | 'broker' | 'brokers'>;

/** Something that a freeze kept from starting. */
export const held = z.object({
  /** `plan` still waits for approval, and `run` has ended. */
  kind: z.enum(['plan', 'run', 'lifetime', 'schedule', 'heal', 'revert']),
  deployment: z.string(),
  run: z.string().optional(),
  /** What a person can send in its place. */
  command: z.string(),
});
export type Held = z.infer<typeof held>;

/** A deployment, or one that is yet to be created. */
export interface Freezable {
  name: string;
  broker: string;
  brokers?: string[];
}

export function isFrozenBy({ deployment, broker }: FreezeScope, target: Freezable): boolean {
  if (deployment) return deployment === target.name;
  return !broker || brokersOf(target).includes(broker);
}

const ALL = 'all';

/**
 * The freezes in force. They share one record, so a transaction that has read it cannot commit after a new freeze.
 * A freeze stays in force past its `endsAt` until a sweep has ended it.
 */
export class Freezes {
  readonly #freezes: Records<Freeze[]>;
  readonly #held: Records<Held[]>;

  constructor(private readonly store: Store) {
    this.#freezes = new Records(store, 'freezes', z.array(freeze));
    this.#held = new Records(store, 'freeze-held', z.array(held));
  }

  async all(tx?: Transaction): Promise<Freeze[]> {
    return (await this.#freezes.get(ALL, tx)) ?? [];
  }

  /** Returns the freezes that cover a deployment: by its name, by any of its brokers, or as a freeze of everything. */
  async covering(target: Freezable, tx?: Transaction): Promise<Freeze[]> {
    return (await this.all(tx)).filter((each) => isFrozenBy(each, target));
  }

  /** Returns whether the deployment is frozen. If it is, `what` is listed as held when each of its freezes ends. */
  async hold(tx: Transaction, target: Freezable, what: Omit<Held, 'deployment'>): Promise<boolean> {
    const freezes = await this.covering(target, tx);
    for (const { id } of freezes) {
      const others = await this.heldBy(id, tx);
      const same = others.find(({ kind, deployment, run }) =>
        what.run ? run === what.run : kind === what.kind && deployment === target.name,
      );
      if (same?.command !== what.command)
        this.#held.put(tx, id, [...others.filter((each) => each !== same), { ...what, deployment: target.name }]);
    }
    return freezes.length > 0;
  }

  async heldBy(id: string, tx?: Transaction): Promise<Held[]> {
    return (await this.#held.get(id, tx)) ?? [];
  }

  async add(tx: Transaction, added: Freeze): Promise<void> {
    this.#freezes.put(tx, ALL, [...(await this.all(tx)), added]);
    this.#noteChange(tx, added);
  }

  async remove(tx: Transaction, id: string): Promise<void> {
    const all = await this.all(tx);
    const others = all.filter((each) => each.id !== id);
    for (const each of all) if (each.id === id) this.#noteChange(tx, each);
    if (others.length > 0) this.#freezes.put(tx, ALL, others);
    else this.#freezes.delete(tx, ALL);
    this.#held.delete(tx, id);
  }

  #noteChange(tx: Transaction, { deployment, broker, brokers }: FreezeScope): void {
    noteChange(this.store, tx, { kind: 'freeze', deployment, broker, brokers });
  }
}
