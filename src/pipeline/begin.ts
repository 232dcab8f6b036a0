import { afterImport } from '../deployments/lifetime.ts';
import type { BegunJob, Job } from '../jobs/job.ts';
import { Refusal } from '../lib/user-error.ts';
import type { Wait } from '../policy/decide.ts';
import { Frozen, isSafeCheck, outlastsFreeze } from '../policy/freeze.ts';
import type { Proposal } from '../runs/proposal.ts';
import type { Run } from '../runs/run.ts';
import type { GatedRun } from '../runs/waiting-proposal.ts';
import type { Transaction } from '../store/transaction.ts';
import { decideNow } from './facts.ts';
import type { Proposed } from './run-kind.ts';
import { withoutVotes } from './votes.ts';

/**
 * The point of no return. One transaction decides on the proposal and records that the run has begun, so no rule can
 * change in between. Throws the refusal, or returns why the run must wait, or returns the job that side effects take.
 */
export async function begin(job: Job, { proposal, phase, progress, onBegin }: Proposed): Promise<BegunJob | Wait> {
  const wait = await job.commit(async (tx, run) => {
    tx.durable = true;
    // Another worker began this remote apply, or this is the retry of a commit that was not confirmed.
    if (run.applyBegun) return undefined;
    const decision = await decideNow(job.services, run, proposal, tx);
    if (decision.verdict === 'refuse') {
      if (decision.refusal instanceof Frozen && outlastsFreeze(run)) return waitAgain(job, tx, run, decision.refusal);
      throw decision.refusal;
    }
    if (run.heldBy && !outlastsFreeze(run) && !isSafeCheck(proposal))
      throw new Refusal(
        `A freeze held this run. ${run.heldBy}`,
        `That freeze has ended. Send it again: ${run.command}`,
      );
    if (decision.verdict === 'wait') return decision;

    throwIfStopping(job, run);
    await onBegin?.(tx);
    if (proposal.operations.some(({ kind }) => kind === 'import')) await noteImport(job, tx);
    job.services.runs.save(tx, { ...run, phase, progress, applyBegun: true, effects: job.effects.list() });
    return undefined;
  });
  if (wait) return wait;
  job.show({ phase, progress });
  job.hasBegun = true;
  const begun = Object.assign(job, { proposal });
  return begun as BegunJob;
}

function waitAgain({ services }: Job, tx: Transaction, run: GatedRun, { freezes }: Frozen): Wait {
  const { runs, now } = services;
  const { reasons, needed, expiresAt } = run.gate;
  runs.save(
    tx,
    freezes.reduce((held, freeze) => withoutVotes(runs, tx, held, freeze), run),
  );
  return { verdict: 'wait', reasons, needed, expiresInMs: expiresAt - now() };
}

/** What is imported was not made under the deployment's lifetime, so the end of that lifetime needs a second person. */
async function noteImport(job: Job, tx: Transaction): Promise<void> {
  const { lifetime } = await job.deployment(tx);
  if (lifetime)
    await job.updateDeployment(tx, { lifetime: afterImport(lifetime, job.run.requester, job.run.applies?.requester) });
}

/** Throws if the policy refuses the proposal now. It grants nothing: only `begin` does. */
export async function requireAllowed(job: Job, proposal: Proposal, tx?: Transaction): Promise<void> {
  const decision = await decideNow(job.services, { ...job.run, applyBegun: job.hasBegun }, proposal, tx);
  if (decision.verdict === 'refuse') throw decision.refusal;
}

/** Throws if the run was cancelled, or if its worker is shutting down or about to lose its lease. */
export function throwIfStopping(job: Job, current: Run): void {
  job.stopIfAsked(current);
  job.windDownIfDue();
  job.interrupt.signal.throwIfAborted();
}
