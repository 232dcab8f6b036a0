import { brokersNeeded, serves } from '../runs/crews.ts';
import { laneOf, type Run } from '../runs/run.ts';
import { expireIfOverdue } from '../runs/sweep.ts';
import { Lease } from '../store/lease.ts';
import { accept } from './accept.ts';
import { adopt } from './adopt.ts';
import { change } from './change.ts';
import { check } from './check.ts';
import { finish } from './finish.ts';
import { refuseGainedBrokers } from './gained-brokers.ts';
import { HandOver, requireServed } from './hand-over.ts';
import { examineByItself } from './heal/by-itself.ts';
import { heal } from './heal/heal.ts';
import { type Ending, Job, RunLost, type Workshop } from './job.ts';
import { makeReady } from './join.ts';
import { playListed } from './play-command.ts';
import { switchMachine } from './power.ts';
import { recover } from './recover.ts';
import { retireFolder } from './retention.ts';
import { RunLog } from './run-log.ts';
import { scan } from './scan.ts';
import { currentRevision } from './tools.ts';
import { watch } from './watch.ts';
import { WorkFolder } from './work-folder.ts';

async function act(job: Job): Promise<Ending> {
  await refuseGainedBrokers(job);
  const { request } = job.run;
  switch (request.action) {
    case 'create':
    case 'update':
    case 'deploy':
    case 'scale':
    case 'destroy':
    case 'revert':
    case 'replace':
      return change(job);
    case 'stop':
      return switchMachine(job, request.machine, 'stopped');
    case 'start':
      return switchMachine(job, request.machine, 'running');
    case 'accept':
      return accept(job);
    case 'adopt':
      return adopt(job, request.instance);
    case 'join':
      return makeReady(job, await currentRevision(job));
    case 'play':
      return playListed(job, request);
    case 'heal':
      return heal(job);
    case 'examine':
      return examineByItself(job);
    case 'check':
      return check(job);
    case 'scan':
      return scan(job);
    case 'recover':
      return recover(job);
  }
}

/** Takes a queued run as far as it can go. If it is not this worker's to take, the sweep offers it again. */
export async function execute(shop: Workshop, id: string): Promise<void> {
  const { store, runs, config } = shop.services;
  const offered = await runs.get(id);
  // A remote plan is applied over there, whatever this worker has.
  const planner = (offered?.remote ? undefined : offered?.gate?.engine) ?? shop.engine;
  if (offered?.status !== 'queued' || planner.name !== shop.engine.name || planner.version !== shop.engine.version)
    return;
  if (!serves(config().worker.brokers, brokersNeeded(offered))) return;

  const lease = await Lease.take(store, laneOf(offered), config().worker.lease);
  if (!lease) return;
  try {
    const run = await store.transact(async (tx) => {
      const run = await runs.get(id, tx);
      if (run?.edition !== offered.edition || !(await runs.isFirstInLine(run, tx))) return undefined;
      if (await expireIfOverdue(shop.services, tx, run)) return undefined;
      if (!run.gate) await runs.supersedeOthers(tx, run);
      return runs.move(tx, run, 'running', { fence: lease.fence });
    });
    if (run) await perform(shop, run, lease);
  } finally {
    await lease.release();
    await runs.offerNext(offered);
  }
}

async function perform(shop: Workshop, run: Run, lease: Lease): Promise<void> {
  const { artifacts, config, store } = shop.services;
  const log = shop.log.child({ run: run.id });
  const owner = { name: run.deployment, id: run.deploymentId, lane: laneOf(run), fence: lease.fence, writer: run.id };
  const folder = new WorkFolder(config(), owner);
  const job = new Job(shop, run, lease, folder, new RunLog(await artifacts.logs.get(run.id)));

  const stopWatching = watch(job);
  const result = await folder
    .create()
    .then(() => requireServed(job))
    .then(() => act(job))
    .catch((error: Error) => (error instanceof HandOver ? error.ending : error));
  job.endPhase();
  await stopWatching();
  // Whatever stays is for the worker's upkeep to salvage.
  await retireFolder(config(), folder).catch((err: unknown) =>
    log.warn({ err }, 'The work folder could not be removed'),
  );

  try {
    if (result instanceof RunLost) throw result;
    await finish(job, result);
  } catch (error) {
    if (!(error instanceof RunLost)) throw error;
    log.warn('This worker lost the run before it could finish');
    const newest = await store.transact((tx) => Lease.newestFence(store, lease.name, tx));
    if (newest < lease.fence) log.error(`Redis has lost writes: the fence of ${run.deployment} has gone backwards`);
  }
}
