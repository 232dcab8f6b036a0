import { z } from 'zod';
import { Records } from '../../store/records.ts';
import type { Store } from '../../store/store.ts';
import type { Transaction } from '../../store/transaction.ts';
import type { Machine } from './machines.ts';

const heartbeat = z.object({
  instanceId: z.string(),
  /** The hash of the secret that the machine sends. */
  hash: z.string(),
  seenAt: z.number(),
  /** Its keys or identity have changed, so it is to run its join script again. */
  outdated: z.boolean(),
});
export type Heartbeat = z.infer<typeof heartbeat>;

const MISSED_BEATS = 3;
/** A heartbeat's own call takes time too. */
const BEAT_SLACK_MS = 5000;

export const isSilent = (quietMs: number, heartbeatMs: number): boolean =>
  quietMs > MISSED_BEATS * heartbeatMs + BEAT_SLACK_MS;

/** Heartbeats by machine name. They are kept outside the deployment's record, so they cause no write conflicts. */
export class Heartbeats extends Records<Heartbeat> {
  constructor(store: Store) {
    super(store, 'heartbeat', heartbeat);
  }

  /**
   * Has the machines run their join script again. `tx` must have read their deployment, which a new secret also
   * rewrites. The heartbeats are read outside `tx`, or each call from a machine would make it start again.
   */
  async markOutdated(tx: Transaction, machines: Machine[]): Promise<void> {
    const mark = async ({ name, instanceId }: Machine) => {
      const beat = await this.get(name);
      if (beat?.instanceId === instanceId) this.put(tx, name, { ...beat, outdated: true });
    };
    await Promise.all(machines.map(mark));
  }

  /** When each machine last joined or called, by name. */
  async lastSeen(machines: Machine[]): Promise<Record<string, number>> {
    const seen = await Promise.all(
      machines.map(async ({ name, instanceId }) => {
        const beat = await this.get(name);
        return beat?.instanceId === instanceId ? [[name, beat.seenAt] as const] : [];
      }),
    );
    return Object.fromEntries(seen.flat());
  }
}
