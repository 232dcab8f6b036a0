import { TITLE } from '../../engines/hcp/errors.ts';
import { readRun, recentRuns } from '../../engines/hcp/runs.ts';
import { releaseOwnLock } from '../../engines/hcp/states.ts';
import type { Workspace, WorkspaceClient } from '../../engines/hcp/workspace.ts';
import type { Job } from '../../jobs/job.ts';
import { poll } from '../../lib/poll.ts';
import { UserError } from '../../lib/user-error.ts';
import { needsRecovery } from '../../policy/policy.ts';
import { isChange, traitsOf } from '../../runs/kinds.ts';
import type { Run } from '../../runs/run.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { WorkspaceRef } from './client.ts';
import { RemoteRunTracker } from './open-runs.ts';
import { cleanUpSameNameWorkspaces } from './upkeep.ts';
import { withdrawRemoteRuns } from './withdraw.ts';

/** Whether the run's remote plan is final. A run that lost its worker before that point is planned again. */
export const isPlanned = ({ remote, gate, applyBegun }: Run): boolean => Boolean(remote && (gate || applyBegun));

/**
 * Returns the deployment's workspace, creating it if needed. For a new change, first clears Muster's earlier runs from
 * the workspace's queue.
 */
export async function openWorkspace(
  job: Job,
  client: WorkspaceClient,
  workspaceRef: WorkspaceRef,
  revision: Revision,
): Promise<Workspace> {
  const { services, run } = job;
  const deployment = await services.deployments.get(run.deployment);
  const isBuilt = deployment?.id === run.deploymentId && deployment.resources.length > 0;
  const isNewChange = isChange(run) && !isPlanned(run);
  // Call the API before tracking the run: an entry with a wrong host or token could never be cleaned up.
  const found = await (isBuilt || isPlanned(run) ? client.require() : client.find());

  if (isNewChange || !found) {
    const tracker = new RemoteRunTracker(services.store);
    await job.commit(async (tx) => {
      tracker.open(tx, run.id, workspaceRef, isNewChange ? revision : undefined);
      if (isNewChange && deployment?.generation === 0)
        tracker.unbuilt.put(tx, run.id, { deployment, keys: await services.deployments.keys.get(deployment.id, tx) });
    });
    await cleanUpSameNameWorkspaces(services, workspaceRef);
  }
  const workspace = found ?? (await client.make());
  // A scheduled check does not hold the deployment's lease.
  if (!traitsOf(run).isCheck) await releaseOwnLock(workspace);
  if (isNewChange && found) await clearQueue(job, workspace);
  return workspace;
}

/** Ends Muster's earlier remote runs. In some statuses a run can be neither discarded nor cancelled, so this polls. */
async function clearQueue(job: Job, workspace: Workspace): Promise<void> {
  const why = `A newer run has taken its place in ${TITLE}: ${job.run.command} (${job.run.id}).`;
  const { api } = workspace;
  let unended: string[] | undefined;
  await poll(async (waitedMs) => {
    const remotes = unended
      ? await Promise.all(unended.map((id) => readRun(api, id)))
      : await recentRuns(workspace, job.interrupt.signal);
    unended = await withdrawRemoteRuns(job.services, workspace, remotes, why);
    const deployment = await job.deployment();
    if (deployment.unsettledBy) throw needsRecovery(deployment);
    if (unended.length === 0) return true;
    if (waitedMs < job.worker.engine.timeoutMs) return undefined;
    throw new UserError(`An earlier run does not end in ${TITLE}.`, `Stop it at ${workspace.url}`);
  }, job.interrupt.signal);
}
