import { machineNamed } from '../../deployments/machines/machines.ts';
import type { Job } from '../../jobs/job.ts';
import { requireCloud } from '../../jobs/live-cloud.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { UserError } from '../../lib/user-error.ts';
import { settledDeployment } from '../../pipeline/run-kind.ts';
import { requireClusterWith } from '../../stacks/parts.ts';

/** Finds a machine in its deployment and in its cloud. Throws if either lacks it. */
export async function findInstance(job: Job, name: string) {
  const deployment = await settledDeployment(job);
  const machine = machineNamed(deployment, name);
  const revision = await currentRevision(job);
  const cloud = await requireCloud(job, requireClusterWith(revision, name));
  const instance = cloud.byId.get(machine.instanceId);
  if (instance) return { deployment, machine, revision, cloud, instance };
  throw new UserError(`${name} (${machine.instanceId}) no longer exists.`, `Replace it with: machine replace ${name}`);
}
