import { TITLE } from '../../engines/hcp/errors.ts';
import { type RemoteRun, readRun, recentRuns } from '../../engines/hcp/runs.ts';
import { downloadState, emptyState } from '../../engines/hcp/states.ts';
import { safeDelete, type Workspace } from '../../engines/hcp/workspace.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import { ignoreStatuses } from '../../http/client.ts';
import { count } from '../../lib/words.ts';
import { isFirst, type Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { isActive, isFinal } from '../../runs/status.ts';
import { serves } from '../../runs/worker-registry.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import { type WorkspaceRef, workspaceClientFor } from './client.ts';
import { recoverUntrackedApply, withRunNote } from './confirmation.ts';
import { RemoteRunTracker } from './open-runs.ts';
import { musterRunIdOf, withdrawRemoteRuns } from './withdraw.ts';

const POLL_EVERY_MS = 3000;
/** Giving up is safe, because the deployment's next change clears the workspace's queue anyway. */
const GIVE_UP_MS = 86_400_000;

/** A periodic task: polls the remote runs of plans that await approval, and cleans up after runs that have ended. */
export async function maintainRemoteRuns(services: Services): Promise<void> {
  const tracker = new RemoteRunTracker(services.store);
  await attemptEach(await tracker.ids(), (id) => maintainRun(services, tracker, id));
}

async function maintainRun(services: Services, tracker: RemoteRunTracker, id: string): Promise<void> {
  const [run, workspaceRef] = [await services.runs.get(id), await tracker.workspaceRefs.get(id)];
  if (!workspaceRef || (run && isActive(run.status))) return;
  if (!serves(services.config().worker.brokers, [workspaceRef.broker])) return;
  const client = workspaceClientFor(services.config(), workspaceRef);
  if (!(await tracker.takeTurn(`${id}/${run?.status}`, POLL_EVERY_MS))) return;

  if (run && !isFinal(run.status)) return followDecision(services, await client.require(), run);
  try {
    await cleanUp(services, id, workspaceRef, await client.find());
  } catch (error) {
    if (services.now() - (run?.endedAt ?? 0) > GIVE_UP_MS)
      await services.store.transact(async (tx) => tracker.close(tx, id));
    throw error;
  }
}

async function followDecision(services: Services, workspace: Workspace, seen: Run): Promise<void> {
  const { store, runs } = services;
  const remote = seen.remote && (await readRun(workspace.api, seen.remote.id));
  // A remote run with nothing to apply ends right after its plan, which is not a rejection.
  if (!remote || remote.status === 'planned_and_finished' || !(remote.confirmed || remote.ended)) return;
  // If the last vote came meanwhile, the confirmation may be Muster's own.
  if ((await runs.get(seen.id))?.status !== 'awaiting-approval') return;
  if (remote.confirmed) return recoverUntrackedApply(services, workspace, seen.id, remote);

  await store.transact(async (tx) => {
    const run = await runs.get(seen.id, tx);
    if (run?.status !== 'awaiting-approval') return;
    await runs.move(tx, run, 'rejected', { outcome: { problem: `Its run in ${TITLE} was ${remote.status}.` } });
  });
}

/**
 * Discards the remote runs that an ended run has left, and deletes the workspace if the deployment no longer exists.
 */
async function cleanUp(
  services: Services,
  id: string,
  workspaceRef: WorkspaceRef,
  workspace?: Workspace,
): Promise<void> {
  const { store, runs, deployments } = services;
  const run = await runs.get(id);
  if (workspace && !(await endRemoteRuns(services, workspace, id, run))) return;

  let note: string | undefined;
  if (
    workspace &&
    (await deployments.get(workspaceRef.name))?.id !== workspaceRef.id &&
    !(await safeDelete(workspace))
  ) {
    const left = readState(await downloadState(workspace))?.resources.length;
    // The workspace is empty, so the delete failed only because it is locked or busy. It is retried later.
    if (!left) return;
    if (run && isFirst(run.request) && (await recentRuns(workspace)).every(({ confirmed }) => !confirmed)) {
      // Nothing was ever applied in this workspace, so its state is only a copy of the imported state.
      await emptyState(workspace);
      if (!(await safeDelete(workspace))) return;
    } else {
      note = `The workspace ${workspace.name} stays, as its state has ${count(left, 'resource')}: ${workspace.url}`;
    }
  }
  await store.transact(async (tx) => {
    const ended = await runs.get(id, tx);
    if (ended && note) runs.save(tx, withRunNote(ended, note));
    new RemoteRunTracker(store).close(tx, id);
  });
}

/**
 * Ends the remote runs that this run started, and returns whether all have ended. Lists the workspace's runs only as
 * the last step.
 */
async function endRemoteRuns(services: Services, workspace: Workspace, id: string, run?: Run): Promise<boolean> {
  const { api } = workspace;
  const by = run?.outcome.endedBy ? ` by ${run.outcome.endedBy.name}` : '';
  const why = `In Muster, run ${id} has ended: ${run?.status ?? 'forgotten'}${by}.`;
  const end = async (remotes: RemoteRun[]) =>
    (await withdrawRemoteRuns(services, workspace, remotes, why)).length === 0;

  const recorded = run?.remote && (await readRun(api, run.remote.id).catch(ignoreStatuses(404)));
  if (recorded && !(await end([recorded]))) return false;
  // A run that did not succeed may have started another remote run, whose id never reached Redis.
  if (run?.status === 'succeeded') return true;
  return end((await recentRuns(workspace)).filter((remote) => musterRunIdOf(remote) === id));
}

/**
 * Cleans up after earlier deployments or previews of the same name. If workspace names do not include `{id}`, the old
 * workspace must be deleted before the new one is created.
 */
export async function cleanUpSameNameWorkspaces(services: Services, { name }: WorkspaceRef): Promise<void> {
  const tracker = new RemoteRunTracker(services.store);
  for (const id of await tracker.ids()) {
    const workspaceRef = await tracker.workspaceRefs.get(id);
    if (workspaceRef?.name !== name || workspaceRef.hcp.workspace.includes('{id}')) continue;
    if (!serves(services.config().worker.brokers, [workspaceRef.broker])) continue;
    const run = await services.runs.get(id);
    if (!run || isFinal(run.status))
      await cleanUp(services, id, workspaceRef, await workspaceClientFor(services.config(), workspaceRef).find());
  }
}
