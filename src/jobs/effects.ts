import { UserError } from '../lib/user-error.ts';
import { someOf } from '../lib/words.ts';
import type { Effect, EffectName } from '../runs/effects.ts';
import { type MachineWork, nameOfWork, targetsOutside } from '../runs/machine-work.ts';
import type { BegunJob } from './job.ts';

/** Records how a side effect ended on one target. With no stage, it never reached that target. */
export type EndEffect = (target: string, stage: Effect['stage'] | undefined) => void;

/** Stores that a side effect is starting. A target for which no end is recorded shows as cut off. */
export async function startEffect(job: BegunJob, name: EffectName, targets: string[]): Promise<EndEffect> {
  for (const target of targets) job.effects.set(name, target, 'started');
  await job.commit((tx, run) => job.services.runs.save(tx, run));
  return (target, stage) => {
    job.effects.set(name, target, stage);
    job.show({});
  };
}

/** Does something to one target, and records its start and its end. */
export async function withEffect(job: BegunJob, kind: Effect['kind'], target: string, act: () => Promise<void>) {
  const end = await startEffect(job, { kind, title: '' }, [target]);
  await act().catch((error: unknown) => {
    if (!job.interrupt.signal.aborted) end(target, 'failed');
    throw error;
  });
  end(target, 'done');
}

/** Throws unless the run's proposal lists this work. A machine can fall due between the proposal and now. */
export function requireProposed({ proposal, run }: BegunJob, work: MachineWork): void {
  const outside = proposal.onMachines ? targetsOutside(proposal.onMachines, work) : [];
  if (outside.length === 0) return;
  throw new UserError(
    `It stopped before ${nameOfWork(work)} on ${someOf(outside)}, which fell due after its plan was made.`,
    `Run what is due with: join ${run.deployment}`,
  );
}
