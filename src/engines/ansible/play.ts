import { playbookEventHandler } from './event-handler.ts';
import { faultOfMachines, NO_MACHINES, type PlayFault, playFaultOf } from './play-fault.ts';
import { type PlaybookRun, runPlaybook } from './playbook.ts';
import { StderrTail } from './stderr-tail.ts';
import { emptyMachineCounts, type MachineCounts, TaskCounter } from './task-counts.ts';

export interface PlayOptions extends Omit<PlaybookRun, 'limit' | 'shareConnections' | 'onEvent'> {
  /** The hosts that the playbook runs on. Other hosts are only visible in the inventory. */
  machines: string[];
  /** The machines that are known to be unreachable: the reason, by machine name. */
  unreachable?: Map<string, string>;
  mask(text: string): string;
  onTask(task: string): void;
}

export interface PlayResult {
  machines: MachineCounts[];
  /** Absent from a success. */
  fault?: PlayFault;
}

/** Runs a team's playbook, and says what it did on each machine. */
export async function runPlay(options: PlayOptions): Promise<PlayResult> {
  const { machines, unreachable = new Map<string, string>(), mask, log } = options;
  if (machines.every((name) => unreachable.has(name))) {
    const rows = machines.map((name) => ({
      ...emptyMachineCounts(name),
      unreachable: 1,
      failure: { message: mask(unreachable.get(name) ?? '') },
    }));
    return { machines: rows, fault: faultOfMachines(rows) ?? NO_MACHINES };
  }

  const counter = new TaskCounter(machines, options.check);
  const stderrTail = new StderrTail();

  const exit = await runPlaybook({
    ...options,
    // Without localhost in the limit, Ansible would skip the plays that run on the worker.
    limit: [...machines, 'localhost'],
    shareConnections: true,
    onEvent: playbookEventHandler(counter, options, unreachable),
    log(line) {
      log(line);
      stderrTail.add(line);
    },
  });
  counter.exitedBadly = exit.code !== 0;
  return { machines: counter.rows, fault: playFaultOf(exit, counter, mask(stderrTail.text)) };
}
