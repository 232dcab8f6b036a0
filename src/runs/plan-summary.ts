import { z } from 'zod';
import { costChange } from '../deployments/cost.ts';
import { personalKey } from '../deployments/personal-keys.ts';
import { scheduleTimes } from '../deployments/schedule.ts';
import { operation } from '../engines/terraform/operations.ts';
import { type Change, type PlanAction, planAction } from '../engines/terraform/plan.ts';
import { isAtOrUnder } from '../lib/dotted-paths.ts';
import { naturally } from '../lib/words.ts';
import { verbatim } from '../secrets/shown.ts';
import { attributesThatStopMachine, labelOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import { machineWork } from './machine-work.ts';
import { templateVerdict } from './template-verdict.ts';

export const planItem = z.object({
  action: planAction,
  /** A machine's name, or else a Terraform address. */
  resource: z.string(),
  /** The attributes that force a replacement, or that an update changes. */
  attributes: z.array(z.string()),
  stopsMachine: z.boolean(),
  /** The stop erases a local or instance-store disk. */
  losesDisk: z.boolean().optional(),
});
export type PlanItem = z.infer<typeof planItem>;

export const planSummary = z.object({
  digest: verbatim(z.string()),
  counts: z.record(planAction, z.number()),
  stops: z.number(),
  /** The most destructive changes first, and only as many as a card could show. The diff has them all. */
  items: z.array(planItem),
  /** As many as a card could show, the actions first, and how many there are of each kind. */
  operations: z.array(operation).optional(),
  operationCounts: z.record(operation.shape.kind, z.number()).optional(),
  outputs: z.array(z.string()).optional(),
  forgets: z.array(z.string()).optional(),
  /** Each with its first few targets, and how many it has. */
  onMachines: z.array(machineWork.extend({ count: z.number() })).optional(),
  templates: z.array(templateVerdict).optional(),
  /** The personal keys that it puts on the machines. */
  addsKeys: verbatim(z.array(personalKey)).optional(),
  schedule: scheduleTimes.optional(),
  cost: costChange.optional(),
  /** The ports that are open to everyone once it is applied. */
  publicPorts: z.array(z.string()).optional(),
  /** The clusters whose machines would all be down at once, and whether the command can take `batch=`. */
  outage: z.object({ clusters: z.array(z.string()), canRoll: z.boolean() }).optional(),
  /** The titles of the destroy steps that the plan's deletions trigger. */
  destroySteps: z.array(z.string()).optional(),
});
export type PlanSummary = z.infer<typeof planSummary>;

export const MOST_ITEMS = 200;

const severityRank = (action: PlanAction) => planAction.options.indexOf(action);

export const mostSevereFirst = (changes: Change[]): Change[] =>
  changes.toSorted((a, b) => severityRank(a.action) - severityRank(b.action) || naturally(a.address, b.address));

/** Describes each change for people, the most destructive first. */
export function planItemsOf(changes: Change[], revision: Revision): PlanItem[] {
  // A block that is sensitive or not yet known changes as a whole, and what stops a machine may be inside it.
  const stopping = (change: Change, path: string) =>
    attributesThatStopMachine(revision, change).some((cause) => isAtOrUnder(path, cause) || isAtOrUnder(cause, path));
  const items = mostSevereFirst(changes).map((change): PlanItem => {
    const paths = change.action === 'update' ? change.differences.map(({ path }) => path) : [];
    const known = change.differences.filter((each) => each.known && change.action === 'update').map(({ path }) => path);
    return {
      action: change.action,
      resource: labelOf(revision, change),
      attributes: change.action === 'replace' ? change.forcedBy : known,
      stopsMachine: paths.some((path) => stopping(change, path)),
    };
  });
  return items.sort(
    (a, b) => severityRank(a.action) - severityRank(b.action) || Number(b.stopsMachine) - Number(a.stopsMachine),
  );
}

export function summariseItems(items: PlanItem[]): Pick<PlanSummary, 'counts' | 'stops' | 'items'> {
  const counts = { delete: 0, replace: 0, forget: 0, update: 0, create: 0 };
  for (const { action } of items) counts[action]++;
  return { counts, stops: items.filter((item) => item.stopsMachine).length, items: items.slice(0, MOST_ITEMS) };
}

type Losing = { action: string; stopsMachine?: boolean; losesDisk?: boolean };

/** What a change loses: its resource, a local disk, or with a plain stop only the machine's uptime. */
export function lossOf({ action, stopsMachine, losesDisk }: Losing): 'resource' | 'disk' | 'uptime' | undefined {
  if (action === 'delete' || action === 'replace' || action === 'forget') return 'resource';
  if (losesDisk) return 'disk';
  return stopsMachine ? 'uptime' : undefined;
}

/** A plain stop is shown as a loss, but a start undoes it, so it is not destructive. */
export const isDestructive = ({ items, templates = [] }: Pick<PlanSummary, 'items' | 'templates'>): boolean =>
  items.map(lossOf).some((loss) => loss && loss !== 'uptime') || templates.some(({ losses }) => losses.length > 0);

export const changesIn = ({ counts }: Pick<PlanSummary, 'counts'>): number =>
  Object.values(counts).reduce((sum, each) => sum + each, 0);
