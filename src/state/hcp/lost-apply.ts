import { TITLE } from '../../engines/hcp/errors.ts';
import { readRemotePlan } from '../../engines/hcp/plan.ts';
import { type RunInFull, recentRuns } from '../../engines/hcp/runs.ts';
import { erroredState } from '../../engines/hcp/states.ts';
import type { Workspace } from '../../engines/hcp/workspace.ts';
import type { Job } from '../../jobs/job.ts';
import { traitsOf } from '../../runs/kinds.ts';
import { withRunNote } from './confirmation.ts';
import { followRemoteRun } from './follow.ts';
import { withdrawRemoteRuns } from './withdraw.ts';

/** For `recover`: waits for the remote run of a lost apply to end, and returns any state that it failed to store. */
export async function awaitLostApply(job: Job, workspace: Workspace): Promise<string | undefined> {
  const { services } = job;
  const { unsettledBy } = await job.deployment();
  const lost = unsettledBy ? await services.runs.get(unsettledBy) : undefined;
  const why = `${job.run.command} (${job.run.id}) has taken its place in ${TITLE}.`;
  await withdrawRemoteRuns(services, workspace, await recentRuns(workspace, job.interrupt.signal), why);
  if (!lost?.remote) return undefined;

  const { run } = await followRemoteRun(job, workspace, lost.remote.id, {
    stage: 'apply',
    isOver: ({ ended }) => ended,
  });
  if (lost.confirmedOutsideBy) await recordResult(job, workspace, lost.id, run);
  return run.apply?.attributes.status === 'errored' ? erroredState(workspace, run.apply) : undefined;
}

/** Records how an apply that was confirmed outside Muster's gate has ended, and what it has left undone. */
async function recordResult(job: Job, { api }: Workspace, runId: string, { status, plan }: RunInFull): Promise<void> {
  const { runs } = job.services;
  const isApplied = status === 'applied';
  const event = isApplied ? `applied in ${TITLE} without approval` : `${status} in ${TITLE} during its apply`;
  const note = isApplied ? `It was applied in ${TITLE}.` : `Its apply in ${TITLE} ended as ${status}.`;
  const planned = plan ? (await readRemotePlan(api, plan, [])).plan.changes : [];
  const changes = planned.map(({ address, action, id }) => ({ address, action, id }));

  await job.commit(async (tx) => {
    const run = await runs.get(runId, tx);
    if (!run || run.notes.includes(note)) return;
    runs.record(tx, run, event, undefined, run.remote?.url);
    runs.save(tx, withRunNote(run, note));
    const destroys = Boolean(traitsOf(run).destroys);
    await job.updateDeployment(tx, {
      unapplied: isApplied && !destroys ? undefined : { run: runId, destroys, changes },
    });
  });
}
