import { entryOf } from '../../config/config.ts';
import { type AccountInUse, accountInUse } from '../../deployments/accounts.ts';
import { brokersOf, type Deployment } from '../../deployments/deployment.ts';
import { scopeScanOf } from '../../deployments/drift/scan-scope.ts';
import { noteCheckFailure } from '../../jobs/check-failure.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { Refusal } from '../../lib/user-error.ts';
import { traitsOf } from '../../runs/kinds.ts';
import { type Proposal, proposal as proposalSchema, summaryOf } from '../../runs/proposal.ts';
import { signInsOf } from '../../stacks/account-keys.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { type Propose, type Proposed, superseded } from '../run-kind.ts';
import { type Identified, requireProposedAccounts, requireSameAccounts, storedFor } from './check.ts';
import { type Lookup, lookupsInListings, lookupsInPlan, lookupsInRefresh } from './evidence.ts';

/** These only log in to machines, and conclude nothing from what a cloud lacks. */
const LOGS_IN_ONLY = ['join', 'share', 'play'];

/**
 * Proposes a run, provided that its brokers are in the deployment's cloud accounts, and adds those accounts to the
 * proposal. Where an account cannot be verified and nothing of the deployment is found in it, that is a doubt.
 */
export async function proposeInAccounts(
  job: Job,
  propose: Propose,
  approved?: Proposal,
): Promise<Proposed | JobResult> {
  // An apply in HCP Terraform goes on with the credentials that it began with, and must be followed to its end.
  if (job.run.applyBegun) {
    const proposed = await propose(job, approved);
    return 'status' in proposed ? proposed : withAccounts(job, proposed, approved?.accounts ?? [], []);
  }

  await requireSameAccounts(job).catch((error: unknown) => reportIfCheck(job, error));
  const proposed = await propose(job, approved);
  if ('status' in proposed) return proposed;

  // The credentials may have changed while the run was being planned.
  const { accounts, doubts } = await examineAccounts(job, proposed, approved);
  if (!approved) return withAccounts(job, proposed, accounts, doubts);
  await requireProposedAccounts(job, approved.accounts ?? [], Boolean((await job.deployment()).stack));
  const unapproved = doubts.find((doubt) => !approved.doubts.includes(doubt));
  if (unapproved) return superseded(`Since this was asked for, ${unapproved}.`, `Ask again with: ${job.run.command}`);
  return withAccounts(job, proposed, approved.accounts ?? accounts, []);
}

/** A scheduled check has no card, so its refusal is an alert, unless the broker's scan has raised one for all. */
async function reportIfCheck(job: Job, error: unknown): Promise<never> {
  if (!(error instanceof Refusal) || !traitsOf(job.run).isCheck) throw error;
  await job.commit(async (tx) => {
    const deployment = await job.deployment(tx);
    const scans = await job.services.deployments.scansOf(brokersOf(deployment));
    if (!scopeScanOf(scans, deployment)?.error) noteCheckFailure(job, tx, deployment, error);
  });
  throw error;
}

async function examineAccounts(job: Job, { planned }: Proposed, approved?: Proposal) {
  const inUse = await requireSameAccounts(job, planned?.revision);
  const { deployment, revision: stored } = await storedFor(job);
  const revision = stored ?? planned?.revision;
  const verified = inUse.flatMap(({ key, id }) =>
    id && entryOf(deployment?.accounts ?? {}, key)?.id === id ? key : [],
  );

  const lookups: Lookup[] = [];
  if (deployment && revision && !LOGS_IN_ONLY.includes(job.run.request.action)) {
    const search = { job, deployment, revision, verified };
    if (planned) lookups.push(...(await lookupsInPlan(search, planned.plan)));
    else if (traitsOf(job.run).recovers && !approved) lookups.push(...(await lookupsInRefresh(search)));
    // An approved proposal with accounts is bound to the credentials that it was made with, so it needs no listing.
    if (!approved?.accounts) lookups.push(...(await lookupsInListings(search, lookups)));
  }

  const at = (place: string) => lookups.filter((each) => each.place === place);
  const empty = [...new Set(lookups.map(({ place }) => place))].filter(
    (place) => !at(place).some(({ found }) => found),
  );
  return {
    accounts: inUse.map((account) => {
      const proven = verified.includes(account.key) || isProven(account, at(account.key), deployment, stored);
      return accountInUse.parse({ ...account, proven });
    }),
    doubts: empty.map(
      (place) =>
        `nothing that it has on ${place} can be found, which credentials for another account would also explain`,
    ),
  };
}

/** Whether a deployment with no record of this account is in it, or has nothing there yet. */
function isProven(account: Identified, lookups: Lookup[], deployment?: Deployment, stored?: Revision): boolean {
  const { key, id, broker, identity } = account;
  const isNew = !stored || !signInsOf(stored, deployment?.broker ?? broker).some((each) => each.key === key);
  if (lookups.length === 0) return isNew;
  const listed = lookups.filter(({ byListing }) => byListing);
  if (listed.length > 0) return listed.some(({ found }) => found);
  // Two accounts may each have a resource of one name, so a refresh proves nothing unless it finds them all.
  const named = deployment?.resources.flatMap((each) => identity?.inResourceId?.(each.id ?? '') ?? []) ?? [];
  return lookups.every(({ found }) => found) && (named.length === 0 || named.includes(id ?? ''));
}

function withAccounts(job: Job, proposed: Proposed, accounts: AccountInUse[], doubts: string[]): Proposed {
  // Parsing puts the fields in the order of a stored proposal, so that the digest is the same when it is read back.
  const proposal = proposalSchema.parse({
    ...proposed.proposal,
    accounts,
    doubts: [...proposed.proposal.doubts, ...doubts],
  });
  if (proposed.planned) job.show({ plan: summaryOf(proposal) });
  const proven = accounts.flatMap(({ key, broker, id, proven }) =>
    proven && id ? [[key, { broker, id }] as const] : [],
  );

  async function onBegin(tx: Transaction): Promise<void> {
    await proposed.onBegin?.(tx);
    const { accounts: recorded = {} } = await job.deployment(tx);
    if (proven.some(([key, { id }]) => entryOf(recorded, key)?.id !== id))
      await job.updateDeployment(tx, { accounts: { ...recorded, ...Object.fromEntries(proven) } });
  }
  return { ...proposed, proposal, onBegin };
}
