import { type Actor, account } from '../config/sections/account.ts';
import type { Freeze } from '../deployments/freezes.ts';
import { Refusal } from '../lib/user-error.ts';
import { freezeSentence } from '../policy/freeze.ts';
import { policyOf } from '../policy/policy.ts';
import { refusalOfVote, standingVotes } from '../policy/votes.ts';
import type { Proposal } from '../runs/proposal.ts';
import { type Run, shownDigest, type Vote } from '../runs/run.ts';
import type { Runs } from '../runs/runs.ts';
import type { Services } from '../runs/services.ts';
import { isFinal } from '../runs/status.ts';
import { type GatedRun, waitingProposal } from '../runs/waiting-proposal.ts';
import type { Transaction } from '../store/transaction.ts';
import { decideNow } from './facts.ts';

/** Adds to the transaction that has changed a run. */
type Alongside = (tx: Transaction, run: Run) => Promise<unknown>;

/** Changes the run in one transaction, so that only one of two simultaneous clicks takes effect. */
function changeRun(
  services: Services,
  id: string,
  alongside: Alongside | undefined,
  change: (run: Run, tx: Transaction) => Promise<Run>,
): Promise<Run> {
  return services.store.transact(async (tx) => {
    const run = await services.runs.get(id, tx);
    if (!run) throw new Error(`Run ${id} has gone`);
    tx.durable = true;
    const changed = await change(run, tx);
    await alongside?.(tx, changed);
    return changed;
  });
}

function tooLate(run: Run): Refusal {
  const approvers = run.gate?.approvals.map(({ name }) => name).join(' and ');
  const seeStatus = `See how it stands with: status ${run.id}`;
  if (!isFinal(run.status)) {
    const standing = approvers ? `was already approved by ${approvers}` : `is ${run.status}, not waiting for approval`;
    return new Refusal(`Run ${run.id} ${standing}.`, seeStatus);
  }
  const why = run.outcome.problem ? ` ${run.outcome.problem}` : '';
  const nextStep = run.status === 'succeeded' ? seeStatus : `For a new plan, send: ${run.command}`;
  return new Refusal(`Run ${run.id} has already ended (${run.status}).${why}`, nextStep);
}

function assertWaiting(run: Run): asserts run is GatedRun {
  if (run.status !== 'awaiting-approval' || !run.gate) throw tooLate(run);
}

/** Returns the run without the approvals that no longer count, and says so on its card and in the audit log. */
export function withoutLapsedVotes({ config, runs }: Services, tx: Transaction, run: GatedRun): GatedRun {
  const approvals = standingVotes(config(), run);
  const lapsed = run.gate.approvals.filter((vote) => !approvals.includes(vote));
  for (const vote of lapsed) runs.record(tx, run, 'approval lapsed', account.parse(vote));
  const notes = lapsed.map(({ name }) => `The approval by ${name} was dropped: ${name} may no longer give it.`);
  return { ...run, notes: [...run.notes, ...notes], gate: { ...run.gate, approvals } };
}

/** Returns a run that a freeze holds, without its approvals. Returns the same object if that freeze holds it already. */
export function withoutVotes(runs: Runs, tx: Transaction, run: GatedRun, freeze: Freeze): GatedRun {
  const note = `${freezeSentence(freeze)} Only an approval that is given after that freeze counts.`;
  if (run.notes.includes(note) && run.gate.approvals.length === 0) return run;
  runs.record(tx, run, 'held by a freeze', undefined, freezeSentence(freeze));
  return { ...run, notes: [...new Set([...run.notes, note])], gate: { ...run.gate, approvals: [] } };
}

/** Throws the refusal if a vote for this run would not count. Otherwise returns what the vote would lead to. */
export async function decideWithVote(
  services: Services,
  run: GatedRun,
  voter: Vote,
  proposalOf: (run: GatedRun) => Promise<Proposal>,
  tx?: Transaction,
) {
  if (services.now() >= run.gate.expiresAt) throw tooLate({ ...run, status: 'expired' });
  const earlier = standingVotes(services.config(), run);
  const refusal = refusalOfVote(services.config(), run, earlier, voter);
  if (refusal) throw refusal;
  const gate = { ...run.gate, approvals: [...earlier, voter] };
  const decision = await decideNow(services, { ...run, gate }, await proposalOf(run), tx);
  if (decision.verdict === 'refuse') throw decision.refusal;
  return { gate, decision };
}

/**
 * `groupsNow` has the present groups of earlier voters on the voter's platform, by account id. `digest` is that of the
 * plan which the voter has read.
 */
export function approve(
  services: Services,
  id: string,
  voter: Vote,
  groupsNow: Map<string, string[]>,
  digest?: string,
  alongside?: Alongside,
): Promise<Run> {
  const { runs, artifacts, now } = services;
  const regrouped = (vote: Vote) =>
    vote.platform === voter.platform ? { ...vote, groups: groupsNow.get(vote.id) ?? vote.groups } : vote;
  return changeRun(services, id, alongside, async (stored, tx) => {
    assertWaiting(stored);
    if (digest !== undefined && digest !== shownDigest(stored))
      throw new Refusal(
        `Run ${id} does not wait with the plan ${digest}, so your approval was not counted.`,
        `Read the plan that it waits with: status ${id}`,
      );
    const approvals = stored.gate.approvals.map(regrouped);
    const run = withoutLapsedVotes(services, tx, { ...stored, gate: { ...stored.gate, approvals } });
    const policy = policyOf(services.config(), run.broker, run.brokers);
    const { gate, decision } = await decideWithVote(services, run, voter, (of) => waitingProposal(artifacts, of), tx);

    runs.record(tx, run, 'approved', voter, `plan ${shownDigest(run)}`);
    if (decision.verdict === 'wait') return runs.save(tx, { ...run, gate: { ...gate, needed: decision.needed } });
    // Restart the expiry, so that a late approval still leaves the full time for a worker to take the run.
    return runs.move(tx, run, 'queued', { gate: { ...gate, expiresAt: now() + policy.approvalExpiry } });
  });
}

export function reject(services: Services, id: string, by: Actor, alongside?: Alongside): Promise<Run> {
  return changeRun(services, id, alongside, (run, tx) => {
    assertWaiting(run);
    return services.runs.move(tx, run, 'rejected', { outcome: { endedBy: by } });
  });
}

/** Cancels a run. A running run is only asked to stop, and becomes cancelled once its child processes have exited. */
export function cancel(services: Services, id: string, by: Actor, force: boolean, alongside?: Alongside): Promise<Run> {
  const { runs } = services;
  return changeRun(services, id, alongside, async (run, tx) => {
    if (run.status === 'cancelled') return run;
    if (isFinal(run.status)) throw tooLate(run);
    // A queued run whose remote apply has begun is also only asked to stop, because a worker must stop that apply.
    if (run.status !== 'running' && !run.applyBegun)
      return runs.move(tx, run, 'cancelled', { outcome: { endedBy: by } });
    const again = Boolean(run.roll && run.stop) || undefined;
    if (run.stop && (run.stop.force || (!force && run.stop.again === again))) return run;
    runs.record(tx, run, force ? 'forced a stop' : 'asked to stop', by);
    return runs.save(tx, { ...run, stop: { by, force, again } });
  });
}
