import type { Job, WorkerContext } from '../jobs/job.ts';
import { UserError } from '../lib/user-error.ts';
import type { Run } from '../runs/run.ts';
import type { Services } from '../runs/services.ts';
import { brokersNeeded, serves } from '../runs/worker-registry.ts';
import { findStack } from '../stacks/catalog.ts';
import { RedisUnavailable } from '../store/connection.ts';

/** Returns the name of the engine that a run needs: its plan's, its stack file's, or else its deployment's. */
async function engineLabelOf({ config, deployments }: Services, run: Run): Promise<string | undefined> {
  const { gate, applies, request } = run;
  const planned = gate ?? applies;
  if (planned) return planned.engine.label;
  try {
    if (request.action !== 'deploy') return (await deployments.revisions.get(run.deploymentId))?.engine?.label;
    const { name = '', version } = { ...(await deployments.get(run.deployment))?.stack, ...request.change };
    return findStack(config().folder, name, version).engine;
  } catch (error) {
    // The run reads the same stack or revision, and reports what is wrong with it.
    if (error instanceof RedisUnavailable) throw error;
    return undefined;
  }
}

/** Whether this worker should take a run. If no worker has the run's engine, any takes it, so that it fails and says why. */
export async function hasEngineFor({ services, engines }: WorkerContext, run: Run): Promise<boolean> {
  const label = await engineLabelOf(services, run);
  const engine = await engines.get(label).catch(() => undefined);
  // A saved plan needs the very version that made it, unless HCP Terraform applies it.
  const planner = run.remote ? undefined : (run.gate ?? run.applies)?.engine;
  if (planner) return planner.name === engine?.name && planner.version === engine.version;
  return Boolean(engine) || !(await services.workers.running(label)).some((pool) => serves(pool, brokersNeeded(run)));
}

export async function useEngineOfRun(job: Job): Promise<void> {
  await job.useEngine(await engineLabelOf(job.services, job.run)).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    job.missingEngine = error;
  });
}
