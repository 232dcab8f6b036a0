import type { Prices } from '../../clouds/prices.ts';
import type { Config } from '../../config/config.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import type { ListedDeployment } from '../../deployments/deployments.ts';
import { type CostLine, type CostReport, costItemsOf, reportOf } from '../../features/cost/report.ts';
import type { Run } from '../../runs/run.ts';

/** What the overview needs of a deployment. An unreadable one has only what the index holds. */
export interface Summary extends ListedDeployment {
  brokers?: string[];
  isUnreadable?: boolean;
  stack?: string;
  /** The drifted resources, once for each finding. */
  drifted?: string[];
  /** Absent if it is protected. */
  lifetime?: { endsAt: number; lengthMs: number };
  /** Each `CostItem` as JSON, so that equal ones can be counted. */
  costItems?: string[];
}

export function summaryOf(of: Deployment, prices: Prices, config: Config): Summary {
  const { name, broker, brokers, stack, drift, lifetime, protectedBy } = of;
  return {
    name,
    broker,
    brokers,
    stack: stack?.name,
    drifted: drift?.findings.length ? drift.findings.map(({ resource }) => resource) : undefined,
    lifetime: protectedBy ? undefined : lifetime,
    costItems: costItemsOf(of, prices, config).map(({ item }) => JSON.stringify(item)),
  };
}

function addTo(counts: Map<string, number>, key: string, step: number): void {
  const count = (counts.get(key) ?? 0) + step;
  if (count > 0) counts.set(key, count);
  else counts.delete(key);
}

type Subject = { deployment: string; broker: string; brokers?: string[] };

/** The deployments and unfinished runs that one set of grants covers, with running totals. */
export class FleetView {
  readonly deployments = new Map<string, Summary>();
  readonly runs = new Map<string, Run>();
  readonly drifted = new Set<Summary>();
  readonly withLifetime = new Set<Summary>();
  /** How many deployments each broker and each stack has. */
  readonly brokers = new Map<string, number>();
  readonly stacks = new Map<string, number>();
  readonly #unreadable = new Set<Summary>();
  readonly #costItems = new Map<string, number>();
  #sorted?: Summary[];

  constructor(private readonly covers: (subject: Subject) => boolean) {}

  setDeployment(name: string, summary: Summary | undefined): void {
    const before = this.deployments.get(name);
    const after = summary && this.covers({ ...summary, deployment: name }) ? summary : undefined;
    if (before) this.#count(before, -1);
    if (after) this.#count(after, 1);
    if (after) this.deployments.set(name, after);
    else this.deployments.delete(name);
    if (before !== after) this.#sorted = undefined;
  }

  setRun(id: string, run: Run | undefined): void {
    if (run && this.covers(run)) this.runs.set(id, run);
    else this.runs.delete(id);
  }

  byName(): Summary[] {
    // The map is nearly in this order already, which makes the sort quick.
    this.#sorted ??= [...this.deployments.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return this.#sorted;
  }

  costByBroker(prices: Prices): CostReport {
    const lines = [...this.#costItems].map(([json, times]): CostLine => {
      const item = JSON.parse(json);
      return { ...item, key: item.broker, name: item.broker, times };
    });
    const unreadable = [...this.#unreadable].map(({ name }) => name);
    return reportOf('broker', lines, prices, unreadable);
  }

  #count(summary: Summary, step: 1 | -1): void {
    const { broker, brokers = [], stack, drifted, lifetime, isUnreadable, costItems = [] } = summary;
    const change = step > 0 ? 'add' : 'delete';
    if (drifted) this.drifted[change](summary);
    if (lifetime) this.withLifetime[change](summary);
    if (isUnreadable) this.#unreadable[change](summary);
    if (stack) addTo(this.stacks, stack, step);
    for (const each of [broker, ...brokers]) addTo(this.brokers, each, step);
    for (const item of costItems) addTo(this.#costItems, item, step);
  }
}
