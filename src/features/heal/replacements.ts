import type { Deployment } from '../../deployments/deployment.ts';
import { machinesDue } from '../../deployments/remedies.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { listClusterClouds, missingMachineNames, withoutMachines } from '../../jobs/live-cloud.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import type { Goal } from '../../pipeline/change.ts';
import { superseded } from '../../pipeline/run-kind.ts';
import { remediesOf } from '../../provisioning/remedies.ts';
import type { PlanItem } from '../../runs/plan-summary.ts';
import type { PowerChange } from '../../runs/proposal.ts';
import { healTargetOf } from '../../runs/run.ts';
import { clustersOf } from '../../stacks/parts.ts';
import { replacementGoal } from '../machines/replacement.ts';
import { observeMachines } from './check-health.ts';
import { machineFaultOf } from './faults.ts';

export const startsOf = (job: Job): PowerChange[] =>
  machinesDue(remediesOf(job), 'start').map((machine) => ({ machine, power: 'running' }));

/** Returns the goal of a heal that creates or replaces machines. */
export async function healGoal(job: Job): Promise<Goal> {
  const [deployment, revision] = [await job.deployment(), await currentRevision(job)];
  const remedies = remediesOf(job);
  const gone = missingMachineNames(await listClusterClouds(job, revision), deployment.machines).filter((name) =>
    machinesDue(remedies, 'create', 'replace').includes(name),
  );
  return {
    ...replacementGoal(deployment, revision, gone, machinesDue(remedies, 'replace')),
    // Take nothing else from the listing, so that other drift stays out of the plan.
    editState: gone.length > 0 ? (state) => withoutMachines(job, state, clustersOf(revision), gone) : undefined,
    power: startsOf(job),
    doubts: (items) => doubtsAbout(job, deployment, items),
  };
}

/** Returns the reasons why a heal's plan needs approval even if the plan deletes nothing. */
function doubtsAbout(job: Job, { machines }: Deployment, items: PlanItem[]): string[] {
  const remedies = remediesOf(job);
  const targets = machinesDue(remedies, 'create', 'replace', 'start');
  const known = new Set([...machines.map(({ name }) => name), ...remedies.map(({ machine }) => machine)]);
  const otherMachines = items
    .filter(({ action, attributes }) => action !== 'update' || attributes.length > 0)
    .map(({ resource }) => resource)
    .filter((resource) => !targets.includes(resource) && known.has(resource));
  const only = healTargetOf(job.run);
  if (only && otherMachines.length > 0)
    throw new Refusal(
      `The plan that repairs ${only} would also change ${someOf(otherMachines)}, where the state differs from the settings.`,
      `To repair them together, send: heal ${job.run.deployment}`,
    );
  const gone = machinesDue(remedies, 'create');
  const allGone = !job.run.requester && machines.length > 1 && machines.every(({ name }) => gone.includes(name));
  return [
    otherMachines.length > 0 &&
      `it also changes ${otherMachines.join(', ')}, where the state differs from the settings`,
    allGone && 'the cloud lists none of its machines',
  ].filter((reason) => typeof reason === 'string');
}

/**
 * Rechecks the machines to be created or replaced, because an approval may come long after the health check. Returns
 * the run's outcome if a machine's fault has cleared or changed since then.
 */
export async function recheckTargets(job: Job): Promise<JobResult | undefined> {
  const remedies = remediesOf(job);
  const targets = machinesDue(remedies, 'create', 'replace');
  if (targets.length === 0) return undefined;
  const deployment = await job.deployment();
  const machines = deployment.machines.filter(({ name }) => targets.includes(name));
  const health = await observeMachines(job, await currentRevision(job), deployment, machines);
  const now = new Map(health.map((each) => [each.machine.name, machineFaultOf(each)?.[0]]));

  const changed = remedies.filter(
    ({ machine, ailment }) => now.has(machine) && ![ailment, 'gone'].includes(now.get(machine) ?? 'well'),
  );
  if (changed.length === 0) return undefined;
  const problem = changed.map(({ machine, ailment }) => `${machine} is no longer ${ailment}.`).join(' ');
  return superseded(problem, `Look again with: heal ${healTargetOf(job.run) ?? deployment.name}`);
}
