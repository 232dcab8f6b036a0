import { z } from 'zod';
import { ignoreStatuses } from '../../http/client.ts';
import { type HcpApi, relatedId, relation, resource } from './api.ts';
import type { Workspace } from './workspace.ts';

const ENDED = [
  'applied',
  'planned_and_finished',
  'policy_soft_failed',
  'discarded',
  'errored',
  'canceled',
  'force_canceled',
];
/** Statuses of a planned run that waits for someone to override a policy or a run task in HCP Terraform. */
const HELD = ['policy_override', 'tf_policy_override', 'post_plan_awaiting_decision'];
const CONFIRMED = ['confirmed', 'queuing_apply', 'apply_queued', 'applying', 'applied'];

const time = z.string().nullish();
const allowed = z.boolean().default(false);

/** Run statuses differ between releases, so any status that is not listed above is treated as transitional. */
const remoteRun = resource({
  status: z.string(),
  message: z.string().nullish(),
  'status-timestamps': z.object({ 'confirmed-at': time, 'force-canceled-at': time }).nullish(),
  actions: z.object({
    'is-confirmable': allowed,
    'is-discardable': allowed,
    'is-cancelable': allowed,
    'is-force-cancelable': allowed,
  }),
})
  .extend({ relationships: z.object({ 'confirmed-by': relatedId, 'created-by': relatedId }) })
  .transform(({ id, attributes: { status, actions, ...attributes }, relationships }) => ({
    id,
    status,
    message: attributes.message ?? '',
    ended: ENDED.includes(status),
    held: HELD.includes(status) && !actions['is-confirmable'],
    confirmed: Boolean(attributes['status-timestamps']?.['confirmed-at']) || CONFIRMED.includes(status),
    killed: Boolean(attributes['status-timestamps']?.['force-canceled-at']) || status === 'force_canceled',
    confirmedBy: relationships['confirmed-by'],
    createdBy: relationships['created-by'],
    can: {
      apply: actions['is-confirmable'],
      discard: actions['is-discardable'],
      cancel: actions['is-cancelable'],
      'force-cancel': actions['is-force-cancelable'],
    },
  }));
export type RemoteRun = z.infer<typeof remoteRun>;

const total = z.number().nullish();
const stage = resource({
  status: z.string().optional(),
  'log-read-url': z.string().nullish(),
  'has-changes': z.boolean().nullish(),
  'resource-additions': total,
  'resource-changes': total,
  'resource-destructions': total,
}).extend({ type: z.string() });
/** A run's plan, or its apply. */
export type Stage = z.infer<typeof stage>;

export type RunInFull = RemoteRun & { plan?: Stage; apply?: Stage };

/** Its value is HCL. It overrides all but a priority variable set, and whoever can read the run sees it. */
export interface RunVariable {
  key: string;
  value: string;
}

export interface RemoteRunRequest {
  configuration: string;
  message: string;
  /** A plan-only run can never be applied, and does not wait in the workspace's queue. */
  planOnly: boolean;
  destroy?: boolean;
  replace?: string[];
  refresh?: boolean;
  variables?: RunVariable[];
}

export const remoteRunUrl = (workspace: Workspace, remoteId: string): string => `${workspace.url}/runs/${remoteId}`;

export function startRun({ api, id }: Workspace, request: RemoteRunRequest): Promise<RemoteRun> {
  const attributes = {
    message: request.message,
    'auto-apply': false,
    'plan-only': request.planOnly,
    'is-destroy': request.destroy,
    refresh: request.refresh,
    'replace-addrs': request.replace?.length ? request.replace : undefined,
    variables: request.variables?.length ? request.variables : undefined,
  };
  const relationships = {
    workspace: relation('workspaces', id),
    'configuration-version': relation('configuration-versions', request.configuration),
  };
  return api.create('start a run', 'runs', { type: 'runs', attributes, relationships }, remoteRun);
}

export async function readRun(api: HcpApi, id: string): Promise<RunInFull> {
  const reply = z.object({ data: remoteRun, included: z.array(stage).default([]) });
  const { data, included } = await api.document('read the run', `runs/${id}?include=plan,apply`, reply);
  const stageOf = (wanted: string) => included.find(({ type }) => type === wanted);
  return { ...data, plan: stageOf('plans'), apply: stageOf('applies') };
}

/**
 * The newest runs that could change something: the listing leaves out those that only plan. A user may list runs only
 * 30 times a minute, so never poll this: read each run by its id.
 */
export const recentRuns = ({ api, id }: Workspace, signal?: AbortSignal): Promise<RemoteRun[]> =>
  api.get('list runs', `workspaces/${id}/runs?page%5Bsize%5D=50`, z.array(remoteRun), signal);

/** Sends an action to a run. Returns false if the run's status has changed and no longer allows the action. */
export async function sendRunAction(
  api: HcpApi,
  id: string,
  action: keyof RemoteRun['can'],
  comment: string,
): Promise<boolean> {
  const sent = api.act(`${action} the run`, 'POST', `runs/${id}/actions/${action}`, { comment });
  return (await sent.catch(ignoreStatuses(409))) !== undefined;
}

export async function confirmerOf(api: HcpApi, { confirmedBy }: RemoteRun): Promise<string> {
  if (!confirmedBy) return 'someone';
  const user = resource({ username: z.string().nullish() });
  const found = await api.get('read a user', `users/${confirmedBy}`, user).catch(ignoreStatuses(403, 404));
  return found?.attributes.username ?? confirmedBy;
}

/** Returns the output of failed Sentinel policies. Other policies and run tasks report only in the web interface. */
export async function policyFailures(api: HcpApi, runId: string): Promise<string> {
  const purpose = 'read policy checks';
  const listed = api.list(purpose, `runs/${runId}/policy-checks`, resource({ status: z.string() }));
  const outputs: string[] = [];
  for (const { id, attributes } of (await listed.catch(ignoreStatuses(403, 404))) ?? []) {
    if (!attributes.status.endsWith('_failed')) continue;
    const output = await api.download(purpose, `policy-checks/${id}/output`).catch(ignoreStatuses(403, 404));
    outputs.push(String(output ?? ''));
  }
  return outputs.join('\n').trim();
}
