import { clusterRecordsOf, type Deployment } from '../../deployments/deployment.ts';
import { NO_DRIFT } from '../../deployments/drift/drift.ts';
import { finding, findingsIn } from '../../deployments/drift/findings.ts';
import { scopeKey } from '../../deployments/drift/scan-scope.ts';
import type { Plan } from '../../engines/terraform/plan.ts';
import { noteCheckFailure } from '../../jobs/check-failure.ts';
import { brokerApiOf } from '../../jobs/cloud-account.ts';
import { type Job, type JobResult, RunLost } from '../../jobs/job.ts';
import { currentRevision, currentState } from '../../jobs/tools.ts';
import { repeat } from '../../lib/repeat.ts';
import { messageOf } from '../../lib/user-error.ts';
import { reportDrift } from '../../notifications/drift-reports.ts';
import { samePlace } from '../../notifications/events.ts';
import { planWithRetries } from '../../pipeline/retries.ts';
import { needsRecovery } from '../../policy/policy.ts';
import { isBackground } from '../../runs/kinds.ts';
import { prepareModule } from '../../state/executor.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import { Lease } from '../../store/lease.ts';
import type { Transaction } from '../../store/transaction.ts';
import { checkFailure, ListingFailure, readDeploymentsForScan, scanInventory } from './inventory-scan.ts';
import { checkAgainSoon, isListedThisRound } from './scheduled-checks.ts';
import { checkTemplates } from './templates.ts';

const WATCH_PAUSE_MS = 200;

/**
 * Runs the full drift check: an instance listing if the cloud supports one, and a plan for everything else. Does not
 * change the Terraform state.
 */
export async function checkDrift(job: Job): Promise<JobResult> {
  const { services, run } = job;
  const before = await job.deployment();
  if (before.unsettledBy) {
    if (run.requester) throw needsRecovery(before);
    return { status: 'superseded' };
  }

  job.show({ phase: 'checking' });
  // A scheduled check bypasses the deployment queue, so a change may have run meanwhile.
  // The check's plan is then stale.
  const ifUnchanged = (write: (tx: Transaction, deployment: Deployment) => Promise<void>) =>
    job.commit(async (tx) => {
      const now = await services.deployments.get(before.name, tx);
      if (now?.id === before.id && now.generation === before.generation) await write(tx, now);
    });

  try {
    await listFor(job, before);
    const revision = await currentRevision(job);
    const plan = await unlessNeededByRun(job, async () => {
      const terraform = await prepareModule(job, revision, await currentState(job));
      return planWithRetries(job, terraform, revision.errors);
    });
    if (!plan) return { status: 'superseded', alongside: (tx) => checkAgainSoon(services, tx, before.name) };
    job.masker.add(plan.secrets);
    const contents = await checkTemplates(job, revision, before, plan);
    const seen = findingsIn(plan, revision, clusterRecordsOf(before));
    await ifUnchanged(async (tx, { drift = NO_DRIFT, ...rest }) => {
      await services.notices.clear(tx, drift.error?.notices);
      const deployment = {
        ...rest,
        drift: { ...drift, error: undefined, unchecked: contents.unchecked, checkedAt: services.now() },
      };
      services.deployments.put(tx, deployment);
      await reportDrift(services, tx, 'plan', [{ deployment, seen }]);
    });
    await ifUnchanged(async (tx, deployment) => {
      await reportDrift(services, tx, 'contents', [{ deployment, seen: contents.seen }]);
    });
  } catch (error) {
    const isOurOwn = error instanceof RedisUnavailable || error instanceof RunLost || job.interrupt.signal.aborted;
    if (!isOurOwn && !(error instanceof ListingFailure))
      await ifUnchanged(async (tx, now) => noteCheckFailure(job, tx, now, checkFailure(error)));
    throw error;
  }

  const { drift = NO_DRIFT, home } = await job.deployment();
  const findings = drift.findings.map((each) => finding.parse(each));
  return {
    status: 'succeeded',
    outcome: { findings, unchecked: drift.unchecked, alertedHere: samePlace(home, run.place) },
  };
}

/**
 * Plans, but gives up a scheduled check as soon as another run takes the deployment. Both need the deployment's stable
 * path, and a check must not delay a person's run.
 */
async function unlessNeededByRun(job: Job, plan: () => Promise<Plan>): Promise<Plan | undefined> {
  if (!isBackground(job.run)) return plan();
  const { store } = job.services;
  let isNeeded = false;
  const watch = async () => {
    if (!(await store.transact((tx) => Lease.holder(store, job.run.deployment, tx)))) return;
    isNeeded = true;
    // A plan holds no lock, and has no state to save.
    job.interrupt.abort();
    job.kill.abort();
  };
  const stopWatching = repeat(WATCH_PAUSE_MS, watch, () => {});
  const planned = await plan().catch((error: Error) => error);
  await stopWatching();
  job.folder.unlinkStablePath();
  if (isNeeded) return undefined;
  if (planned instanceof Error) throw planned;
  return planned;
}

/** Resolves the findings that came from a plan, which an apply has fixed, and rechecks those from a listing. */
export async function resolveDriftAfterApply(job: Job): Promise<void> {
  await job.commit(async (tx) => {
    const { drift = NO_DRIFT, ...rest } = await job.deployment(tx);
    await job.services.notices.clear(tx, drift.error?.notices);
    const deployment = { ...rest, drift: { ...drift, error: undefined, unchecked: undefined, checkedAt: undefined } };
    job.services.deployments.put(tx, deployment);
    await reportDrift(job.services, tx, 'plan', [{ deployment, seen: [] }]);
  });
  await relist(job);
}

/**
 * Lists the cloud again if the deployment has findings from a listing. `always` forces the listing, for a change that
 * affects only the broker's strays.
 */
export async function relist(job: Job, { always = false } = {}): Promise<void> {
  const deployment = await job.deployment();
  if (!always && !deployment.drift?.findings.some(({ source }) => source === 'listing')) return;
  // The next quick check repeats this listing, so a failure here is only logged.
  await listFor(job, deployment).catch((error: unknown) => job.log(`The listing failed: ${messageOf(error)}`));
}

/** Compares one deployment with a fresh listing of each of its scan scopes, if the cloud supports listings. */
async function listFor(job: Job, deployment: Deployment): Promise<void> {
  const { services, run, interrupt } = job;
  const places = clusterRecordsOf(deployment).flatMap(({ broker, watch }) =>
    watch ? [{ broker, scope: watch.scope }] : [],
  );
  for (const { broker, scope } of new Map(places.map((each) => [each.broker + scopeKey(each.scope), each])).values()) {
    const cloud = brokerApiOf(job.worker, broker);
    if (!cloud) continue;
    if (isBackground(run) && (await isListedThisRound(services, broker, scope))) continue;
    const own = await readDeploymentsForScan(services, broker);
    const thorough = run.announced;
    await scanInventory({
      services,
      cloud,
      broker,
      scope,
      own,
      thorough,
      onBehalfOf: run.id,
      signal: interrupt.signal,
    });
  }
}
