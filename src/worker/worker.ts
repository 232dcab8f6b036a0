import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Engines } from '../engines/terraform/engine.ts';
import { refreshPricesInUse } from '../features/cost/worker.ts';
import { quickChecks } from '../features/drift/quick-checks.ts';
import { openDueChecks, spreadChecks } from '../features/drift/scheduled-checks.ts';
import { openDueHealthChecks } from '../features/heal/automatic.ts';
import { maintainLifetimes } from '../features/lifetime/worker.ts';
import { salvageWorkFolders } from '../features/recovery/salvage.ts';
import { openDueSwitches } from '../features/schedule/due.ts';
import { trackedRepositories } from '../features/track/worker.ts';
import { PRICE_RETRY_MS } from '../jobs/fetch-prices.ts';
import { pruneWorkerFolders } from '../jobs/retention.ts';
import { workerFolder } from '../jobs/work-folder.ts';
import { repeat } from '../lib/repeat.ts';
import { count, randomId } from '../lib/words.ts';
import type { RunQueue } from '../runs/queue.ts';
import { pruneSavedPreviews } from '../runs/saved-previews.ts';
import type { Services } from '../runs/services.ts';
import { SWEEP_PAUSE_MS } from '../runs/sweep.ts';
import { maintainRemoteRuns } from '../state/hcp/upkeep.ts';
import { RedisUnavailable } from '../store/connection.ts';
import { Chunks } from '../store/content/chunks.ts';
import { checkConcurrencyFor, concurrencyFor, hostCapacity, TASK_CONCURRENCY } from './capacity.ts';
import { execute } from './execute.ts';
import { scheduleFallback } from './schedule-fallback.ts';
import { callWebhooks } from './webhooks.ts';

const PRUNE_PAUSE_MS = 60_000;
const CHUNK_SWEEP_PAUSE_MS = 5000;

/**
 * Starts taking runs, and returns a shutdown function. Shutdown stops taking runs and gives the active runs
 * `worker.shutdownGrace` to finish. It then interrupts them and waits for their state to be saved.
 */
export async function startWorker(parts: {
  services: Services;
  queue: RunQueue;
  env: NodeJS.ProcessEnv;
  log: Logger;
}): Promise<() => Promise<void>> {
  const { services, queue, env, log } = parts;
  const config = services.config();
  const closing = new AbortController();
  const engines = new Engines(services.config, env, workerFolder(config, 'providers'));
  const engine = await engines.get();
  const worker = { services, engine, engines, env, log, closing: closing.signal };

  const stopping = new AbortController();
  const underWay = new Map<Promise<void>, string>();
  const handle = async (runId: string | undefined) => {
    if (!runId) return spreadChecks(services, stopping.signal);
    if (stopping.signal.aborted) return;
    const work = execute(worker, runId).finally(() => underWay.delete(work));
    underWay.set(work, runId);
    return work;
  };

  const { concurrency = concurrencyFor(hostCapacity()), lease: leaseMs, brokers: pool } = config.worker;
  const id = randomId(8);
  let usable = await engines.usable();
  // Apart from registering, so that a program that hangs cannot make the worker look lost.
  const findEngines = async () => {
    usable = await engines.usable();
  };
  const register = () => services.workers.register(id, pool, leaseMs, usable);
  await register();
  const checks = { concurrency: checkConcurrencyFor(concurrency), leaseMs };
  const fallback = scheduleFallback(services, () => queue.consume('checks', checks, handle));
  const salvageFolders = () =>
    salvageWorkFolders(services, ({ owner }) => ![...underWay.values()].includes(owner.writer));
  const keepSchedule = async () => {
    const { schedule, timezone } = services.config().drift;
    await queue.keepSchedule(schedule, timezone);
  };
  const chunks = new Chunks(services.store);
  const isRunning = async (runId: string) => (await services.runs.get(runId))?.status === 'running';
  const logFailure = (err: unknown) =>
    log[err instanceof RedisUnavailable ? 'debug' : 'warn']({ err }, 'A periodic task failed and will be retried');
  const periodicTasks = [
    salvageFolders,
    keepSchedule,
    findEngines,
    () => openDueChecks(services),
    () => maintainLifetimes(services),
    () => openDueSwitches(services),
    () => openDueHealthChecks(services),
    quickChecks(worker, stopping.signal),
    trackedRepositories(worker, stopping.signal),
    () => callWebhooks(worker),
    () => maintainRemoteRuns(services),
    ...(pool ? [fallback.follow] : []),
  ];
  const stops = [
    queue.consume('runs', { concurrency, leaseMs, pool }, handle),
    queue.consume('checks', { ...checks, pool }, handle),
    queue.consume('tasks', { concurrency: TASK_CONCURRENCY, leaseMs, pool }, handle),
    fallback.stop,
    repeat(leaseMs / 10, register, logFailure),
    repeat(PRUNE_PAUSE_MS, () => pruneWorkerFolders(services.config(), services.now()), logFailure),
    repeat(PRICE_RETRY_MS, () => refreshPricesInUse(worker, stopping.signal), logFailure),
    repeat(CHUNK_SWEEP_PAUSE_MS, () => pruneSavedPreviews(services), logFailure),
    repeat(CHUNK_SWEEP_PAUSE_MS, () => chunks.removeUnused(isRunning), logFailure),
    ...periodicTasks.map((task) => repeat(SWEEP_PAUSE_MS, task, logFailure, 5 * SWEEP_PAUSE_MS)),
  ];
  const brokerSuffix = pool ? `, for ${pool.join(', ')}` : '';
  log.info(
    `The worker is ready, with ${engine.name} ${engine.version}${brokerSuffix}, taking ${count(concurrency, 'run')} at once`,
  );

  return async () => {
    stopping.abort();
    // Not awaited: these calls never return while Redis is down, and they have nothing to save.
    for (const stop of stops) stop().catch(() => {});
    const deregistered = services.workers.unregister(id, pool).catch(() => {});
    const timer = setTimeout(() => closing.abort(), services.config().worker.shutdownGrace);
    await Promise.allSettled([...underWay.keys(), Promise.race([deregistered, sleep(SWEEP_PAUSE_MS)])]);
    clearTimeout(timer);
  };
}
