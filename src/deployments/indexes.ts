import type { Account } from '../config/sections/account.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Deployment } from './deployment.ts';
import { type AccountId, accountText } from './personal-keys.ts';

type OfDeployments = 'drifted' | 'ending' | 'tracked' | 'scheduled' | `made-by:${string}` | `keys-of:${string}`;
type OfRuns = 'waiting' | 'running' | 'queued:runs' | 'queued:checks' | 'unserved' | 'saved-previews';
export type IndexName = OfDeployments | OfRuns;

/** Holds enough to check access before any record is read. `id` is a run id, or else the deployment's name. */
export interface IndexEntry {
  id: string;
  deployment: string;
  broker: string;
}

export const madeBy = ({ platform, id }: Pick<Account, 'platform' | 'id'>): IndexName => `made-by:${platform}:${id}`;

export const withKeysOf = (owner: AccountId): IndexName => `keys-of:${accountText(owner)}`;

/**
 * Indexes of the deployments and runs that need attention, so that a lookup costs the same in any size of fleet. The
 * records are the source of truth.
 */
export class Indexes {
  constructor(private readonly store: Store) {}

  /** With no rank, the entry is taken off the list. */
  set(tx: Transaction, list: IndexName, { id, deployment, broker }: IndexEntry, rank: number | undefined): void {
    const [key, entry] = [this.store.key('shortlist', list), `${id} ${deployment} ${broker}`];
    if (rank === undefined) tx.write('ZREM', key, entry);
    else tx.write('ZADD', key, rank, entry);
  }

  setDeployment(tx: Transaction, value: Deployment, { exists = true } = {}): void {
    const { name, broker, createdBy, createdAt, drift, lifetime, protectedBy } = value;
    const set = (list: IndexName, rank?: number) =>
      this.set(tx, list, { id: name, deployment: name, broker }, exists ? rank : undefined);
    set(madeBy(createdBy), -createdAt);
    set('drifted', drift?.findings.length ? -drift.findings.length : undefined);
    for (const { owner } of value.personalKeys ?? []) set(withKeysOf(owner), createdAt);
    set('scheduled', value.schedule?.dueAt);
    set('tracked', value.tracking && createdAt);
    set('ending', protectedBy ? undefined : lifetime?.endsAt);
  }

  count(list: IndexName): Promise<number> {
    return this.store.redis.number('ZCARD', this.store.key('shortlist', list));
  }

  async lowestRank(list: IndexName): Promise<number | undefined> {
    const [, rank] = await this.store.redis.list('ZRANGE', this.store.key('shortlist', list), 0, 0, 'WITHSCORES');
    return rank ? Number(rank) : undefined;
  }

  /** The lowest ranks first. Redis takes a negative `most` for no limit. */
  async read(list: IndexName, most = -1, highestRank: number | '+inf' = '+inf'): Promise<IndexEntry[]> {
    const range = ['-inf', highestRank, 'BYSCORE', 'LIMIT', 0, most];
    const entries = await this.store.redis.list('ZRANGE', this.store.key('shortlist', list), ...range);
    return entries.map((entry) => {
      const [id = '', deployment = '', broker = ''] = entry.split(' ');
      return { id, deployment, broker };
    });
  }
}
