import { type RemoteRun, readRun, sendRunAction } from '../../engines/hcp/runs.ts';
import type { Workspace } from '../../engines/hcp/workspace.ts';
import type { Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { recoverUntrackedApply } from './confirmation.ts';

/** Returns a remote run's message. The message identifies the run, even if the remote id never reached Redis. */
export const remoteRunMessage = ({ id, command, requester }: Run): string =>
  `Muster ${id}: ${command}${requester ? `, asked by ${requester.name}` : ''}`.slice(0, 500);

export const musterRunIdOf = ({ message }: RemoteRun): string | undefined => /^Muster (r-\w+):/.exec(message)?.[1];

/**
 * Ends the given remote runs that Muster started and nobody has confirmed, since each one blocks the workspace's queue.
 * An apply is left to finish. Returns the ids of Muster's remote runs that have not ended yet.
 */
export async function withdrawRemoteRuns(
  services: Services,
  workspace: Workspace,
  remotes: RemoteRun[],
  why: string,
): Promise<string[]> {
  const { api } = workspace;
  const unended: string[] = [];
  for (const seen of remotes) {
    const runId = musterRunIdOf(seen);
    if (!runId) continue;
    const action = seen.can.discard ? 'discard' : seen.can.cancel && !seen.confirmed && 'cancel';
    if (action) {
      await supersede(services, runId, why);
      await sendRunAction(api, seen.id, action, why);
    }
    const remote = action ? await readRun(api, seen.id) : seen;
    if (!remote.ended) unended.push(remote.id);
    const run = remote.confirmed ? await services.runs.get(runId) : undefined;
    if (run && isOutsideGate(run, remote)) await recoverUntrackedApply(services, workspace, runId, remote);
  }
  return unended;
}

/** Whether a confirmed remote run is one that its Muster run never went on to apply. */
function isOutsideGate(run: Run, { id, confirmedBy, createdBy }: RemoteRun): boolean {
  // A run that ended while it planned again, or during its destroy steps, has begun, but not its apply.
  if (!run.applyBegun || run.phase === 'planning' || run.phase === 'retiring') return true;
  // A retry's plan becomes the run's own only once Muster has checked it.
  return id !== run.remote?.id && Boolean(confirmedBy && createdBy && confirmedBy !== createdBy);
}

/** Supersedes a run that awaits approval. Muster can hold two waiting plans, but an HCP Terraform workspace cannot. */
function supersede({ store, runs }: Services, runId: string, problem: string): Promise<void> {
  return store.transact(async (tx) => {
    const run = await runs.get(runId, tx);
    if (run?.status === 'awaiting-approval') await runs.move(tx, run, 'superseded', { outcome: { problem } });
  });
}
