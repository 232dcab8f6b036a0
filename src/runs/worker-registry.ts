import type { Store } from '../store/store.ts';
import type { Run } from './run.ts';

/** The brokers that a group of workers is restricted to. Undefined for workers that serve every broker. */
export type WorkerPool = string[] | undefined;

export const serves = (pool: WorkerPool, brokers: string[]): boolean =>
  brokers.every((name) => pool?.includes(name) ?? true);

export const brokersNeeded = ({ broker, brokers = [] }: Pick<Run, 'broker' | 'brokers'>): string[] => [
  ...new Set([broker, ...brokers]),
];

export function unservedText(run: Pick<Run, 'broker' | 'brokers'>): string {
  const brokers = brokersNeeded(run);
  return `No running worker serves ${brokers.length > 1 ? 'all of the brokers' : 'the broker'} ${brokers.join(', ')}.`;
}

const ALL_BROKERS = '*';
const textOf = (pool: WorkerPool) => (pool ? [...new Set(pool)].sort().join(',') : ALL_BROKERS);

/** Tracks the running workers. Each worker registers periodically, and its entry expires when it stops. */
export class WorkerRegistry {
  constructor(
    private readonly store: Store,
    private readonly now: () => number,
  ) {}

  #keyOf(engine?: string): string {
    return this.store.key(engine ? `workers:engine:${engine}` : 'workers');
  }

  /** `engines` are the named engines that the worker can run. */
  register(worker: string, pool: WorkerPool, forMs: number, engines: string[] = []): Promise<void> {
    return this.store.transact((tx) => {
      for (const key of [this.#keyOf(), ...engines.map((engine) => this.#keyOf(engine))]) {
        tx.write('ZREMRANGEBYSCORE', key, 0, this.now());
        tx.write('ZADD', key, this.now() + forMs, `${textOf(pool)} ${worker}`);
      }
    });
  }

  async unregister(worker: string, pool: WorkerPool): Promise<void> {
    await this.store.redis.call('ZREM', this.#keyOf(), `${textOf(pool)} ${worker}`);
  }

  /** The pools of the running workers, or of those that can run a named engine. */
  async running(engine?: string): Promise<WorkerPool[]> {
    const workers = await this.store.redis.list('ZRANGE', this.#keyOf(engine), this.now(), '+inf', 'BYSCORE');
    const texts = new Set(workers.map((entry) => entry.slice(0, entry.indexOf(' '))));
    return [...texts].map((text) => (text === ALL_BROKERS ? undefined : text.split(',')));
  }
}
