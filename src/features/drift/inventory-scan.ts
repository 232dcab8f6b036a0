import { setImmediate } from 'node:timers/promises';
import type { CloudAccount, CloudListing, Instance } from '../../clouds/api/api.ts';
import type { SettingValues } from '../../clouds/settings.ts';
import { clusterRecordsOf, type Deployment } from '../../deployments/deployment.ts';
import type { DeploymentBatch } from '../../deployments/deployments.ts';
import { compareWithListing, withCarriedOverFindings } from '../../deployments/drift/compare.ts';
import { clustersInScope, scopeKey } from '../../deployments/drift/scan-scope.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import type { BrokerApi } from '../../jobs/cloud-account.ts';
import { batchesOf } from '../../lib/batches.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { changesDriftRecord, reportDrift } from '../../notifications/drift-reports.ts';
import {
  noteCompared,
  reportScanFailure,
  reportStrays,
  type ScanScope,
  scanScopeOf,
} from '../../notifications/scan-results.ts';
import { clearUnreadable, reportUnreadable } from '../../notifications/unreadable.ts';
import type { Services } from '../../runs/services.ts';
import { Masker } from '../../secrets/masker.ts';
import type { Transaction } from '../../store/transaction.ts';
import { recordListedAccount, sortByAccount } from './scan-accounts.ts';
import { type StraySearch, straysAmong } from './strays.ts';

const LISTING_LIMIT_MS = 5 * 60_000;
/** How many deployments are compared in one turn of the event loop, or written in one transaction. */
const AT_ONCE = 250;

/** A failure to list the cloud that has already been reported to the channel. */
export class ListingFailure extends UserError {}

/** Converts any error to a `UserError`, because every failed check must be reported to people. */
export const checkFailure = (error: unknown): UserError =>
  error instanceof UserError ? error : new UserError(`The check broke: ${messageOf(error)}.`, '');

export interface InventoryScan extends StraySearch {
  cloud: BrokerApi;
  /** The run that requested the scan. This run does not make its deployment count as busy. */
  onBehalfOf?: string;
  signal: AbortSignal;
}

/** Reads a broker's deployments for inventory scans, and reports the unreadable ones, which the scans leave out. */
export async function readDeploymentsForScan(services: Services, broker: string): Promise<DeploymentBatch> {
  const own = await services.deployments.onBroker(broker);
  await services.store.transact(async (tx) => {
    await clearUnreadable(services, tx);
    await reportUnreadable(services, tx, { broker, deployments: own.found }, own.unreadable);
  });
  return own;
}

/**
 * Lists the instances in one scan scope of a broker, and reports drift and strays. If the listing fails, reports the
 * failure and throws it. Returns the strays, and the deployments that need a full check.
 */
export async function scanInventory(given: InventoryScan): Promise<{ strays: Instance[]; drifted: Deployment[] }> {
  const { services, cloud, broker, scope, own } = given;
  const { store } = services;
  const scanScope = scanScopeOf(broker, scopeKey(scope), own.found);
  const startedAt = services.now();
  const masker = new Masker([broker]);
  const { listing, comparable, elsewhere, id } = await askOrReport(given, scanScope, masker, async (account) => {
    const listing = await cloud.api.list(account);
    const id = await cloud.api.identity?.read(account).catch(unknownIfRefused);
    return { listing, id, ...sortByAccount(scanScope, cloud.api, id, listing) };
  });
  const list = () => askOrReport(given, scanScope, masker, (account) => cloud.api.list(account));
  const strays = (await straysAmong(given, listing.instances, list)).map((stray) => ({
    ...stray,
    ...masker.maskAll({ name: stray.name, tags: stray.tags }),
  }));
  if (!(await store.transact((tx) => reportStrays(services, tx, scanScope, strays, startedAt))))
    return { strays, drifted: [] };
  const drifted = await reportDifferences(given, comparable, listing, masker);
  if (id) await recordListedAccount(services, { ...scanScope, deployments: comparable }, id, listing);
  await store.transact((tx) => noteCompared(services, tx, scanScope, startedAt));
  // The full check of a deployment in another account is refused, which alerts its channel.
  return { strays, drifted: [...drifted, ...elsewhere.filter(({ drift }) => !drift?.error)] };
}

/** A worker may reach a cloud's machines, and not the service that names its account. */
function unknownIfRefused(error: unknown): undefined {
  if (!(error instanceof UserError)) throw error;
}

async function askOrReport<T>(
  { services, cloud, scope, signal }: InventoryScan,
  scanScope: ScanScope,
  masker: Masker,
  ask: (account: CloudAccount) => Promise<T>,
): Promise<T> {
  const limit = AbortSignal.timeout(LISTING_LIMIT_MS);
  try {
    return await ask(cloud.account(scope, masker, AbortSignal.any([signal, limit])));
  } catch (error) {
    signal.throwIfAborted();
    const { problem, nextStep, diagnosis } = checkFailure(limit.aborted ? 'the listing took over 5 minutes' : error);
    const failure = new ListingFailure(masker.mask(problem), masker.mask(nextStep), masker.mask(diagnosis));
    await services.store.transact((tx) => reportScanFailure(services, tx, scanScope, failure));
    throw failure;
  }
}

async function reportDifferences(
  given: InventoryScan,
  deployments: Deployment[],
  listing: CloudListing,
  masker: Masker,
): Promise<Deployment[]> {
  const { services, cloud, broker, scope } = given;
  const byId = new Map(listing.instances.map((each) => [each.id, each]));
  const reportOn = (deployment: Deployment) => {
    const members = clustersInScope(deployment, broker, scopeKey(scope));
    const seen = compareWithListing(deployment, members, listing, byId, cloud.api);
    return { deployment, seen: withCarriedOverFindings(deployment, members, byId, seen) };
  };

  const changed: Deployment[] = [];
  for await (const batch of batchesOf(deployments, AT_ONCE)) {
    changed.push(
      ...batch.filter((each) => !each.unsettledBy && changesDriftRecord(services, 'listing', reportOn(each))),
    );
    await setImmediate();
  }
  // A template may put a sensitive value in a tag.
  for (const { id } of changed) masker.add(readState((await services.states.current.get(id))?.content)?.secrets ?? []);

  const drifted: Deployment[] = [];
  for await (const batch of batchesOf(changed, AT_ONCE)) {
    const report = async (tx: Transaction) => {
      tx.mask = masker.maskAll;
      return reportDrift(services, tx, 'listing', (await stillUnchanged(given, tx, batch)).map(reportOn));
    };
    drifted.push(...(await services.store.transact(report)));
  }
  return drifted;
}

/**
 * Returns the deployments that are unchanged since the listing began and are not being applied. The listing is stale
 * for the others.
 */
async function stillUnchanged({ services, onBehalfOf }: InventoryScan, tx: Transaction, before: Deployment[]) {
  const { deployments, runs } = services;
  const unchanged = await Promise.all(
    before.map(async ({ name, id, generation }) => {
      const now = await deployments.get(name, tx);
      const open = await runs.getReadable(await runs.unfinishedIds(name));
      const isBusy = open.some((run) => run.status === 'running' && run.applyBegun && run.id !== onBehalfOf);
      return now?.id === id && now.generation === generation && !isBusy ? [now] : [];
    }),
  );
  return unchanged.flat();
}

/** Returns the scan scopes of a broker: the broker's own scope, and any other scope that a deployment is in. */
export function scopesOf({ ownScope }: BrokerApi, broker: string, deployments: Deployment[]): SettingValues[] {
  const used = deployments
    .flatMap(clusterRecordsOf)
    .flatMap((each) => (each.broker === broker && each.watch ? [each.watch.scope] : []));
  return [...new Map([ownScope, ...used].map((scope) => [scopeKey(scope), scope])).values()];
}
