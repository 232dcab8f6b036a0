import type { Deployment } from '../../deployments/deployment.ts';
import { machineNamed } from '../../deployments/machines/machines.ts';
import type { Job } from '../../jobs/job.ts';
import { listClusterClouds, missingMachineNames, withoutMachines } from '../../jobs/live-cloud.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import { type Goal, terraformChange } from '../../pipeline/change.ts';
import type { Propose } from '../../pipeline/run-kind.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import type { PlanItem } from '../../runs/plan-summary.ts';
import { withRemovedMachine } from '../../stacks/cluster/overrides.ts';
import { isStack, requireClusterWith, withClusters } from '../../stacks/parts.ts';
import { relist } from '../drift/check.ts';
import { restorePower } from './power.ts';

/** `machine remove`. Its plan does not refresh, so drift on the other machines stays as it is, and stays reported. */
export const removeMachine = (name: string): Propose =>
  terraformChange((job) => removalGoal(job, name), {
    async finish(job, applied) {
      await restorePower(job, applied);
      await relist(job);
      return joinAndConfigure(job, applied.revision);
    },
  });

async function removalGoal(job: Job, name: string): Promise<Goal> {
  const [deployment, current] = [await job.deployment(), await currentRevision(job)];
  const machine = machineNamed(deployment, name);
  const cluster = requireClusterWith(current, name);
  const smaller = withRemovedMachine(cluster, name);
  if (smaller.spec.count === 0 && !isStack(current))
    throw new Refusal(`${name} is the last machine of ${deployment.name}.`, `Send: destroy ${deployment.name}`);

  const gone = missingMachineNames(await listClusterClouds(job, current), [machine]);
  return {
    revision: withClusters(current, (each) => (each === cluster ? smaller : each)),
    editState: gone.length > 0 ? (state) => withoutMachines(job, state, [cluster], gone) : undefined,
    doubts(items) {
      refuseHarmToOthers(deployment, name, items);
      // The plan has no delete for a machine that is gone, but the cluster still loses it for good.
      return gone.map((each) => `it removes ${each}, which the cloud no longer lists`);
    },
  };
}

/** The plan is of the whole deployment, so it also holds whatever an earlier apply or roll left undone. */
function refuseHarmToOthers(deployment: Deployment, name: string, items: PlanItem[]): void {
  const harmed = items
    .filter(({ action, stopsMachine }) => action === 'delete' || action === 'replace' || stopsMachine)
    .map(({ resource }) => resource)
    .filter((resource) => resource !== name && deployment.machines.some((each) => each.name === resource));
  if (harmed.length === 0) return;
  throw new Refusal(
    `Removing ${name} now would also delete, replace or stop ${someOf(harmed)}, since an earlier change is not finished.`,
    `Finish that change or roll it back first: see status ${deployment.name}. Meanwhile you can send: machine stop ${name}`,
  );
}
