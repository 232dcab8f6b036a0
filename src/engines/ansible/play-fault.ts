import { z } from 'zod';
import { count } from '../../lib/words.ts';
import type { ToolExit } from '../process.ts';
import { hasFailed, type MachineCounts, type TaskCounter } from './task-counts.ts';

/** Why a play failed. `problem` completes a sentence that starts with the playbook's name. */
export const playFault = z.object({
  problem: z.string(),
  nextStep: z.string(),
  diagnosis: z.string().optional(),
  /** The playbook ran to its end on the machines that have neither failed nor are unfinished. */
  sparesOthers: z.boolean().optional(),
});
export type PlayFault = z.infer<typeof playFault>;

export const NO_MACHINES: PlayFault = {
  problem: 'has no running, joined machine to run on.',
  nextStep: 'Check that its hosts have machines, and start or join them.',
};

export function faultOfMachines(rows: MachineCounts[]): PlayFault | undefined {
  const failed = rows.filter(hasFailed);
  if (failed.length === 0) return undefined;
  const share = `${failed.length} of ${count(rows.length, 'machine')}`;
  return failed.every((each) => each.failed === 0)
    ? { problem: `could not reach ${share}.`, nextStep: 'Check that they are up and let Muster in.' }
    : { problem: `failed on ${share}.`, nextStep: 'Correct what the task reports.' };
}

/** A play succeeded only if Ansible reached the end, no host failed, and some task ran on a machine. */
export function playFaultOf(exit: ToolExit, counter: TaskCounter, diagnosis: string): PlayFault | undefined {
  if (exit.timedOut) return { problem: 'reached its time limit.', nextStep: 'See which task hung, or raise timeout.' };
  if (exit.signal) return { problem: `was stopped by ${exit.signal} before its end.`, nextStep: "See the run's log." };

  const ofMachines = counter.complete ? faultOfMachines(counter.rows) : undefined;
  if (ofMachines) return { ...ofMachines, sparesOthers: true };
  if (exit.code !== 0 || !counter.complete) {
    const problem = `did not run to its end: Ansible ended with status ${exit.code}.`;
    return { problem, nextStep: 'Correct what Ansible reports.', diagnosis: diagnosis || undefined };
  }
  if (counter.didWork) return undefined;
  return {
    problem: 'ran no task on any machine.',
    nextStep:
      'Check that its hosts line matches them (all does), and that its tags and conditions leave a task to run.',
    diagnosis: diagnosis || undefined,
  };
}
