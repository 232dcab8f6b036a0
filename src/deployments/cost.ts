import { z } from 'zod';
import type { PriceOf } from '../clouds/prices.ts';
import type { Change } from '../engines/terraform/plan.ts';
import { machineNames } from '../stacks/cluster/overrides.ts';
import type { ClusterPart } from '../stacks/revision.ts';
import type { Deployment } from './deployment.ts';

const estimate = z.object({
  /** US dollars a month, for the machines that have a price. */
  priced: z.number(),
  /** How many machines have none, by size. */
  unpriced: z.array(z.object({ size: z.string(), machines: z.number() })),
});
export type Estimate = z.infer<typeof estimate>;

export const costChange = z.object({ before: estimate, after: estimate });
export type CostChange = z.infer<typeof costChange>;

export function sumOf(estimates: Estimate[]): Estimate {
  const unpriced = new Map<string, number>();
  for (const { size, machines } of estimates.flatMap((each) => each.unpriced)) {
    unpriced.set(size, (unpriced.get(size) ?? 0) + machines);
  }
  return {
    priced: Math.round(estimates.reduce((sum, { priced }) => sum + priced, 0) * 100) / 100,
    unpriced: [...unpriced].map(([size, machines]) => ({ size, machines })),
  };
}

export function estimateOf(sizes: string[], priceOf: PriceOf): Estimate {
  const estimates = sizes.map((size) => {
    const price = priceOf(size);
    return { priced: price ?? 0, unpriced: price === undefined ? [{ size, machines: 1 }] : [] };
  });
  return sumOf(estimates);
}

/** The whole amount, or null when any of it is unknown. */
export const totalOf = ({ priced, unpriced }: Estimate): number | null => (unpriced.length > 0 ? null : priced);

export const dollarText = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }).format;

/** A flexible shape's cores and memory are only in the setting, as in `VM.Standard.E5.Flex/1/4`. */
const fullSize = (own: string | null | undefined, setting = 'an unknown size'): string =>
  own && !setting.startsWith(`${own}/`) ? own : setting;

/** What the machines on record cost, each at its own broker's prices. */
export function recordedCost(
  { machines, size, broker }: Pick<Deployment, 'machines' | 'size' | 'broker'>,
  pricesOf: (broker: string) => PriceOf,
): Estimate {
  return sumOf(machines.map((each) => estimateOf([fullSize(each.size, size)], pricesOf(each.broker ?? broker))));
}

export type SizedMachine = Pick<Deployment['machines'][number], 'name' | 'size'>;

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
  const rises = after.priced > before.priced || after.unpriced.some(({ size, machines }) => machines > had(size));
  if (!rises) return undefined;
  if (after.unpriced.length > 0) return `its cost is unknown and may be above ${rule}`;
  return after.priced > limit ? `it would cost ${dollarText(after.priced)} a month, above ${rule}` : undefined;
}
