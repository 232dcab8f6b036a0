import type { PlayResult } from '../ansible/play.ts';
import { faultOfMachines } from '../ansible/play-fault.ts';
import type { TaskCounter } from '../ansible/task-counts.ts';
import type { JobState } from './job.ts';

interface JobFacts {
  /** The machines that the job was launched for. */
  machines: string[];
  /** The hosts in the job's totals. */
  hosts: string[];
  diagnosis?: string;
}

const LEFT_OUT = { unreachable: 1, failure: { message: 'The job left it out.' } };

/** AWX calls a job successful whenever Ansible exits 0, which it does with no host matched and no task run. */
export function playResultOf(
  { status }: JobState,
  counter: TaskCounter,
  { machines, hosts, diagnosis }: JobFacts,
): PlayResult {
  const absent = counter.complete ? machines.filter((name) => !hosts.includes(name)) : [];
  const rows = counter.rows.map((row) =>
    absent.includes(row.name) && !row.unfinished ? { ...row, ...LEFT_OUT } : row,
  );
  const failed = (problem: string, nextStep: string) => ({ machines: rows, fault: { problem, nextStep, diagnosis } });

  const others = hosts.filter((name) => name !== 'localhost' && !machines.includes(name));
  if (others.length > 0)
    return failed(`also ran on ${others.join(', ')}.`, 'See in AWX why its limit did not hold it to the machines.');
  const ofMachines = counter.complete && faultOfMachines(counter.rows);
  // No event tells for sure whether `any_errors_fatal` stopped the other machines, so none of them counts as done.
  if (ofMachines) return { machines: rows, fault: ofMachines };
  if (status !== 'successful')
    return failed(`did not run to its end: its job's status in AWX is ${status}.`, 'Correct what AWX reports.');
  if (!counter.complete)
    return failed('has no totals in AWX, so what it did is not known.', "Look at the job's output in AWX.");
  if (absent.length > 0) {
    const nextStep = "Check that the template's inventory has them, and that its playbook's hosts line matches them.";
    return failed(`did not run on ${absent.join(', ')}.`, nextStep);
  }
  if (counter.didWork) return { machines: rows };
  return failed('ran no task on any machine.', 'Check that its tags and conditions leave a task to run.');
}
