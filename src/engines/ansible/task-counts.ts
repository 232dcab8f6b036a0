import { z } from 'zod';
import type { PlaybookEvent, TaskResult } from './events.ts';

export const machineCounts = z.object({
  name: z.string(),
  ok: z.number(),
  changed: z.number(),
  failed: z.number(),
  unreachable: z.number(),
  skipped: z.number(),
  /** Where it stopped, and why. A machine that was never reached has no task. */
  failure: z.object({ task: z.string().optional(), message: z.string() }).optional(),
  /** It has not failed, but a playbook that failed elsewhere has not run to its end here, or may not have. */
  unfinished: z.enum(['never reached', 'cut short', 'unknown']).optional(),
});
export type MachineCounts = z.infer<typeof machineCounts>;

type Stats = Extract<PlaybookEvent, { event: 'stats' }>;

/** Modules that only read facts or control other tasks. They do not count as work done on a machine. */
const NOT_WORK = ['gather_facts', 'meta', 'include_tasks', 'include_role', 'include_vars', 'set_fact'];

export const hasFailed = ({ failed, unreachable }: MachineCounts): boolean => failed + unreachable > 0;

/** Counts what a playbook does on each host, as it goes. */
export class TaskCounter {
  readonly #hosts = new Map<string, MachineCounts>();
  readonly #workedOn = new Set<string>();
  /** Ansible reached the playbook's end. */
  complete = false;
  /** Ansible's exit status reports a failure, which its totals may not show. */
  exitedBadly = false;
  /** The hosts that a failure elsewhere kept from finishing. Absent if that is not known, as with AWX. */
  unfinished?: string[];

  /** In check mode, Ansible skips a task that does not support check mode. A skipped task then counts as work. */
  constructor(
    private readonly machines: string[],
    private readonly check = false,
  ) {
    for (const name of machines) this.#of(name);
  }

  count({ host, status, task, action, local }: TaskResult, message: string): void {
    const row = this.#of(host);
    if (status === 'retrying') return;
    if (status === 'failed' || status === 'unreachable') row.failure = { task: task || undefined, message };
    if (status === 'changed') row.ok++;
    row[status === 'ignored' ? 'ok' : status]++;

    const ran = status === 'skipped' ? this.check : status !== 'unreachable';
    if (ran && !local && !NOT_WORK.includes(action)) this.#workedOn.add(host);
  }

  /**
   * Replaces the counts with Ansible's totals, since only Ansible knows which failures a playbook rescued or ignored. A
   * machine that was never reached keeps its unreachable count.
   */
  applyStats({ hosts }: Stats): void {
    this.complete = true;
    for (const [name, { failures, unreachable, ...counts }] of Object.entries(hosts)) {
      const row = this.#of(name);
      Object.assign(row, counts, { failed: failures }, this.#workedOn.has(name) && { unreachable });
    }
  }

  get didWork(): boolean {
    return this.machines.some((name) => this.#workedOn.has(name));
  }

  /** Every machine, and any other host, such as localhost, that failed. */
  get rows(): MachineCounts[] {
    const all = [...this.#hosts.values()];
    const endedWell = this.complete && !this.exitedBadly && !all.some(hasFailed);
    return all
      .filter((row) => hasFailed(row) || this.machines.includes(row.name))
      .map((row) => (hasFailed(row) ? row : { ...row, failure: undefined, ...(!endedWell && this.#fateOf(row)) }));
  }

  #fateOf({ name, ok, skipped }: MachineCounts): Pick<MachineCounts, 'unfinished'> {
    if (this.unfinished?.includes(name) === false) return {};
    // Without totals, Ansible may have been stopped in the middle of this machine's first task.
    if (this.complete && ok + skipped === 0) return { unfinished: 'never reached' };
    return { unfinished: this.unfinished ? 'cut short' : 'unknown' };
  }

  #of(name: string): MachineCounts {
    const row = this.#hosts.get(name) ?? emptyMachineCounts(name);
    this.#hosts.set(name, row);
    return row;
  }
}

export const emptyMachineCounts = (name: string): MachineCounts => ({
  name,
  ok: 0,
  changed: 0,
  failed: 0,
  unreachable: 0,
  skipped: 0,
});
