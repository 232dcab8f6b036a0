import { TITLE } from '../engines/hcp/errors.ts';
import { readRemotePlan } from '../engines/hcp/plan.ts';
import { readRun } from '../engines/hcp/runs.ts';
import type { Change } from '../engines/terraform/plan.ts';
import type { Job, JobResult } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { workspaceClientFor } from '../state/hcp/client.ts';
import { recoverUntrackedApply } from '../state/hcp/confirmation.ts';
import { isPlanned } from '../state/hcp/open.ts';
import { RemoteRunTracker } from '../state/hcp/open-runs.ts';
import { superseded } from './run-kind.ts';

async function readRemoteRun({ run, services, masker }: Job) {
  const workspaceRef = isPlanned(run) && (await new RemoteRunTracker(services.store).workspaceRefs.get(run.id));
  if (!workspaceRef || !run.remote) return undefined;
  const workspace = await workspaceClientFor(services.config(), workspaceRef, (secrets) =>
    masker.add(secrets),
  ).require();
  return { workspace, remote: await readRun(workspace.api, run.remote.id) };
}

/**
 * Looks at what has happened in HCP Terraform to a plan that waited for approval. Returns the run's result, or
 * undefined if the run can continue.
 */
export async function checkRemoteRun(job: Job): Promise<JobResult | undefined> {
  const { gate, applyBegun } = job.run;
  const found = applyBegun ? undefined : await readRemoteRun(job);
  if (!found) return undefined;
  const { workspace, remote } = found;
  if (remote.confirmed) {
    await job.retryWhileDown(() => recoverUntrackedApply(job.services, workspace, job.run.id, remote));
    return { status: 'superseded' };
  }
  if (remote.held && gate) {
    await addNotes(job, [`It was approved, but had not been overridden in ${TITLE}. Do that, and approve it again.`]);
    return { status: 'awaiting-approval', changes: { gate: { ...gate, approvals: [] } } };
  }
  if (!remote.ended || remote.status === 'planned_and_finished') return undefined;
  return superseded(`Its run in ${TITLE} was ${remote.status}.`);
}

/** Returns the changes of the remote apply that this worker takes over from a lost one. */
export async function remoteChanges(job: Job): Promise<Change[]> {
  const found = await readRemoteRun(job);
  await addNotes(job, [`Its worker was lost, and another has picked up the same run in ${TITLE}.`]);
  if (!found?.remote.plan) return [];
  const { plan } = await readRemotePlan(found.workspace.api, found.remote.plan, []);
  job.masker.add(plan.secrets);
  return plan.changes;
}
