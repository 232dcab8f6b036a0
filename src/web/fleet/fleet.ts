import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { type Context, takeFirst } from '../../bot/context.ts';
import { Prices } from '../../clouds/prices.ts';
import type { Config } from '../../config/config.ts';
import { batchesOf } from '../../lib/batches.ts';
import { repeat } from '../../lib/repeat.ts';
import type { Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { isFinal } from '../../runs/status.ts';
import { FleetView, type Summary, summaryOf } from './view.ts';

/** Each batch takes some milliseconds, and chat is answered in between. */
const READ_AT_ONCE = 50;
const CHECKED_AT_ONCE = 1000;
const MOST_VIEWS = 200;
const PAUSE_MS = 1000;

/**
 * A summary of every deployment, and the unfinished runs, in this bot's memory. All records are read once, and then
 * only those that the feed of changes names. So the overview is exact at each request, at a cost that the fleet's size does
 * not set.
 */
export class Fleet {
  readonly #deployments = new Map<string, Summary>();
  readonly #runs = new Map<string, Run>();
  readonly #views = new LRUCache<string, FleetView>({ max: MOST_VIEWS });
  readonly #inTurn = pLimit(1);
  #read?: { last: string; settings: string };
  #rounds = { begun: 0, ended: 0 };

  constructor(private readonly services: Services) {}

  /** Reads changes between requests, which spares them the wait. Returns a function that stops it. */
  keepFresh(log: Logger): () => Promise<void> {
    const onError = (err: unknown) => log.debug({ err }, 'The overview will be read again');
    return repeat(PAUSE_MS, () => this.#refresh(), onError);
  }

  /** Reads every change that was stored before this call. */
  #refresh(): Promise<void> {
    const { begun } = this.#rounds;
    return this.#inTurn(async () => {
      // A round that began after this call has done the work.
      if (this.#rounds.ended > begun) return;
      this.#rounds.begun++;
      await this.#catchUp();
      this.#rounds.ended = this.#rounds.begun;
    });
  }

  /** Returns what the sender may see now. */
  async viewOf(context: Context): Promise<FleetView> {
    await this.#refresh();
    return this.#inTurn(async () => {
      const key = JSON.stringify(context.grantsHere.map(({ brokers, deployments }) => [brokers, deployments]));
      const view = this.#views.get(key) ?? (await this.#newView(context));
      this.#views.set(key, view);
      return view;
    });
  }

  async #newView(context: Context): Promise<FleetView> {
    const view = new FleetView((subject) => context.may(subject));
    let checked = 0;
    for (const [name, summary] of this.#deployments) {
      view.setDeployment(name, summary);
      if (++checked % CHECKED_AT_ONCE === 0) await yieldToOthers();
    }
    for (const [id, run] of this.#runs) view.setRun(id, run);
    return view;
  }

  async #catchUp(): Promise<void> {
    const { deployments, runs, changes: feed } = this.services;
    const config = this.services.config();
    // These decide for what share of a month a machine is billed.
    const settings = JSON.stringify([config.policy, config.brokers]);
    const { last, changes } = await feed.since(this.#read?.settings === settings ? this.#read.last : undefined);
    const isLost = changes.some(({ kind }) => kind === 'unknown');
    const names = isLost
      ? [...(await deployments.names()), ...this.#deployments.keys()]
      : changes.flatMap(({ kind, deployment }) => (kind === 'deployment' && deployment) || []);
    const ids = isLost
      ? [...(await runs.unfinishedIds()), ...this.#runs.keys()]
      : changes.flatMap(({ kind, run }) => (kind === 'run' && run) || []);
    await this.#readDeployments(new Set(names), config);
    await this.#readRuns(new Set(ids));
    this.#read = { last, settings };
  }

  async #readDeployments(names: Iterable<string>, config: Config): Promise<void> {
    const { deployments } = this.services;
    for await (const batch of batchesOf(names, READ_AT_ONCE)) {
      const { found, unreadable } = await deployments.getReadable(batch);
      const prices = new Prices(config);
      const summaries = new Map(found.map((each) => [each.name, summaryOf(each, prices, config)]));
      for (const name of unreadable) {
        const [listed] = await takeFirst(deployments.list(`${name} `), 1);
        if (listed) summaries.set(name, { ...listed, isUnreadable: true });
      }
      for (const name of batch) {
        const summary = summaries.get(name);
        if (summary) this.#deployments.set(name, summary);
        else this.#deployments.delete(name);
        for (const view of this.#views.values()) view.setDeployment(name, summary);
      }
    }
  }

  async #readRuns(ids: Iterable<string>): Promise<void> {
    for await (const batch of batchesOf(ids, READ_AT_ONCE)) {
      const found = await this.services.runs.getReadable(batch);
      for (const id of batch) {
        const run = found.find((each) => each.id === id && each.announced && !isFinal(each.status));
        if (run) this.#runs.set(id, run);
        else this.#runs.delete(id);
        for (const view of this.#views.values()) view.setRun(id, run);
      }
    }
  }
}
