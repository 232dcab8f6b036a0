import { z } from 'zod';
import { settingValues } from '../clouds/settings.ts';
import { accountInUse } from '../deployments/accounts.ts';
import { costChange } from '../deployments/cost.ts';
import { personalKey } from '../deployments/personal-keys.ts';
import { scheduleTimes } from '../deployments/schedule.ts';
import { operation } from '../engines/terraform/operations.ts';
import { type Change, type PlanAction, planAction } from '../engines/terraform/plan.ts';
import { shortDigest } from '../lib/digest.ts';
import { engineVersion, type Revision } from '../stacks/revision.ts';
import { otherRef } from '../stacks/sources/commits.ts';
import { machineWork } from './machine-work.ts';
import { MOST_ITEMS, type PlanItem, type PlanSummary, planItem, planSummary, summariseItems } from './plan-summary.ts';
import { recovered } from './recovered.ts';
import { batch } from './roll.ts';
import { templateVerdict } from './template-verdict.ts';

/** Terraform's changes, by address. They hold secret values, and are never shown. */
export const plannedChanges = z.record(
  z.string(),
  z.object({
    action: planAction,
    id: z.string().optional(),
    /** For an update: each `path=value` that it sets. A value that is not known yet has only its path. */
    sets: z.array(z.string()),
    /** For a create or a replacement: the new object's attributes, and Terraform's mask of those not known yet. */
    after: z.unknown().optional(),
    afterUnknown: z.unknown().optional(),
    hasProvisioners: z.boolean().optional(),
  }),
);
export type PlannedChanges = z.infer<typeof plannedChanges>;

export function plannedChangesOf(changes: Change[]): PlannedChanges {
  const entries = changes.map(({ address, action, id, differences, after, afterUnknown, hasProvisioners }) => {
    if (action !== 'update') return [address, { action, id, sets: [], after, afterUnknown, hasProvisioners }];
    return [
      address,
      { action, id, sets: differences.map(({ path, after, known }) => (known ? `${path}=${after}` : path)) },
    ];
  });
  return Object.fromEntries(entries);
}

export const addressesWith = (changes: PlannedChanges, ...actions: PlanAction[]): string[] =>
  Object.entries(changes).flatMap(([address, { action }]) => (actions.includes(action) ? address : []));

const powerChange = z.object({
  machine: z.string(),
  power: z.enum(['running', 'stopped']),
  /** The command named this machine, so the change is no surprise to the requester. */
  named: z.boolean().optional(),
  losesDisk: planItem.shape.losesDisk,
});
export type PowerChange = z.infer<typeof powerChange>;

/** A region or a size that `policy.regions` and `policy.sizes` must allow. `sizes` has the cloud's size aliases. */
const placement = z.object({
  broker: z.string(),
  settings: settingValues,
  sizes: z.object({ small: z.string(), medium: z.string(), large: z.string() }),
});
export type Placement = z.infer<typeof placement>;

/** Where a stack's plan creates a resource. `region` is absent if it is known only after the apply. */
const plannedRegion = z.object({ broker: z.string(), resource: z.string(), region: z.string().optional() });
export type PlannedRegion = z.infer<typeof plannedRegion>;

/** A cluster's number of machines. `siblings` counts those of the deployment's other clusters on the same broker. */
const machineCount = z.object({ broker: z.string(), now: z.number(), wanted: z.number(), siblings: z.number() });
export type MachineCount = z.infer<typeof machineCount>;

/** All that a run would change. The policy decides on it, and an approval covers it and nothing else. */
export const proposal = z.object({
  deploymentId: z.string(),
  generation: z.number(),
  /** The deployment's own broker comes first. */
  brokers: z.array(z.string()),
  accounts: z.array(accountInUse).optional(),
  engine: engineVersion,
  /** The digest of the revision that it would store, which holds the templates, steps and playbooks. */
  revision: z.string().optional(),
  /** The commits that it takes in place of those at the stack's own refs. */
  otherRefs: z.array(otherRef).optional(),

  /** The digest of the saved plan, or of the edited state that the plan was made from. */
  savedPlan: z.string().optional(),
  /** The plan's `-target` addresses. Only a roll's batch has them, or a run while a roll is unfinished. */
  targets: z.array(z.string()).optional(),
  changes: plannedChanges.default({}),
  /** Every change as a person reads it, the most destructive first. */
  items: z.array(planItem).default([]),
  /** Terraform's actions, imports and moves. An action's arguments hold secret values, and are never shown. */
  operations: z
    .array(operation.extend({ after: z.unknown().optional(), afterUnknown: z.unknown().optional() }))
    .default([]),
  /** The stack's outputs that change, if no resource does. Other deployments may read them. */
  outputs: z.array(z.string()).default([]),
  destroysAll: z.boolean().default(false),

  templates: z.array(templateVerdict).default([]),
  /** The version of the backend's state that an edited state is to replace. */
  replacesState: z.string().optional(),
  /** The machines that leave the state with no plan. */
  forgets: z.array(z.string()).default([]),
  /** The run whose cut-off apply is to be reconciled. */
  recovers: z.string().optional(),
  recovered: recovered.optional(),
  power: z.array(powerChange).default([]),
  /** The schedule that it sets. `power` then has the stops that the schedule will make, and none is made now. */
  schedule: scheduleTimes.extend({ whileProtected: z.boolean() }).optional(),
  /** The deployment's schedule calls for `power`. */
  scheduled: z.boolean().optional(),

  /** The join-ups, steps and playbooks that may follow. Absent from a plan of formats 1 to 3, which allows any. */
  onMachines: z.array(machineWork).optional(),
  /** Set for a run with `batch=`. */
  batches: z.array(batch).optional(),
  outage: planSummary.shape.outage,
  /** The personal keys that it adds, for a new deployment's creator or by a share, or that it removes. */
  personalKeys: z.object({ change: z.enum(['create', 'share', 'revoke']), keys: z.array(personalKey) }).optional(),
  destroySteps: z.array(z.string()).default([]),
  skipsSteps: z.boolean().default(false),
  play: z
    .object({
      name: z.string(),
      /** Covers the files, the machines and the variables. */
      digest: z.string(),
      needsApproval: z.boolean(),
      /** Set for check mode. `doubt` says why the check might change something. */
      check: z.object({ doubt: z.string().optional() }).optional(),
    })
    .optional(),
  exec: z
    .object({
      /** Absent for a typed command. */
      task: z.string().optional(),
      /** Covers the command, its variables and settings, and each machine's instance. */
      digest: z.string(),
      needsApproval: z.boolean(),
      readOnly: z.boolean(),
    })
    .optional(),

  placements: z.array(placement).default([]),
  regions: z.array(plannedRegion).default([]),
  machineCounts: z.array(machineCount).default([]),
  cost: costChange.optional(),
  publicPorts: z.array(z.string()).optional(),
  /** What might be lost but cannot be known. Each needs approval, and completes the sentence "It waits because". */
  doubts: z.array(z.string()).default([]),
});
export type Proposal = z.infer<typeof proposal>;
export type ProposalParts = Partial<z.input<typeof proposal>>;

export const digestOf = (of: Proposal | Revision): string => shortDigest(JSON.stringify({ ...of, edges: undefined }));

/** Shows a start or a stop as an update of the machine, unless the plan creates or deletes that machine. */
function withPowerChange(items: PlanItem[], { machine, power, losesDisk }: PowerChange): PlanItem[] {
  const planned = items.find(({ resource }) => resource === machine);
  if (planned && planned.action !== 'update') return items;
  const item: PlanItem = {
    action: 'update',
    resource: machine,
    attributes: [...new Set([...(planned?.attributes ?? []), 'power'])],
    stopsMachine: power === 'stopped' || Boolean(planned?.stopsMachine),
    losesDisk: losesDisk || planned?.losesDisk,
  };
  return planned ? items.map((each) => (each === planned ? item : each)) : [...items, item];
}

/** Returns every change to a resource, whether Terraform or the cloud's API makes it. */
export const allItemsOf = ({ items, power }: Proposal): PlanItem[] => power.reduce(withPowerChange, items);

/** Returns the shortened form that a card shows. */
export function summaryOf(of: Proposal): PlanSummary {
  const { templates, cost, publicPorts, destroySteps, operations, outputs, forgets, onMachines = [] } = of;
  const leaving = [
    ...forgets,
    ...(of.recovered ?? []).flatMap(({ resource, edit }) => (edit === 'removed' ? resource : [])),
  ];
  const operationCounts = { action: 0, import: 0, move: 0 };
  for (const { kind } of operations) operationCounts[kind]++;
  return {
    digest: digestOf(of),
    ...summariseItems(allItemsOf(of)),
    ...(operations.length > 0 && {
      operations: operations.slice(0, MOST_ITEMS).map((each) => operation.parse(each)),
      operationCounts,
    }),
    ...(outputs.length > 0 && { outputs }),
    ...(leaving.length > 0 && { forgets: leaving }),
    ...(onMachines.length > 0 && {
      onMachines: onMachines.map((each) => ({
        ...each,
        targets: each.targets.slice(0, 5),
        count: each.targets.length,
      })),
    }),
    ...(templates.length > 0 && { templates }),
    ...(destroySteps.length > 0 && { destroySteps }),
    ...(of.outage && !of.batches && { outage: of.outage }),
    ...(of.personalKeys && of.personalKeys.change !== 'revoke' && { addsKeys: of.personalKeys.keys }),
    ...(of.schedule && { schedule: of.schedule }),
    cost,
    publicPorts,
  };
}
