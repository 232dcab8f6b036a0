import { CronExpressionParser } from 'cron-parser';
import type { SettingValues } from '../../clouds/settings.ts';
import { scopeKey } from '../../deployments/drift/scan-scope.ts';
import { batchesOf } from '../../lib/batches.ts';
import { clearUnreadable } from '../../notifications/unreadable.ts';
import { isReadOnly, traitsOf } from '../../runs/kinds.ts';
import type { Services } from '../../runs/services.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import { retryWhileDown } from '../../store/retry-while-down.ts';
import type { Transaction } from '../../store/transaction.ts';
import { readDeploymentsForScan } from './inventory-scan.ts';

const LONGEST_SPREAD_MS = 3_600_000;
/** Enough to keep the workers busy until the next round. */
const OPENED_AT_ONCE = 5;
const SPREAD_AT_ONCE = 1000;
const LISTING_SHARED_MS = 15 * 60_000;
const GAVE_WAY_PAUSE_MS = 10 * 60_000;

/**
 * Schedules a round of full checks, retrying while Redis is down. The queue never retries a job, and after an outage it
 * can deliver this job before the store has reconnected.
 */
export const spreadChecks = (services: Services, stopping?: AbortSignal): Promise<void> =>
  retryWhileDown(() => spread(services), stopping);

/** Gives every deployment a time for its full check, spread over the first half of the wait for the next round. */
async function spread(services: Services): Promise<void> {
  const { store, deployments, config, now } = services;
  const { schedule, timezone: tz } = config().drift;
  if (schedule === 'off') return;
  const untilNext = CronExpressionParser.parse(schedule, { tz, currentDate: now() }).next().getTime() - now();
  const span = Math.min(untilNext / 2, LONGEST_SPREAD_MS);

  const [start, names] = [now(), await deployments.names()];
  await store.redis.call('SET', store.key('checks-began'), start);
  for await (const batch of batchesOf(names.entries(), SPREAD_AT_ONCE)) {
    const times = batch.flatMap(([at, name]) => [start + (span * at) / names.length, name]);
    await store.redis.call('ZADD', store.key('checks-due'), 'NX', ...times);
  }
  await store.transact((tx) => clearUnreadable(services, tx));
}

/**
 * Returns whether the scan scope was listed recently in this round. A listing is compared with every deployment in its
 * scope, so the checks of one round can share it.
 */
export async function isListedThisRound(services: Services, broker: string, scope: SettingValues): Promise<boolean> {
  const { store, deployments, now } = services;
  const { checkedAt = 0, compared = false, error } = (await deployments.scans.get(broker))?.[scopeKey(scope)] ?? {};
  const began = Number((await store.redis.text('GET', store.key('checks-began'))) ?? 0);
  return compared && !error && checkedAt >= Math.max(began, now() - LISTING_SHARED_MS);
}

/** Makes up for a check that gave way to another run. */
export function checkAgainSoon({ store, now }: Services, tx: Transaction, name: string): void {
  tx.write('ZADD', store.key('checks-due'), now() + GAVE_WAY_PAUSE_MS, name);
}

export async function openDueChecks(services: Services): Promise<void> {
  const { store, deployments, now } = services;
  const key = store.key('checks-due');
  const names = await store.redis.list('ZRANGE', key, 0, now(), 'BYSCORE', 'LIMIT', 0, OPENED_AT_ONCE);
  const { unreadable } = await deployments.getReadable(names);
  for (const name of names) {
    const opened = unreadable.includes(name) ? reportUnreadableDeployment(services, name) : openCheck(services, name);
    const dequeue = () => store.redis.call('ZREM', key, name);
    await opened.then(dequeue, async (error: unknown) => {
      // A check that can never be started must not block the head of the queue.
      if (!(error instanceof RedisUnavailable)) await dequeue();
      throw error;
    });
  }
}

async function reportUnreadableDeployment(services: Services, name: string): Promise<void> {
  // The record is unreadable, so only the index has the broker. In the index, a space ends the name.
  for await (const { broker } of services.deployments.list(`${name} `)) await readDeploymentsForScan(services, broker);
}

/** Starts a full check of a deployment, unless the deployment is unbuilt, busy or in need of recovery. */
export function openCheck({ store, deployments, runs }: Services, name: string): Promise<void> {
  return store.transact(async (tx) => {
    const deployment = await deployments.get(name, tx);
    if (!deployment || deployment.generation === 0 || deployment.unsettledBy) return;
    const open = (await runs.unfinished(name, tx)).filter((run) => !isReadOnly(run));
    if (open.some((run) => run.status !== 'awaiting-approval' && !traitsOf(run).checksHealth)) return;
    await runs.openAutomatic(tx, deployment, { action: 'check' }, `drift check ${name}`);
  });
}
