import { z } from 'zod';
import type { MachineType, Price, Prices } from '../clouds/prices.ts';
import type { Change } from '../engines/terraform/plan.ts';
import { dollarText } from '../lib/money.ts';
import { mapValues } from '../lib/objects.ts';
import { machineNames } from '../stacks/cluster/overrides.ts';
import { prefixOf } from '../stacks/parts.ts';
import type { ClusterPart } from '../stacks/revision.ts';
import { clusterRecordsOf, type Deployment } from './deployment.ts';
import type { Machine } from './machines/machines.ts';
import { runningShare } from './schedule.ts';

const estimate = z.object({
  /** US dollars a month, for the machines that have a price in them. */
  priced: z.number(),
  /** The same for each other currency. */
  otherCurrencies: z.record(z.string(), z.number()).optional(),
  /** How many machines have no price, by size. */
  unpriced: z.array(z.object({ size: z.string(), machines: z.number() })),
});
export type Estimate = z.infer<typeof estimate>;

/** `sources` says where the prices came from, and when. */
export const costChange = z.object({ before: estimate, after: estimate, sources: z.array(z.string()).optional() });
export type CostChange = z.infer<typeof costChange>;

/** `share` is the part of a month that the machine is billed for, and the whole by default. */
export type BilledMachine = MachineType & { share?: number };

export const toCents = (amount: number): number => Math.round(amount * 100) / 100;

export function estimateOf(machines: BilledMachine[], prices: Pick<Prices, 'of'>): Estimate {
  const amounts: Record<string, number> = {};
  const unpriced = new Map<string, number>();
  for (const machine of machines) {
    const price = prices.of(machine);
    if (price) amounts[price.currency] = (amounts[price.currency] ?? 0) + price.monthly * (machine.share ?? 1);
    else unpriced.set(machine.size, (unpriced.get(machine.size) ?? 0) + 1);
  }
  const { USD: priced = 0, ...otherCurrencies } = mapValues(amounts, toCents);
  return {
    priced,
    ...(Object.keys(otherCurrencies).length > 0 && { otherCurrencies }),
    unpriced: [...unpriced].map(([size, machines]) => ({ size, machines })),
  };
}

/** The whole amount in US dollars, or null when any of it is unknown or in another currency. */
export const totalOf = ({ priced, otherCurrencies, unpriced }: Estimate): number | null =>
  unpriced.length > 0 || otherCurrencies ? null : priced;

/** The priced part, by currency. */
export const amountsOf = ({ priced, otherCurrencies }: Estimate): Record<string, number> => ({
  ...((priced > 0 || !otherCurrencies) && { USD: priced }),
  ...otherCurrencies,
});

export const sourceText = ({ source, date }: Price): string => (date ? `${source} (${date})` : source);

/** A flexible shape's cores and memory are only in the setting, as in `VM.Standard.E5.Flex/1/4`. */
const fullSize = (own: string | null | undefined, setting = 'an unknown size'): string =>
  own && !setting.startsWith(`${own}/`) ? own : setting;

/** The machines on record, each with what its price depends on. */
export function typedMachines(of: Deployment): (MachineType & { machine: Machine })[] {
  const clusters = clusterRecordsOf(of);
  return of.machines.map((machine) => {
    const cluster = machine.foreign ? undefined : clusters.find(({ name }) => name === prefixOf(machine.name));
    const region = cluster?.region ?? machine.zone ?? undefined;
    return { machine, broker: machine.broker ?? of.broker, size: fullSize(machine.size, cluster?.size), region };
  });
}

/** The share of a month for which a machine is on, if nobody changes anything. */
function shareOn({ schedule }: Deployment, { stopped, stoppedBySchedule }: Machine, isOnSchedule: boolean): number {
  // A schedule starts only the machines that it has stopped.
  if (stopped && !(schedule && stoppedBySchedule)) return 0;
  return isOnSchedule ? runningShare(schedule) : 1;
}

/** The machines on record, with stops and the schedule counted where the cloud does not bill a stopped machine. */
export const billedMachines = (of: Deployment, prices: Prices, onSchedule: Set<Machine>) =>
  typedMachines(of).map((each) => {
    const on = shareOn(of, each.machine, onSchedule.has(each.machine));
    return { ...each, on, share: prices.isFreeWhenStopped(each) ? on : 1 };
  });

export type SizedMachine = Pick<Machine, 'name' | 'size'>;

/** Each machine's size once a plan is applied: the plan's where it sets one, or else the record's. */
export function plannedSizes(
  revision: Pick<ClusterPart, 'name' | 'spec' | 'holes' | 'settings' | 'machine'>,
  machines: SizedMachine[],
  changes: Change[],
): string[] {
  const { settings, machine: shape } = revision;
  const { size: attribute } = shape.attributes;
  const { path, resource = shape.resource } = typeof attribute === 'object' ? attribute : { path: attribute };
  // A state wraps an attribute of no fixed type in `value`, and a plan does not.
  const paths = [path, path?.replace('.value.', '.')];
  const sizes = new Map(machines.map((each) => [each.name, each.size]));
  for (const { type, key, action, differences } of changes) {
    const set = type === resource && action !== 'delete' && differences.find((each) => paths.includes(each.path));
    if (set) sizes.set(String(key), /^"(.+)"$/.exec(set.after)?.[1] ?? null);
  }
  return machineNames(revision).map((each) => fullSize(sizes.get(each), settings.size?.toString()));
}

/** Returns why a cost change needs approval: the cost may rise, and may end above the limit. Otherwise undefined. */
export function costReason({ before, after }: CostChange, limit: number): string | undefined {
  const rule = `policy.approveAboveMonthlyCost (${dollarText(limit)})`;
  const had = (size: string) => before.unpriced.find((each) => each.size === size)?.machines ?? 0;
  const rises =
    Object.entries(amountsOf(after)).some(([currency, amount]) => amount > (amountsOf(before)[currency] ?? 0)) ||
    after.unpriced.some(({ size, machines }) => machines > had(size));
  if (!rises) return undefined;
  if (after.unpriced.length > 0) return `its cost is unknown and may be above ${rule}`;
  if (after.otherCurrencies) return `its cost is not all in US dollars and may be above ${rule}`;
  return after.priced > limit ? `it would cost ${dollarText(after.priced)} a month, above ${rule}` : undefined;
}
