import { z } from 'zod';
import { type Config, entryOf } from '../config/config.ts';
import type { Place } from '../deployments/deployment.ts';
import { mapValues } from '../lib/objects.ts';
import { matchesAny } from '../lib/patterns.ts';
import { randomId } from '../lib/words.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';

const delivery = z.object({ url: z.string(), body: z.string(), createdAt: z.number(), tries: z.number() });
export type Delivery = z.infer<typeof delivery>;

interface Event {
  broker: string;
  /** `drift`, `unchecked`, or `run-` and a run's status. */
  type: string;
  /** A deployment or a broker. */
  subject: string;
  data: Record<string, unknown>;
}

export const samePlace = (a: Place, b: Place): boolean => a.platform === b.platform && a.channel === b.channel;

export const distinctPlaces = (places: Place[]): Place[] =>
  places.filter((each, at) => places.findIndex((other) => samePlace(each, other)) === at);

/** Sends events where `alerts.rules` say. A webhook call is stored with the event's cause, and made by a worker. */
export class Events {
  readonly deliveries: Records<Delivery>;
  /** Delivery ids, scored by when each is next due. */
  readonly dueKey: string;

  constructor(
    store: Store,
    private readonly config: () => Config,
    private readonly now: () => number,
  ) {
    this.deliveries = new Records(store, 'webhook', delivery);
    this.dueKey = store.key('webhooks-due');
  }

  /** Queues the event's webhook calls, and returns what else the rules want done with it. */
  raise(tx: Transaction, { broker, type, subject, data }: Event): { places: Place[]; revert: boolean } {
    const { brokers, alerts } = this.config();
    const name = `${entryOf(brokers, broker)?.cloud}.${type}.${subject}`;
    const rules = alerts.rules.filter(({ events }) => matchesAny(events, name));

    const createdAt = this.now();
    for (const url of new Set(rules.flatMap(({ webhook }) => webhook?.url ?? []))) {
      const id = `e-${randomId(16)}`;
      const body = JSON.stringify({
        type: name,
        timestamp: new Date(createdAt).toISOString(),
        data: { broker, ...(tx.mask ? mapValues(data, tx.mask) : data) },
      });
      this.deliveries.put(tx, id, { url, body, createdAt, tries: 0 });
      tx.write('ZADD', this.dueKey, createdAt, id);
    }
    return { places: distinctPlaces(rules.flatMap(({ to }) => to)), revert: rules.some(({ revert }) => revert) };
  }
}
