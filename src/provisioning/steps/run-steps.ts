import type { Machine } from '../../deployments/machines/machines.ts';
import { CUT_OFF } from '../../engines/shell/run.ts';
import { requireProposed, startEffect } from '../../jobs/effects.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { naturally, someOf } from '../../lib/words.ts';
import { type MachineWork, THE_WORKER } from '../../runs/machine-work.ts';
import type { Revision } from '../../stacks/revision.ts';
import { machinesOf, onceKey, type PinnedStep, type StepList } from '../../stacks/steps/step-list.ts';
import { awaitingPerson } from '../cut-off.ts';
import { vendoredTree } from '../playbooks/node.ts';
import type { StepFault } from './attempts.ts';
import { executeStep } from './perform.ts';
import { StepRecorder } from './recorder.ts';
import type { StepValues } from './values.ts';

export interface StepFailure extends StepFault {
  step: PinnedStep;
  /** Absent if the step ran once on the worker. */
  machine?: Machine;
}

export interface StepBatch {
  revision: Revision;
  stepList: StepList;
  steps: PinnedStep[];
  values: StepValues;
  /** The machines that a step may run on. */
  machinesFor(step: PinnedStep): Machine[];
  /** A failure on one of these machines does not fail the run. */
  unavailable?: Machine[];
  waitMs?: number;
}

const PHASES = { create: 'configuring', destroy: 'retiring', health: 'checking' } as const;

const AWAITS_PERSON = {
  problem: 'runs again only when a person asks, since it was cut off',
  output: '',
  isStillDue: true,
};

const targetName = (machine?: { name: string }) => machine?.name ?? THE_WORKER;

export const describeStepTargets = (machines: (Machine | undefined)[]): string =>
  someOf(machines.map(targetName).sort(naturally));

/** Describes a step on these machines or, with none, on the worker. */
export const stepWork = (stepList: StepList, step: PinnedStep, machines: { name: string }[]): MachineWork => ({
  kind: 'step',
  id: onceKey(stepList, step),
  title: step.title,
  targets: machines.length > 0 ? machines.map(targetName) : [THE_WORKER],
  once: step.once,
});

export const runsOnceOnWorker = ({ once, action }: PinnedStep): boolean => once && action.kind === 'local';

/** Says how one step went wrong on each machine: `failed on web-1, and never ran on web-2`. */
export function describeFailures(failures: StepFailure[]): string {
  const problems = new Set(
    failures.toSorted((a, b) => Number(!b.isStillDue) - Number(!a.isStillDue)).map(({ problem }) => problem),
  );
  const where = (problem: string) =>
    describeStepTargets(failures.filter((each) => each.problem === problem).map(({ machine }) => machine));
  return [...problems].map((problem) => `${problem} on ${where(problem)}`).join(', and ');
}

/**
 * Runs the steps in order, each on the machines where it has not yet run with its current triggers. A machine where a
 * step fails skips the later steps. If a `once` step fails, all machines skip the later steps. Returns those failures.
 */
export async function runStepBatch(job: BegunJob, batch: StepBatch): Promise<StepFailure[]> {
  const { stepsDone = {}, machines } = await job.deployment();
  const failures: StepFailure[] = [];

  for (const step of batch.steps) {
    const stamp = batch.values.stamp(step);
    const eligible = batch
      .machinesFor(step)
      .filter(({ name }) => !failures.some(({ machine }) => machine?.name === name));
    const due = step.once
      ? pickOnceMachine(eligible, step)
      : eligible.filter(({ steps }) => steps?.[step.id] !== stamp);
    const forWorker = runsOnceOnWorker(step);
    if (step.once && stepsDone[onceKey(batch.stepList, step)] === stamp) continue;
    if (due.length === 0 && !(forWorker && failures.length === 0)) continue;

    const held = awaitingPerson(job, step.once ? machinesOf(batch.stepList, machines) : due, step.id);
    const unrepeated = held.map((machine) => ({ ...AWAITS_PERSON, step, machine }));
    if (step.goesOn) await goOn(job, step, unrepeated);
    const failed: StepFailure[] = step.goesOn ? [] : unrepeated;
    const others = due.filter((machine) => !held.includes(machine));
    if (held.length === 0 || (!step.once && others.length > 0))
      failed.push(...(await runStep(job, batch, step, forWorker ? [] : others)));
    failures.push(...failed);
    if (step.once && failed.length > 0) break;
  }
  return failures;
}

/**
 * Picks the machine for a `once` step. Prefers the machine where the step failed, since that one is half configured.
 */
function pickOnceMachine(machines: Machine[], step: PinnedStep): Machine[] {
  const chosen =
    machines.find(({ tainted }) => tainted?.id === step.id) ?? machines.find(({ stopped }) => !stopped) ?? machines[0];
  return chosen ? [chosen] : [];
}

/** Runs one step, records its results, and returns the failures that block later steps. */
async function runStep(job: BegunJob, batch: StepBatch, step: PinnedStep, machines: Machine[]): Promise<StepFailure[]> {
  const { revision, stepList, values, waitMs, unavailable = [] } = batch;
  const work = stepWork(stepList, step, machines);
  // A plan lists its destroy steps by title, and they run on the machines that it deletes.
  if (step.when !== 'destroy') requireProposed(job, work);
  const recorder = new StepRecorder(job, stepList, step, values.stamp(step));
  const failures: StepFailure[] = [];
  const ignored: StepFailure[] = [];
  const targets = machines.length > 0 ? machines : [undefined];
  const unfinished = new Map(targets.map((machine) => [machine?.name, machine]));
  job.show({ phase: PHASES[step.when] });
  const tree = await vendoredTree(job, revision);
  const end = await startEffect(job, work, work.targets);

  const onResult = (machine: Machine | undefined, fault?: StepFault) => {
    unfinished.delete(machine?.name);
    if (fault?.neverRan) end(targetName(machine), undefined);
    else if (!fault || !job.interrupt.signal.aborted) end(targetName(machine), fault ? 'failed' : 'done');
    const blocks = fault && !step.goesOn && !unavailable.some(({ name }) => name === machine?.name);
    if (fault) (blocks ? failures : ignored).push({ ...fault, step, machine });
    if (fault?.problem === CUT_OFF) recorder.cutOff(machine, true);
    else if (!fault?.isStillDue) recorder.cutOff(machine, false);
    if (blocks) recorder.failed(machine, fault);
    else if (!fault?.isStillDue) recorder.done(machine);
  };
  try {
    await executeStep({ job, revision, stepList, step, values, onResult, waitMs, tree }, machines);
  } finally {
    // An interrupted step leaves the unfinished machines half configured, so record it as failed on them.
    for (const machine of unfinished.values()) recorder.failed(machine, { problem: 'was interrupted', output: '' });
    await recorder.flush();
  }

  await goOn(job, step, ignored);
  return failures;
}

/** Notes the failures that do not stop the run. */
async function goOn(job: BegunJob, step: PinnedStep, ignored: StepFailure[]): Promise<void> {
  job.leftStepsDue ||= step.when === 'create' && ignored.some(({ isStillDue }) => isStillDue);
  if (ignored.length > 0)
    await addNotes(job, [`The step "${step.title}" ${describeFailures(ignored)}, and the run went on.`]);
}
