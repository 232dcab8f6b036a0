import type { Deployment } from '../deployments/deployment.ts';
import type { Plan } from '../engines/terraform/plan.ts';
import type { BegunJob, Job, JobResult } from '../jobs/job.ts';
import { needsRecovery } from '../policy/policy.ts';
import type { PlayProposal } from '../runs/play-request.ts';
import { type Proposal, type ProposalParts, proposal } from '../runs/proposal.ts';
import type { Run } from '../runs/run.ts';
import type { Revision } from '../stacks/revision.ts';
import type { Transaction } from '../store/transaction.ts';

/** A proposal, and the way to carry it out. */
export interface Proposed {
  proposal: Proposal;
  /** Set if the proposal comes from a plan that was made just now. */
  planned?: { revision: Revision; plan: Plan };
  /** What an approver is shown in place of a plan. */
  play?: Omit<PlayProposal, 'digest'>;
  /** What the card shows once the run has begun. */
  phase?: Run['phase'];
  progress?: Run['progress'];
  /** Called if the proposal must wait. Returns a write of what another worker will need to carry it out. */
  save?(): Promise<(tx: Transaction) => void>;
  /** More to write in the transaction that begins the run. */
  onBegin?(tx: Transaction): Promise<void>;
  act(job: BegunJob): Promise<JobResult>;
}

/**
 * Works out what a run would change, and changes nothing. Returns the run's result if there is nothing to propose.
 * After an approval it is called again, with the approved proposal.
 */
export type Propose = (job: Job, approved?: Proposal) => Promise<Proposed | JobResult>;

/** Makes a proposal for the job's deployment, as it is in this generation. */
export function proposalFor({ run, pending, worker }: Job, generation: number, parts: ProposalParts = {}): Proposal {
  return proposal.parse({
    deploymentId: run.deploymentId,
    generation,
    brokers: [run.broker, ...(pending.brokers ?? run.brokers ?? [])],
    engine: worker.engine,
    ...parts,
  });
}

/** Returns the job's deployment, unless an apply that was cut off has left its state in doubt. */
export async function settledDeployment(job: Job): Promise<Deployment> {
  const deployment = await job.deployment();
  if (deployment.unsettledBy) throw needsRecovery(deployment);
  return deployment;
}

export const superseded = (problem: string, nextStep?: string): JobResult => ({
  status: 'superseded',
  outcome: { problem, nextStep },
});
