import type { Machine } from '../../deployments/machines/machines.ts';
import { hasFailed } from '../../engines/ansible/task-counts.ts';
import type { BegunJob, Job } from '../../jobs/job.ts';
import { UserError } from '../../lib/user-error.ts';
import { BatchFailure, runBatch } from '../../pipeline/batch.ts';
import { canBePlayed, type PlaybookOptions, runWholePlaybook } from '../../provisioning/playbooks/playbook.ts';
import type { Proposal } from '../../runs/proposal.ts';
import { newRoll } from '../../runs/roll.ts';
import type { Revision } from '../../stacks/revision.ts';
import { batchesByCluster, suspectBatches } from '../roll/batches.ts';
import { checkBatch, healthWork, requireReady, unhealthyAmong } from '../roll/health.ts';
import { leftByRoll, type PlayContext } from './resolve.ts';

/** Returns the parts of the proposal for a play with `batch=`. */
export async function proposeBatches(job: Job, asked: PlayContext, machines: Machine[], approved?: Proposal) {
  const { request, deployment, revision } = asked;
  if (!request.batch) return undefined;
  let batches = approved?.batches;
  if (!batches) {
    const names = machines.filter(canBePlayed).map(({ name }) => name);
    const begun = (await leftByRoll(job, request))?.begun ?? [];
    const unhealthy = await unhealthyAmong(job, revision, names);
    const suspects = names.filter((name) => begun.includes(name) || unhealthy.includes(name));
    const others = names.filter((name) => !suspects.includes(name));
    const all = deployment.machines.map(({ name }) => name);
    batches = [...suspectBatches(suspects, request.batch, all), ...batchesByCluster(others, request.batch, all)];
  }
  job.show({ roll: newRoll(batches.map((each) => each.machines)) });
  const nodeOf = (name: string) => machines.find((each) => each.name === name)?.node;
  return { batches, onMachines: healthWork(revision, batches, nodeOf) };
}

export async function playInBatches(job: BegunJob, revision: Revision, options: PlaybookOptions): Promise<void> {
  for (const { machines: names } of job.proposal.batches ?? []) {
    await requireReady(job, revision, names);
    await runBatch(job, names, async () => {
      const machines = (await job.deployment()).machines.filter(({ name }) => names.includes(name));
      await runWholePlaybook(job, revision, { ...options, machines }).catch(async (error: unknown) => {
        throw error instanceof UserError && !job.interrupt.signal.aborted
          ? await failureOf(job, revision, names, error)
          : error;
      });
      await checkBatch(job, revision, names);
    });
  }
}

/** A machine that got through a playbook which failed on another is done, if it is healthy. So it is not played twice. */
async function failureOf(job: BegunJob, revision: Revision, names: string[], error: UserError): Promise<BatchFailure> {
  const rows = job.outcome.plays?.at(-1)?.machines.filter(({ name }) => names.includes(name)) ?? [];
  const failed = rows.filter(hasFailed).map(({ name }) => name);
  if (failed.length === 0) return new BatchFailure(error, names);
  const played = rows.flatMap((row) => (hasFailed(row) || row.unfinished ? [] : row.name));
  const unhealthy = await checkBatch(job, revision, played).then(
    () => [],
    (fault: unknown) => (fault instanceof BatchFailure ? fault.failed : Promise.reject(fault)),
  );
  return new BatchFailure(error, [...failed, ...unhealthy], played);
}
