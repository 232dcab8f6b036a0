import { z } from 'zod';
import { batchesOf } from '../lib/batches.ts';
import { shown } from '../secrets/shown.ts';
import { prefixOf } from '../stacks/parts.ts';
import { type StoredPlaybook, storedPlaybook } from '../stacks/playbooks/play.ts';
import { contentOf, type Revision, revision } from '../stacks/revision.ts';
import { type SharedValues, sharedValues } from '../stacks/shared-values.ts';
import { noteChange } from '../store/changes.ts';
import { ContentRecords } from '../store/content/content.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { brokersOf, clusterRecordsOf, type Deployment, deployment, prefixesOf } from './deployment.ts';
import { type BrokerScans, brokerScans } from './drift/scan-scope.ts';
import { Indexes } from './indexes.ts';
import { type MadeFiles, madeFiles } from './made-files.ts';
import { type ListedDeployment, NameIndex } from './name-index.ts';
import { RevisionHistory } from './revision-history.ts';

const keyPair = z.object({ publicKey: z.string(), privateKey: z.string() });
export type KeyPair = z.infer<typeof keyPair>;

const namedPlaybooks = z.array(storedPlaybook.extend({ name: z.string() }));

export type { ListedDeployment };

type Named = Pick<ListedDeployment, 'name'>;

/** Some of the deployments, and the names of those among them whose records cannot be read. */
export interface DeploymentBatch {
  found: Deployment[];
  unreadable: string[];
}

/** Decrypting this many records takes some tens of milliseconds. Other work runs between batches. */
const READ_AT_ONCE = 250;

/** Whether two records differ in more than the times of background checks. */
function differs(before: Deployment, after: Deployment): boolean {
  const [a, b] = [before, after].map(
    ({ drift, healing, ...rest }): Record<string, unknown> => ({
      ...rest,
      drift: drift && { ...drift, checkedAt: Boolean(drift.checkedAt) },
      healing: healing && { ...healing, dueAt: 0 },
    }),
  );
  const keys = Object.keys({ ...a, ...b });
  return keys.some((key) => a?.[key] !== b?.[key] && JSON.stringify(a?.[key]) !== JSON.stringify(b?.[key]));
}

/** The deployments, each with its revision, its SSH key and the cloud's descriptions of its machines. */
export class Deployments {
  /** By deployment id. */
  readonly revisions: Records<Revision>;
  readonly history: RevisionHistory;
  /** The files of the listed playbooks that a deployment pins to a commit. */
  readonly playbooks: Records<(StoredPlaybook & { name: string })[]>;
  readonly madeFiles: Records<MadeFiles>;
  readonly keys: Records<KeyPair>;
  readonly descriptions: Records<Record<string, string>>;
  readonly shared: Records<SharedValues>;
  /** Scan results, by broker. */
  readonly scans: Records<BrokerScans>;
  readonly indexes: Indexes;
  readonly nameIndex: NameIndex;
  readonly #deployments: Records<Deployment>;

  constructor(private readonly store: Store) {
    this.#deployments = new Records(store, 'deployment', deployment);
    this.revisions = new ContentRecords(store, 'revision', revision, contentOf);
    this.history = new RevisionHistory(store, this.revisions);
    this.descriptions = new Records(store, 'descriptions', z.record(z.string(), shown(z.string())));
    this.shared = new Records(store, 'shared-values', sharedValues);
    this.playbooks = new ContentRecords(store, 'playbooks', namedPlaybooks, (all) => all.map(({ archive }) => archive));
    this.madeFiles = new ContentRecords(store, 'made-files', madeFiles, ({ archive }) => [archive]);
    this.scans = new Records(store, 'watch', brokerScans);
    this.indexes = new Indexes(store);
    this.nameIndex = new NameIndex(store);
    this.keys = new Records(store, 'ssh-key', keyPair);
  }

  get(name: string, tx?: Transaction): Promise<Deployment | undefined> {
    return this.#deployments.get(name, tx);
  }

  /** Returns the deployments with this machine name prefix. In a stack, the prefix is its name and then a node's. */
  async withPrefix(prefix: string, tx?: Transaction): Promise<Deployment[]> {
    const words = prefix.split('-');
    const names = words.map((_, dropped) => words.slice(0, words.length - dropped).join('-'));
    const found = await Promise.all(names.map((name) => this.get(name, tx)));
    return found.filter((each) => each !== undefined).filter((each) => prefixesOf(each).includes(prefix));
  }

  /** The deployment that has, or is about to have, a machine of this name. */
  async withMachine(name: string, tx?: Transaction): Promise<Deployment | undefined> {
    return (await this.withPrefix(prefixOf(name), tx))[0];
  }

  getMany(names: string[]): Promise<Deployment[]> {
    return this.#deployments.getMany(names);
  }

  getReadable(names: string[]): Promise<DeploymentBatch> {
    return this.#deployments.getReadable(names);
  }

  /** Deployments in order of name, fetched only as far as they are read. */
  list(prefix?: string): AsyncGenerator<ListedDeployment> {
    return this.nameIndex.list({ prefix });
  }

  async names(): Promise<string[]> {
    const names: string[] = [];
    for await (const { name } of this.list()) names.push(name);
    return names;
  }

  /** Every deployment, for the rare work that must refuse if one cannot be read. */
  async all(): Promise<Deployment[]> {
    const all: Deployment[] = [];
    for await (const names of batchesOf(await this.names(), READ_AT_ONCE)) all.push(...(await this.getMany(names)));
    return all;
  }

  /** The records of those listed, a batch at a time. */
  async *read(listed: Iterable<Named> | AsyncIterable<Named>): AsyncGenerator<DeploymentBatch> {
    for await (const batch of batchesOf(listed, READ_AT_ONCE)) yield this.getReadable(batch.map(({ name }) => name));
  }

  /** Returns the deployments that have anything on a broker. */
  async onBroker(broker: string): Promise<DeploymentBatch> {
    const all: DeploymentBatch = { found: [], unreadable: [] };
    for await (const { found, unreadable } of this.read(this.nameIndex.union([{ facet: `broker:${broker}` }]))) {
      all.found.push(...found.filter((each) => brokersOf(each).includes(broker)));
      all.unreadable.push(...unreadable);
    }
    return all;
  }

  async scansOf(brokers: string[]): Promise<Map<string, BrokerScans>> {
    const read = async (broker: string) => [broker, (await this.scans.get(broker)) ?? {}] as const;
    return new Map(await Promise.all([...new Set(brokers)].map(read)));
  }

  put(tx: Transaction, value: Deployment): void {
    const before = this.#deployments.seenIn(tx, value.name);
    // If its brokers change, those who could see it before are told too.
    if (!before || differs(before, value)) for (const each of [before ?? value, value]) this.#noteChange(tx, each);
    this.updateIndexes(tx, value);
    this.#deployments.put(tx, value.name, value);
    if (value.lifetime) tx.write('ZADD', this.store.key('lifetimes-due'), value.lifetime.dueAt, value.name);
    if (value.healing) tx.write('ZADD', this.store.key('examinations-due'), value.healing.dueAt, value.name);
  }

  #noteChange(tx: Transaction, { name, broker, brokers }: Deployment): void {
    noteChange(this.store, tx, { kind: 'deployment', deployment: name, broker, brokers });
  }

  /** Brings the indexes up to date with a record. */
  updateIndexes(tx: Transaction, value: Deployment): void {
    this.nameIndex.set(tx, value, this.#deployments.seenIn(tx, value.name));
    this.indexes.setDeployment(tx, value);
  }

  /**
   * Returns the deployments with automatic healing that are due for a health check. A deployment whose healing was
   * turned off stays listed until `stopHealthChecks`.
   */
  healthChecksDue(by: number, most: number): Promise<string[]> {
    return this.store.redis.list('ZRANGE', this.store.key('examinations-due'), 0, by, 'BYSCORE', 'LIMIT', 0, most);
  }

  stopHealthChecks(tx: Transaction, name: string): void {
    tx.write('ZREM', this.store.key('examinations-due'), name);
  }

  /** Counts all deployments, and those with open findings, without reading any record. */
  async counts(): Promise<{ all: number; drifted: number }> {
    return { all: await this.nameIndex.count(), drifted: await this.indexes.count('drifted') };
  }

  /** The names of the deployments whose lifetimes need attention by then, the longest overdue first. */
  lifetimesDue(by: number, most: number): Promise<string[]> {
    return this.store.redis.list('ZRANGE', this.store.key('lifetimes-due'), 0, by, 'BYSCORE', 'LIMIT', 0, most);
  }

  remove(tx: Transaction, value: Deployment): void {
    const { name, id } = value;
    this.nameIndex.remove(tx, value, this.#deployments.seenIn(tx, name));
    this.#deployments.delete(tx, name);
    this.#noteChange(tx, value);
    this.indexes.setDeployment(tx, value, { exists: false });
    this.revisions.delete(tx, id);
    this.history.remove(tx, value);
    this.keys.delete(tx, id);
    this.descriptions.delete(tx, id);
    this.shared.delete(tx, id);
    this.playbooks.delete(tx, id);
    this.madeFiles.delete(tx, id);
    tx.write('ZREM', this.store.key('lifetimes-due'), name);
    this.stopHealthChecks(tx, name);
    for (const each of brokersOf(value)) tx.write('HDEL', this.store.key('machine-counts', each), name);
  }

  /** The machines that a broker's other deployments have or are making. */
  async machinesBesides({ name, broker }: ListedDeployment, tx?: Transaction): Promise<number> {
    await tx?.watch('GET', this.store.key('machine-counts-edition', broker));
    const flat = await this.store.redis.list('HGETALL', this.store.key('machine-counts', broker));
    return flat.reduce((sum, value, at) => (at % 2 && flat[at - 1] !== name ? sum + Number(value) : sum), 0);
  }

  /** Counts the machines that a deployment has or is to have, whichever is more. `before` may be on more brokers. */
  claimMachines(tx: Transaction, value: Deployment, before = value): void {
    for (const broker of new Set([...brokersOf(value), ...brokersOf(before)])) {
      const wanted = clusterRecordsOf(value).reduce((sum, each) => sum + (each.broker === broker ? each.count : 0), 0);
      const present = value.machines.filter((each) => (each.broker ?? value.broker) === broker).length;
      const [key, count] = [this.store.key('machine-counts', broker), Math.max(wanted, present)];
      if (count > 0) tx.write('HSET', key, value.name, count);
      else tx.write('HDEL', key, value.name);
      tx.write('INCR', this.store.key('machine-counts-edition', broker));
    }
  }
}
