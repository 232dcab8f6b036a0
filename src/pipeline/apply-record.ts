import type { Deployment } from '../deployments/deployment.ts';
import { withRevision } from '../deployments/from-state.ts';
import { ImportedStates } from '../deployments/imported-states.ts';
import { afterImport } from '../deployments/lifetime.ts';
import { pendingTokensFor } from '../deployments/machines/pending-joins.ts';
import type { Unapplied } from '../deployments/unapplied.ts';
import type { Job } from '../jobs/job.ts';
import { pickBy } from '../lib/objects.ts';
import { Refusal } from '../lib/user-error.ts';
import { lifetimeAtApply } from '../policy/lifetimes.ts';
import { policyOf } from '../policy/policy.ts';
import { savedTokenHashes } from '../provisioning/join/tokens.ts';
import { traitsOf } from '../runs/kinds.ts';
import type { Proposal } from '../runs/proposal.ts';
import type { Run } from '../runs/run.ts';
import { isStack, namesUsedBy } from '../stacks/parts.ts';
import { refuseSharedState } from '../state/own-state.ts';
import type { Transaction } from '../store/transaction.ts';
import { refuseNameClash } from './limits.ts';
import type { ReadyPlan } from './retries.ts';

/** Stores the revision that Terraform is about to apply, and marks the deployment's state as in doubt until it ends. */
export async function recordApplyStart(
  job: Job,
  tx: Transaction,
  { revision, proposal, stateVersion, partOf }: Omit<ReadyPlan, 'terraform'>,
): Promise<void> {
  const { deployments, states, store, config, now } = job.services;
  const before = await job.deployment(tx);
  // A commit whose reply was lost is run again, and must not count twice.
  if (before.unsettledBy === job.run.id) return;
  await refuseNameClash(job, revision, tx);

  const next = withRevision(before, revision);
  let lifetime = lifetimeAtApply(policyOf(config(), job.run.broker, next.brokers), before, now());
  // The plan may be of an imported or a moved state, which only this revision fits.
  const isNewState = before.generation === 0 || proposal.operations.some(({ kind }) => kind === 'move');
  const startingState = isNewState && isStack(revision) && (await job.folder.localState());
  if (startingState) await states.save(tx, job.folder.owner, startingState);
  if (before.generation === 0 && isStack(revision)) {
    await refuseSharedState(job, revision, tx);
    const imported = new ImportedStates(store);
    if (lifetime && (revision.root?.backend || (await imported.get(before.name, tx))))
      lifetime = afterImport(lifetime, job.run.requester, job.run.applies?.requester);
    imported.delete(tx, before.name);
  }
  const isContinued = partOf && before.unapplied?.run === job.run.id;
  const unapplied =
    (isContinued && before.unapplied) || unappliedOf(job.run, partOf?.proposal ?? proposal, before.unapplied);
  const hashes = pickBy(await savedTokenHashes(job), (_, name) => !partOf || Boolean(job.batch?.includes(name)));
  deployments.claimMachines(tx, next, before);
  deployments.put(tx, {
    ...next,
    revisions: await deployments.history.advance(tx, before, revision, job.run.id, config().retention.revisions),
    uses: await linkUses(job, tx, before, [...(before.uses ?? []), ...namesUsedBy(revision)]),
    generation: before.generation + 1,
    unsettledBy: job.run.id,
    unapplied: { ...unapplied, stateVersion },
    rolling: partOf?.rolling ?? keptRoll(job.run, before),
    movingNode: undefined,
    unconfigured: before.unconfigured || proposal.onMachines?.some(({ kind }) => kind !== 'join'),
    lifetime,
    invitations: { ...before.invitations, ...pendingTokensFor(hashes, before.machines) },
  });
}

/**
 * An unfinished roll is kept until an apply succeeds, since no plan would show its triggered replacements again. A run
 * that does the rest at once becomes the one to finish.
 */
function keptRoll(run: Run, { name, rolling }: Deployment): Deployment['rolling'] {
  if (!rolling || !traitsOf(run).changesRevision) return rolling;
  const command = run.request.action === 'rollback' ? `rollback ${name} to=${run.id}` : run.command;
  return { ...rolling, run: run.id, command };
}

/**
 * A plan has all that earlier applies left undone, unless it is targeted, or is a destroy's, which leaves out what is
 * missing.
 */
function unappliedOf(
  { id: run, request }: Run,
  { changes, destroysAll, targets }: Proposal,
  earlier?: Unapplied,
): Unapplied {
  const own = Object.entries(changes).map(([address, { action, id, hasProvisioners }]) => ({
    address,
    action,
    id,
    hasProvisioners,
  }));
  const isMissing = ({ address, action }: Unapplied['changes'][number]) =>
    !(address in changes) && (targets || earlier?.destroys || action === 'create' || action === 'replace');
  return {
    run,
    destroys: destroysAll,
    rollsBack: request.action === 'rollback' || undefined,
    changes: destroysAll || targets ? [...own, ...(earlier?.changes.filter(isMissing) ?? [])] : own,
  };
}

/**
 * Lists this deployment in the `usedBy` of each `wanted` deployment, and removes it from the `usedBy` of those that it
 * no longer uses. Returns the wanted names.
 */
export async function linkUses(
  job: Pick<Job, 'services'>,
  tx: Transaction,
  { name, uses = [] }: Deployment,
  wanted: string[],
) {
  const { deployments, runs } = job.services;
  for (const each of new Set([...uses, ...wanted])) {
    const other = await deployments.get(each, tx);
    if (wanted.includes(each) && !uses.includes(each)) {
      const applying = other?.unsettledBy ? await runs.get(other.unsettledBy) : undefined;
      if (!other || (applying && traitsOf(applying).destroys))
        throw new Refusal(`${each}, whose outputs it takes, is gone or going.`, 'Deploy that again first.');
    }
    const rest = other?.usedBy?.filter((user) => user !== name) ?? [];
    if (other) deployments.put(tx, { ...other, usedBy: wanted.includes(each) ? [...rest, name] : rest });
  }
  return wanted.length > 0 ? [...new Set(wanted)] : undefined;
}
