import { TITLE } from '../../engines/hcp/errors.ts';
import { mayHideRiskyChanges, readRemotePlan } from '../../engines/hcp/plan.ts';
import { policyFailures, type RemoteRun } from '../../engines/hcp/runs.ts';
import type { Workspace } from '../../engines/hcp/workspace.ts';
import { TerraformFailure } from '../../engines/terraform/failure.ts';
import type { Plan } from '../../engines/terraform/plan.ts';
import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { policyOf } from '../../policy/policy.ts';
import { traitsOf } from '../../runs/kinds.ts';
import { type FollowedRun, followRemoteRun } from './follow.ts';

const NEEDS_ADMIN = "Give the token's team admin rights on the workspace.";

export function stoppedAt(stage: string, { run, timedOut }: FollowedRun): string {
  if (timedOut) return `The run in ${TITLE} was stopped during ${stage} at its time limit (terraform.timeout).`;
  return run.status === 'errored' ? `${TITLE} could not ${stage}.` : `The run was ${run.status} in ${TITLE}.`;
}

const followPlan = (job: Job, workspace: Workspace, remoteId: string): Promise<FollowedRun> =>
  followRemoteRun(job, workspace, remoteId, {
    stage: 'plan',
    isOver: ({ ended, held, confirmed, can }: RemoteRun) => ended || held || confirmed || can.apply,
  });

/** Waits for a remote run's plan, and returns it with any extra approval reasons in `holds`. */
export async function awaitPlan(job: Job, workspace: Workspace, remoteId: string, planOnly: boolean): Promise<Plan> {
  const followed = await followPlan(job, workspace, remoteId);
  job.interrupt.signal.throwIfAborted();
  const { run, lines, diagnosis } = followed;
  const stage = run.plan;
  if (stage?.attributes.status !== 'finished' || (!run.confirmed && /discarded|canceled/.test(run.status)))
    throw new TerraformFailure(stoppedAt('plan', followed), diagnosis, false);

  const { plan, visibility } = await readRemotePlan(workspace.api, stage, lines);
  job.masker.add(plan.secrets);
  const isUnclear = mayHideRiskyChanges(plan, visibility, stage);
  if (traitsOf(job.run).isCheck) {
    if (!isUnclear || visibility !== 'outline') return plan;
    throw new UserError(`The plan has changes, and the token may not read it in ${TITLE} to tell drift.`, NEEDS_ADMIN);
  }

  if (run.held || (!run.confirmed && ['errored', 'policy_soft_failed'].includes(run.status))) {
    const words = await policyFailures(workspace.api, remoteId);
    const problem = `A policy or a run task in ${TITLE} does not allow this plan.`;
    if (!run.held && !planOnly) throw new Refusal(problem, 'Change what you ask for, or ask its owner.', words);
    job.log(words);
    if (planOnly) await addNotes(job, [problem]);
  }
  // The regions of a root module's providers appear only in the full plan.
  const { regions } = policyOf(job.services.config(), job.run.broker, job.pending.brokers);
  const mayBeMisplaced = visibility !== 'full' && regions && plan.changes.length > 0;
  const holds = [
    run.held && `a policy or a run task in ${TITLE} has failed, and must first be overridden there`,
    (isUnclear || mayBeMisplaced) && `the token may not read the whole plan in ${TITLE}, so look at it there`,
  ];
  return { ...plan, holds: holds.filter((hold) => typeof hold === 'string') };
}
