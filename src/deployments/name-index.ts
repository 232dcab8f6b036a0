import { shortDigest } from '../lib/digest.ts';
import { INDEXED } from '../store/format-marker.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { type Condition, conditionOf } from './condition.ts';
import { brokersOf, type Deployment } from './deployment.ts';

export interface ListedDeployment {
  name: string;
  broker: string;
}

/**
 * A property that deployments are indexed by. `unsorted` holds those that were unreadable when the index was filled.
 */
export type Facet = `${'broker' | 'stack' | 'owner'}:${string}` | `is:${Condition}` | 'unsorted';

/** Selects the deployments that have a facet and a name prefix. Both are optional. */
export interface NameRange {
  facet?: Facet;
  prefix?: string;
}

const PAGE = 250;
/** Increase this number to have every record reindexed, which a new facet or index needs. */
const INDEX_EDITION = 4;

/** Returns the facet for a creator's id or name. Redis keys are not encrypted, so the facet holds a digest. */
export const ownedBy = (word: string): Facet => `owner:${shortDigest(word.toLowerCase())}`;

function facetsOf(of: Deployment): Facet[] {
  const facets = brokersOf(of).map((broker): Facet => `broker:${broker}`);
  const condition = conditionOf(of);
  if (condition) facets.push(`is:${condition}`);
  if (of.stack) facets.push(`stack:${of.stack.name}`);
  return [...facets, ownedBy(of.createdBy.id), ownedBy(of.createdBy.name)];
}

const entryOf = ({ name, broker }: ListedDeployment) => `${name} ${broker}`;

/**
 * Indexes the deployments by name, overall and by facet, so that a lookup costs the same in any size of fleet. A facet
 * may list deployments that do not belong to it, so callers must check the records.
 */
export class NameIndex {
  constructor(private readonly store: Store) {}

  set(tx: Transaction, value: Deployment, before = value): void {
    const facets = facetsOf(value);
    this.#remove(tx, value, ['unsorted', ...facetsOf(before).filter((facet) => !facets.includes(facet))]);
    for (const facet of [undefined, ...facets]) tx.write('ZADD', this.#key(facet), 0, entryOf(value));
    tx.write('SADD', this.store.key('brokers-used'), ...brokersOf(value));
  }

  setUnsorted(tx: Transaction, listed: ListedDeployment): void {
    tx.write('ZADD', this.#key('unsorted'), 0, entryOf(listed));
  }

  remove(tx: Transaction, value: Deployment, before = value): void {
    this.#remove(tx, value, [undefined, 'unsorted', ...facetsOf(value), ...facetsOf(before)]);
  }

  count(): Promise<number> {
    return this.store.redis.number('ZCARD', this.#key());
  }

  /** Every broker that a deployment has been on, whether or not the configuration still has it. */
  brokers(): Promise<string[]> {
    return this.store.redis.list('SMEMBERS', this.store.key('brokers-used'));
  }

  /** False until the records of an earlier release have been added to the facets and indexes. */
  async isFilled(): Promise<boolean> {
    return Number(await this.store.redis.text('GET', this.store.key(INDEXED))) >= INDEX_EDITION;
  }

  async markFilled(): Promise<void> {
    await this.store.redis.call('SET', this.store.key(INDEXED), INDEX_EDITION);
  }

  /** Lists the deployments in a range, fetching pages only as they are consumed. */
  async *list({ facet, prefix = '' }: NameRange = {}, skip = 0): AsyncGenerator<ListedDeployment> {
    for (let from = `[${prefix}`, offset = skip; ; offset = 0) {
      const limits = [from, `[${prefix}~`, 'BYLEX', 'LIMIT', offset, PAGE];
      const entries = await this.store.redis.list('ZRANGE', this.#key(facet), ...limits);
      for (const entry of entries) {
        const [name = '', broker = ''] = entry.split(' ');
        yield { name, broker };
      }
      if (entries.length < PAGE) return;
      from = `(${entries.at(-1)}`;
    }
  }

  /** Lists the deployments in any of the ranges, and possibly others. Every wanted name begins with `prefix`. */
  union(ranges: NameRange[], prefix = ''): AsyncGenerator<ListedDeployment> {
    return inOrder([...ranges, { facet: 'unsorted' as const }].map((range) => this.list({ prefix, ...range })));
  }

  #remove(tx: Transaction, listed: ListedDeployment, facets: (Facet | undefined)[]): void {
    for (const facet of new Set(facets)) tx.write('ZREM', this.#key(facet), entryOf(listed));
  }

  #key(facet?: Facet): string {
    return facet ? this.store.key('facet', facet) : this.store.key('deployments');
  }
}

/** Merges lists that are each in order of name, giving no name twice. */
async function* inOrder(lists: AsyncGenerator<ListedDeployment>[]): AsyncGenerator<ListedDeployment> {
  const advance = async (list: AsyncGenerator<ListedDeployment>) => {
    const next = await list.next();
    return next.done ? [] : [{ list, listed: next.value }];
  };
  const heads = (await Promise.all(lists.map(advance))).flat();
  for (let last = ''; heads.length > 0; ) {
    const first = heads.reduce((a, b) => (b.listed.name < a.listed.name ? b : a));
    if (first.listed.name !== last) yield first.listed;
    last = first.listed.name;
    heads.splice(heads.indexOf(first), 1, ...(await advance(first.list)));
  }
}
