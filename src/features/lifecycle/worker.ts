import { withRevision } from '../../deployments/from-state.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { closeAlerts } from '../../notifications/drift-reports.ts';
import type { AfterApply } from '../../pipeline/apply.ts';
import { linkUses } from '../../pipeline/apply-record.ts';
import { terraformChange } from '../../pipeline/change.ts';
import { type Propose, proposalFor } from '../../pipeline/run-kind.ts';
import { resolveExpiryWarning } from '../../policy/lifetimes.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import { digestOf } from '../../runs/proposal.ts';
import type { RequestOf } from '../../runs/run.ts';
import { isStack, namesUsedBy } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { resolveDriftAfterApply } from '../drift/check.ts';
import { restorePower } from '../machines/power.ts';
import { createGoal, scaleGoal, updateGoal } from './cluster-goals.ts';
import { deployGoal, withForcePushes } from './deploy-goal.ts';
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
  terraformChange((job) => updateGoal(job, request), joinAfterApply);

export const scale = (request: RequestOf<'scale'>): Propose =>
  terraformChange((job) => scaleGoal(job, request), joinAfterApply);

const afterDeploy: AfterApply = { ...joinAfterApply, settle: dropUnusedDependencies };

export const deploy =
  (request: RequestOf<'deploy'>): Propose =>
  async (job, approved) => {
    const proposed = await terraformChange((job) => deployGoal(job, request), afterDeploy)(job, approved);
    const appliesPreview = approved && !job.run.gate;
    return appliesPreview && !('status' in proposed) ? withForcePushes(job, proposed) : proposed;
  };

export const rollback = (request: RequestOf<'rollback'>): Propose =>
  terraformChange((job) => rollbackGoal(job, request), afterDeploy);

export const destroy: Propose = terraformChange(async (job) => ({ revision: await currentRevision(job) }), {
  finish: async (job) => ({ status: 'succeeded', alongside: (tx) => removeDeployment(job, tx) }),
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

async function removeDeployment(job: BegunJob, tx: Transaction): Promise<void> {
  const { services } = job;
  const deployment = await job.deployment(tx);
  await closeAlerts(services, tx, deployment);
  await resolveExpiryWarning(services, tx, deployment, { is: 'gone' });
  if (deployment.tracking?.fault)
    await services.notices.withdraw(tx, deployment.tracking.fault.notice, deployment.name);
  await linkUses(job, tx, deployment, []);
  services.deployments.remove(tx, deployment);
  services.states.expireAfterDestroy(tx, deployment.id);
}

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
