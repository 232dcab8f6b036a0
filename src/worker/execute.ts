import { HandOver, requireServed } from '../jobs/brokers.ts';
import { Job, RunLost, type WorkerContext } from '../jobs/job.ts';
import { disposeWorkFolder } from '../jobs/retention.ts';
import { RunLog } from '../jobs/run-log.ts';
import { WorkFolder } from '../jobs/work-folder.ts';
import { finishRun } from '../pipeline/finish.ts';
import { runPipeline } from '../pipeline/pipeline.ts';
import { refusedIfOutdated } from '../pipeline/preview.ts';
import { lockKeyOf, traitsOf } from '../runs/kinds.ts';
import type { Run } from '../runs/run.ts';
import { expireIfOverdue } from '../runs/sweep.ts';
import { brokersNeeded, serves } from '../runs/worker-registry.ts';
import { Lease } from '../store/lease.ts';
import { hasEngineFor, useEngineOfRun } from './engine-choice.ts';
import { kindOf } from './kinds.ts';
import { reportProgress } from './report-progress.ts';

/** Runs a queued run until it ends or must wait. If this worker cannot take the run, the sweep queues it again. */
export async function execute(worker: WorkerContext, id: string): Promise<void> {
  const { store, runs, config } = worker.services;
  const offered = await runs.get(id);
  if (offered?.status !== 'queued' || !serves(config().worker.brokers, brokersNeeded(offered))) return;
  if (!traitsOf(offered).onlySsh && !(await hasEngineFor(worker, offered))) return;

  const lease = await Lease.take(store, lockKeyOf(offered), config().worker.lease);
  if (!lease) return;
  try {
    const run = await store.transact(async (tx) => {
      const run = await runs.get(id, tx);
      if (run?.edition !== offered.edition || !(await runs.isFirstInQueue(run, tx))) return undefined;
      if (await expireIfOverdue(worker.services, tx, run)) return undefined;
      if (!run.gate) await runs.supersedeOthers(tx, run);
      return runs.move(tx, run, 'running', { fence: lease.fence });
    });
    if (run) await perform(worker, run, lease);
  } finally {
    await lease.release();
    await runs.offerNext(offered);
  }
}

async function perform(worker: WorkerContext, run: Run, lease: Lease): Promise<void> {
  const { artifacts, config, store } = worker.services;
  const log = worker.log.child({ run: run.id });
  const owner = {
    name: run.deployment,
    id: run.deploymentId,
    lane: lockKeyOf(run),
    fence: lease.fence,
    writer: run.id,
  };
  const folder = new WorkFolder(config(), owner);
  const job = new Job(worker, run, lease, folder, new RunLog(await artifacts.logs.get(run.id)));

  const stopReporting = reportProgress(job);
  const result = await folder
    .create()
    .then(() => requireServed(job))
    .then(() => (traitsOf(run).onlySsh ? undefined : useEngineOfRun(job)))
    .then(() => runPipeline(job, kindOf(run.request)))
    .then((ending) => refusedIfOutdated(run, ending))
    .catch((error: Error) => (error instanceof HandOver ? error.ending : error));
  job.endPhase();
  await job.releaseClaims();
  await stopReporting();
  // The worker's periodic `salvageWorkFolders` task handles any folder that is left behind.
  await disposeWorkFolder(config(), folder).catch((err: unknown) =>
    log.warn({ err }, 'The work folder could not be removed'),
  );

  try {
    if (result instanceof RunLost) throw result;
    await finishRun(job, result);
  } catch (error) {
    if (!(error instanceof RunLost)) throw error;
    log.warn('This worker lost the run before it could finish');
    const newest = await store.transact((tx) => Lease.newestFence(store, lease.name, tx));
    if (newest < lease.fence)
      log.error(`Redis has lost writes: the fencing token of ${run.deployment} has gone backwards`);
  }
}
