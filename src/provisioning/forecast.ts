import { isDeepStrictEqual } from 'node:util';
import type { Deployment } from '../deployments/deployment.ts';
import { dueHosts } from '../deployments/last-play.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import type { Job } from '../jobs/job.ts';
import { traitsOf } from '../runs/kinds.ts';
import { joinWork, type MachineWork } from '../runs/machine-work.ts';
import type { Play } from '../stacks/playbooks/play.ts';
import type { Revision } from '../stacks/revision.ts';
import { inputsOf, type SharedValues, valuesOf } from '../stacks/shared-values.ts';
import { machinesOf, onceKey, type StepList } from '../stacks/steps/step-list.ts';
import { configuredNodes, createStepsOf, eligibleFor } from './configure.ts';
import { machinesToJoin } from './join/join.ts';
import { digestsOfPlay, playWork } from './playbooks/node.ts';
import { canBePlayed } from './playbooks/playbook.ts';
import { remedyFor } from './remedies.ts';
import { isInScope } from './scope.ts';
import { runsOnceOnWorker, stepWork } from './steps/run-steps.ts';
import { StepValues } from './steps/values.ts';

/** A deployment as it is expected to be when its machines are joined up. */
export interface Expected extends Pick<Deployment, 'machines' | 'plays' | 'stepsDone'> {
  /** Absent if the plan does not show them. */
  shared?: SharedValues;
}

/** Returns the join-ups, steps and playbooks that will be due. What depends on an unknown value counts as due. */
export async function forecastMachineWork(job: Job, revision: Revision, expected: Expected): Promise<MachineWork[]> {
  const isIncluded = (machine: Machine) => !traitsOf(job.run).repairs || remedyFor(job, machine)?.repair;
  const joining = new Set(machinesToJoin(job, revision, expected.machines).filter(isIncluded));
  const machines = expected.machines.map((each) => ({ ...each, joined: each.joined || joining.has(each) }));
  const joined = { ...expected, machines };

  const work = [joinWork([...joining].map(({ name }) => name))];
  for (const { stepList, play } of configuredNodes(revision)) {
    if (stepList) {
      work.push(...(await dueSteps(job, stepList, joined)));
      // A failed `once` step is always tried again, and later nodes are reached only if that clears its taint.
      const retried = createStepsOf(stepList).flatMap(({ id, once }) => (once ? id : []));
      for (const machine of machines) if (retried.includes(machine.tainted?.id ?? '')) machine.tainted = undefined;
    }
    if (play) work.push(...(await duePlay(job, play, joined)));
  }
  return work.filter(({ targets }) => targets.length > 0);
}

async function dueSteps(job: Job, stepList: StepList, { machines, stepsDone, shared }: Expected) {
  const members = machinesOf(stepList, machines);
  const eligible = eligibleFor(job, stepList, members);
  const values = await StepValues.from(job, shared ?? {}, stepList, members);
  return createStepsOf(stepList).flatMap((step) => {
    const isKnown = shared || isDeepStrictEqual(step.triggers.values, {});
    const stamp = values.stamp(step);
    const isDue = (done?: string) => !isKnown || done !== stamp;
    if (step.once && !isDue(stepsDone?.[onceKey(stepList, step)])) return [];
    if (runsOnceOnWorker(step)) return stepWork(stepList, step, []);
    const due = eligible.filter(({ steps }) => step.once || isDue(steps?.[step.id]));
    return due.length > 0 ? stepWork(stepList, step, due) : [];
  });
}

async function duePlay(job: Job, play: Play, { machines, plays, shared }: Expected) {
  const hosts = machines.filter((each) => play.hosts.includes(each.node ?? '') && canBePlayed(each));
  const digests = shared ? await digestsOfPlay(job, play, valuesOf(inputsOf(shared, play.node))) : [];
  const instances = hosts.map(({ instanceId }) => instanceId);
  const due = dueHosts(plays?.[play.node], digests, instances);
  return [
    playWork(
      play,
      hosts.filter((each) => due.includes(each.instanceId) && isInScope(job, each)),
    ),
  ];
}
