import { withRevision } from '../../deployments/from-state.ts';
import type { BegunJob, Job } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import type { AfterApply } from '../../pipeline/apply.ts';
import { linkUses } from '../../pipeline/apply-record.ts';
import { type Goal, terraformChange } from '../../pipeline/change.ts';
import { type Propose, proposalFor } from '../../pipeline/run-kind.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import { digestOf } from '../../runs/proposal.ts';
import type { RequestOf } from '../../runs/run.ts';
import { isStack, namesUsedBy } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { resolveDriftAfterApply } from '../drift/check.ts';
import { restorePower } from '../machines/power.ts';
import { rollingChange } from '../roll/worker.ts';
import { createGoal, scaleGoal, updateGoal } from './cluster-goals.ts';
import { deployGoal, recheckPreview } from './deploy-goal.ts';
import { removeDeployment } from './remove.ts';
import { rollbackGoal } from './rollback-goal.ts';

/** Makes the machines ready for use after an apply. */
export const joinAfterApply: AfterApply = {
  async finish(job, applied) {
    await restorePower(job, applied);
    await resolveDriftAfterApply(job);
    return joinAndConfigure(job, applied.revision);
  },
};

export const create = (request: RequestOf<'create'>): Propose =>
  terraformChange((job) => createGoal(job, request), joinAfterApply);

export const update = (request: RequestOf<'update'>): Propose =>
  rollingChange((job) => updateGoal(job, request), joinAfterApply);

export const scale = (request: RequestOf<'scale'>): Propose =>
  terraformChange((job) => scaleGoal(job, request), joinAfterApply);

const afterDeploy: AfterApply = { ...joinAfterApply, settle: dropUnusedDependencies };

const changeRevision =
  (request: RequestOf<'deploy' | 'rollback'>, goalOf: (job: Job) => Promise<Goal>): Propose =>
  async (job, approved) => {
    const proposed = await rollingChange(goalOf, afterDeploy)(job, approved);
    const appliesPreview = approved && !job.run.gate;
    return appliesPreview && !('status' in proposed) ? recheckPreview(job, request, proposed) : proposed;
  };

export const deploy = (request: RequestOf<'deploy'>): Propose =>
  changeRevision(request, (job) => deployGoal(job, request));

export const rollback = (request: RequestOf<'rollback'>): Propose =>
  changeRevision(request, (job) => rollbackGoal(job, request));

export const destroy: Propose = terraformChange(async (job) => ({ revision: await currentRevision(job) }), {
  finish: async (job) => ({
    status: 'succeeded',
    alongside: async (tx) => removeDeployment(job.services, tx, await job.deployment(tx)),
  }),
});

/** `join` logs in over SSH, even to a machine that was meant to call in. */
export const join: Propose = async (job) => {
  const revision = await currentRevision(job);
  const { generation } = await job.deployment();
  return {
    proposal: proposalFor(job, generation, { revision: digestOf(revision) }),
    act: (begun) => joinAndConfigure(begun, revision, { overSsh: true }),
  };
};

/**
 * Drops the cloud accounts and `uses` links that only the previous revision needed. This is safe after a successful
 * apply, which has deleted the resources that depended on them.
 */
async function dropUnusedDependencies(job: BegunJob, tx: Transaction, applied: Revision): Promise<Revision> {
  if (!isStack(applied)) return applied;
  const { deployments } = job.services;
  const revision = { ...applied, accounts: applied.accounts.filter(({ retired }) => !retired) };
  const deployment = await job.deployment(tx);
  const settled = {
    ...withRevision(deployment, revision),
    uses: await linkUses(job, tx, deployment, namesUsedBy(revision)),
  };
  deployments.revisions.put(tx, revision.id, revision);
  deployments.claimMachines(tx, settled, deployment);
  deployments.put(tx, settled);
  return revision;
}
