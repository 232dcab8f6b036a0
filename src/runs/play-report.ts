import { z } from 'zod';
import { playFault } from '../engines/ansible/play-fault.ts';
import { machineCounts } from '../engines/ansible/task-counts.ts';

/** What one playbook did. */
export const playReport = z.object({
  /** The playbook's node, or another name that people know the playbook by. */
  name: z.string(),
  commit: z.string().optional(),
  /** It ran in check mode, so its changes are what would change. */
  check: z.boolean().optional(),
  machines: z.array(machineCounts),
  /** Target machines that were skipped because they are stopped or have failed to join. */
  passedOver: z.array(z.string()).default([]),
  /** Absent from a success. */
  fault: playFault.optional(),
});
export type PlayReport = z.infer<typeof playReport>;

/** The progress of a running playbook, step or join-up. */
export const playProgress = z.object({
  of: z.enum(['step', 'join-up']).optional(),
  name: z.string(),
  task: z.string().optional(),
  waitingFor: z.array(z.object({ machine: z.string(), reason: z.string() })).default([]),
});
export type PlayProgress = z.infer<typeof playProgress>;
