import { z } from 'zod';
import { ignoreStatuses } from '../../http/client.ts';
import { parseJson } from '../../lib/json.ts';
import { poll } from '../../lib/poll.ts';
import { UserError } from '../../lib/user-error.ts';
import { importing, type Operation, stateOperationsOf, triggerOf } from '../terraform/operations.ts';
import { type Change, type Plan, planAction, readPlan } from '../terraform/plan.ts';
import type { HcpApi } from './api.ts';
import { TITLE } from './errors.ts';
import type { Stage } from './runs.ts';

const JSON_WAIT_MS = 300_000;
const HARMLESS = ['noop', 'read', 'move', 'import'];

const plannedChange = z.object({
  type: z.literal('planned_change'),
  change: z.object({
    action: z.string(),
    previous_resource: z.object({ addr: z.string() }).optional(),
    importing: importing.optional(),
    resource: z.object({
      addr: z.string(),
      resource_type: z.string(),
      resource_key: z.union([z.string(), z.number()]).nullish(),
    }),
  }),
});

const plannedAction = z.object({
  type: z.literal('planned_action_invocation'),
  invocation: z.object({
    action_addr: z.object({ addr: z.string() }),
    lifecycle_trigger: z.object({ triggering_resource: z.object({ addr: z.string() }), triggering_event: z.string() }),
  }),
});

/** How much of a plan the token may see: all, all but sensitive values, or only what is done to which resource. */
export type PlanVisibility = 'full' | 'redacted' | 'outline';

/** Reads a finished plan in as much detail as the token allows. `log` is the plan's log, line by line. */
export async function readRemotePlan(
  api: HcpApi,
  stage: Stage,
  log: string[],
): Promise<{ plan: Plan; visibility: PlanVisibility }> {
  const full = await planJson(api, stage, 'json-output');
  if (full) return { plan: readPlan(full), visibility: 'full' };

  const outline = outlineOf(stage, log);
  const json = await planJson(api, stage, 'json-output-redacted');
  const redacted = json ? readPlan(json) : undefined;
  // HashiCorp does not document the redacted format, so it is used only if it has every change that the plan counts.
  const operations = log.map(parseJson).flatMap(loggedOperations);
  if (redacted && uncounted(stage, redacted.changes).length === 0 && redacted.operations.length >= operations.length)
    return { plan: { ...redacted, isPartial: true }, visibility: 'redacted' };
  return { plan: { ...readPlan('{}'), changes: outline, operations, isPartial: true }, visibility: 'outline' };
}

function loggedOperations(event: unknown): Operation[] {
  const change = plannedChange.safeParse(event).data?.change;
  if (change) return stateOperationsOf(change.resource.addr, change.previous_resource?.addr, change.importing);
  const { action_addr: action, lifecycle_trigger: by } = plannedAction.safeParse(event).data?.invocation ?? {};
  if (!action || !by) return [];
  return [
    { kind: 'action', address: action.addr, source: triggerOf(by.triggering_event, by.triggering_resource.addr) },
  ];
}

/** Downloads the plan's JSON. Returns false if the token may not read it. */
function planJson(api: HcpApi, { id }: Stage, form: string): Promise<string | false> {
  return poll(async (waitedMs) => {
    const json = await api.download('read the plan', `plans/${id}/${form}`).catch(ignoreStatuses(401, 403, 404, 422));
    if (!json) return false;
    if (json.length > 0) return String(json);
    if (waitedMs < JSON_WAIT_MS) return undefined;
    throw new UserError(`${TITLE} has planned, but does not give the plan.`, 'Try again later.');
  });
}

function outlineOf(stage: Stage, log: string[]): Change[] {
  const logged = log.flatMap((line): Change[] => {
    const change = plannedChange.safeParse(parseJson(line)).data?.change;
    if (!change || HARMLESS.includes(change.action)) return [];
    const { addr: address, resource_type: type, resource_key: key } = change.resource;
    const action = change.action === 'remove' ? 'forget' : (planAction.safeParse(change.action).data ?? 'replace');
    return [{ address, type, key: key ?? undefined, action, forcedBy: [], differences: [] }];
  });
  return [...logged, ...uncounted(stage, logged)];
}

/**
 * Returns a placeholder for each change that the plan's totals count but `known` lacks. A replacement counts as both a
 * create and a delete.
 */
function uncounted({ attributes }: Stage, known: Change[]): Change[] {
  const counts = [
    ['create', attributes['resource-additions']],
    ['update', attributes['resource-changes']],
    ['delete', attributes['resource-destructions']],
  ] as const;
  return counts.flatMap(([action, counted]) => {
    const seen = known.filter((each) => each.action === action || (each.action === 'replace' && action !== 'update'));
    return Array.from({ length: Math.max(0, (counted ?? 0) - seen.length) }, (_, at) => ({
      address: `unnamed resource to ${action} ${at + 1}`,
      type: '',
      action,
      forcedBy: [],
      differences: [],
    }));
  });
}

/** Whether the part of the plan that the token cannot see could hold a change that needs approval. */
export function mayHideRiskyChanges({ changes }: Plan, visibility: PlanVisibility, stage: Stage): boolean {
  if (visibility === 'outline') return changes.length > 0 || stage.attributes['has-changes'] !== false;
  return visibility === 'redacted' && changes.some(({ action }) => action === 'update');
}
