import { type Decision, decide } from '../policy/decide.ts';
import { freezeRefusal, isFreezable, isSafeCheck } from '../policy/freeze.ts';
import { standingVotes } from '../policy/votes.ts';
import type { Proposal } from '../runs/proposal.ts';
import { expiryOf, type Run } from '../runs/run.ts';
import type { Services } from '../runs/services.ts';
import type { Transaction } from '../store/transaction.ts';

/** Reads today's policy and facts, and decides. In a transaction, the commit fails if one of the facts has changed. */
export async function decideNow(services: Services, run: Run, proposal: Proposal, tx?: Transaction): Promise<Decision> {
  const { deployments, config } = services;
  const { deployment: name, gate } = run;
  const machinesElsewhere: Record<string, number> = {};
  for (const { broker } of proposal.machineCounts.filter(({ now, wanted }) => wanted > now))
    machinesElsewhere[broker] ??= await deployments.machinesBesides({ name, broker }, tx);

  const isHeld = isFreezable(run) && !run.applyBegun && !isSafeCheck(proposal);
  const target = { name, broker: run.broker, brokers: proposal.brokers };

  return decide(proposal, config(), {
    deployment: run.preview ? undefined : await deployments.get(name, tx),
    isPreview: run.preview,
    frozen: isHeld ? await freezeRefusal(services, target, tx) : undefined,
    machinesElsewhere,
    endsLifetime: expiryOf(run) !== undefined,
    votes: gate && { reasons: gate.reasons, needed: gate.needed, given: standingVotes(config(), run).length },
  });
}
