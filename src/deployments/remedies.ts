import { z } from 'zod';
import { shown } from '../secrets/shown.ts';

export const machineFault = z.enum([
  'gone',
  'stopped',
  'unreachable',
  'unjoined',
  'tainted',
  'unconfigured',
  'silent',
  'outdated',
]);
export type MachineFault = z.infer<typeof machineFault>;

const repair = z.enum(['start', 'join', 'steps', 'create', 'replace']);
export type Repair = z.infer<typeof repair>;

/** What is wrong with one machine, and what `heal` does about it. `ailment` is the fault. */
export const remedy = z.object({
  machine: z.string(),
  ailment: machineFault,
  reason: shown(z.string()),
  /** Absent if the machine is not to be repaired. */
  repair: repair.optional(),
  /** Why the machine gets no less disruptive repair, or no repair at all. */
  remark: shown(z.string()).optional(),
  /** The last attempt to log in to the machine failed. */
  beyondReach: z.boolean().optional(),
  /** `healed` and `remains` are known once the repair has been tried. */
  healed: z.boolean().optional(),
  remains: shown(z.string()).optional(),
});
export type Remedy = z.infer<typeof remedy>;

export const machinesDue = (remedies: Remedy[], ...repairs: Repair[]): string[] =>
  remedies.filter(({ repair }) => repair && repairs.includes(repair)).map(({ machine }) => machine);

export const leftAlone = (of: Remedy, remark: string): Remedy => ({ ...of, repair: undefined, remark });

/** The healing schedule and history of a deployment that has a cluster with automatic healing. */
export const healing = z.object({
  every: z.number(),
  dueAt: z.number(),
  /** The times of repair attempts, by machine name, so that the count survives a replacement. */
  attempts: z.record(z.string(), z.array(z.number())),
  /** The machines that were already reported to the channel as needing manual repair. */
  told: z.array(z.string()),
  /** The machines that were already reported as having a repair that a freeze holds. */
  held: z.array(z.string()).optional(),
});
export type Healing = z.infer<typeof healing>;

/** Returns the healing schedule. `intervals` holds the `every` of each cluster that has opted in. */
export const healingWith = (intervals: number[], before?: Healing): Healing | undefined =>
  intervals.length > 0 ? { attempts: {}, told: [], ...before, dueAt: 0, every: Math.min(...intervals) } : undefined;
