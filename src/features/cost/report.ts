import type { MachineType, Price, Prices } from '../../clouds/prices.ts';
import { type Config, entryOf } from '../../config/config.ts';
import { amountsOf, billedMachines, estimateOf, toCents } from '../../deployments/cost.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { accountText } from '../../deployments/personal-keys.ts';
import { withoutKeys } from '../../engines/terraform/configuration.ts';
import { naturally } from '../../lib/words.ts';
import { personOf } from '../../policy/rights.ts';
import { machinesOnSchedule } from '../../policy/schedules.ts';
import { isUnder } from '../../stacks/parts.ts';

/** `deployment`, `owner`, `broker` or `tag:KEY`. */
export type Grouping = string;

export interface CostTotal {
  /** The priced machines' cost by currency. It is empty if there is something to pay for and none of it has a price. */
  monthly: Record<string, number>;
  /** False if a machine, a stack's resource or a deployment is left out. Disks and traffic always are. */
  complete: boolean;
  deployments: number;
  machines: number;
  unpricedMachines: number;
  /** A stack's resources besides its machines and clusters. */
  unpricedResources: number;
}

/** `cost` gives this as its data. */
export interface CostReport {
  by: Grouping;
  total: CostTotal;
  /** The most expensive first. `name` is null for what has no such tag. */
  groups: (CostTotal & { name: string | null })[];
  prices: (MachineType & Price & { machines: number })[];
  unpriced: {
    machines: (MachineType & { machines: number })[];
    resources: { type: string; count: number }[];
    /** The deployments whose records cannot be read. */
    unreadable: string[];
  };
  /** Machines that are stopped or on a schedule, by whether that lowers their bill. */
  switchedOff: { billedLess: number; billedInFull: number };
  /** Price APIs whose last answer was a failure. */
  problems: { broker: string; problem: string }[];
}

type Billed = ReturnType<typeof billedMachines>[number];
/** A machine, or else another resource of this type, or else just the deployment. */
type Line = { key: string; name: string | null; deployment: string; billed?: Billed; resource?: string };

/** These providers make nothing in any cloud. */
const FREE_TYPES = /^(terraform|null|random|tls|time|local|archive|cloudinit)_/;
const typeAt = (address: string) => withoutKeys(address).split('.').at(-2) ?? address;

function otherResourceTypes({ stack, resources, clusters = [], machines }: Deployment): string[] {
  if (!stack) return [];
  const foreign = new Set(machines.map((each) => each.foreign));
  const isOwnMachine = (address: string) => machines.some(({ name }) => address.endsWith(`["${name}"]`));
  const isInCluster = (address: string) =>
    clusters.some(({ module }) => (module ? isUnder(address, module) : isOwnMachine(address)));
  return resources
    .flatMap(({ address }) => (foreign.has(address) || isInCluster(address) ? [] : typeAt(address)))
    .filter((type) => !FREE_TYPES.test(type));
}

/** Some clouds keep tags in lower case only. */
const tagOf = (tags: Record<string, string> = {}, key: string): string | undefined =>
  entryOf(tags, key) ?? Object.entries(tags).find(([each]) => each.toLowerCase() === key.toLowerCase())?.[1];

function groupBy<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Adds up deployments one at a time, so that their records need not all be in memory. */
export class CostTally {
  readonly #lines: Line[] = [];

  constructor(
    private readonly by: Grouping,
    private readonly prices: Prices,
    private readonly config: Config,
  ) {}

  add(of: Deployment): void {
    const lineFor = (billed?: Billed) => ({ ...this.#groupOf(of, billed), deployment: of.name, billed });
    const lines = [
      ...billedMachines(of, this.prices, machinesOnSchedule(this.config, of)).map(lineFor),
      ...otherResourceTypes(of).map((resource) => ({ ...lineFor(), resource })),
    ];
    for (const line of lines.length > 0 ? lines : [lineFor()]) this.#lines.push(line);
  }

  report(unreadable: string[]): CostReport {
    const { prices } = this;
    const machines = this.#lines.flatMap(({ billed }) => billed ?? []);
    const types = groupBy(machines, ({ broker, size, region }) => `${broker} ${size} ${region}`)
      .map((same) => ({ broker: same[0].broker, size: same[0].size, region: same[0].region, machines: same.length }))
      .sort((a, b) => b.machines - a.machines);
    const resources = this.#lines.flatMap(({ resource }) => resource ?? []);
    const off = machines.filter(({ on }) => on < 1);
    const billedLess = off.filter(({ share }) => share < 1).length;
    const problems = types.flatMap((type) => {
      const problem = prices.problemWith(type);
      return problem ? { broker: type.broker, problem } : [];
    });
    return {
      by: this.by,
      total: this.#totalOf(this.#lines, unreadable.length),
      groups: groupBy(this.#lines, ({ key }) => key)
        .map((lines) => ({ name: lines[0].name, ...this.#totalOf(lines) }))
        .sort((a, b) => (b.monthly.USD ?? 0) - (a.monthly.USD ?? 0) || naturally(a.name ?? '', b.name ?? '')),
      prices: types.flatMap((type) => {
        const price = prices.of(type);
        return price ? { ...type, ...price, monthly: toCents(price.monthly) } : [];
      }),
      unpriced: {
        machines: types.filter((type) => !prices.of(type)),
        resources: groupBy(resources, (type) => type)
          .map((same) => ({ type: same[0], count: same.length }))
          .sort((a, b) => b.count - a.count),
        unreadable,
      },
      switchedOff: { billedLess, billedInFull: off.length - billedLess },
      problems: groupBy(problems, ({ broker }) => broker).map(([first]) => first),
    };
  }

  #groupOf(of: Deployment, billed?: Billed): Pick<Line, 'key' | 'name'> {
    const named = (name: string | undefined) => ({ key: name === undefined ? '' : `=${name}`, name: name ?? null });
    if (this.by === 'deployment') return named(of.name);
    if (this.by === 'broker') return named(billed?.broker ?? of.broker);
    if (this.by !== 'owner') return named(tagOf(billed?.machine.tags, this.by.slice('tag:'.length)));
    const person = personOf(this.config, of.createdBy);
    return person ? named(person) : { key: accountText(of.createdBy), name: of.createdBy.name };
  }

  #totalOf(lines: Line[], unreadable = 0): CostTotal {
    const machines = lines.flatMap(({ billed }) => billed ?? []);
    const estimate = estimateOf(machines, this.prices);
    const unpricedMachines = estimate.unpriced.reduce((sum, each) => sum + each.machines, 0);
    const unpricedResources = lines.filter(({ resource }) => resource).length;
    const complete = unpricedMachines + unpricedResources + unreadable === 0;
    return {
      monthly: complete || unpricedMachines < machines.length ? amountsOf(estimate) : {},
      complete,
      deployments: new Set(lines.map(({ deployment }) => deployment)).size,
      machines: machines.length,
      unpricedMachines,
      unpricedResources,
    };
  }
}
