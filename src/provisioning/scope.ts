import type { Machine } from '../deployments/machines/machines.ts';
import type { Job } from '../jobs/job.ts';
import { remedyFor } from './remedies.ts';

/**
 * Whether the run may join up and configure this machine now. A roll keeps to its batch. Other runs leave the machines
 * that an unfinished roll has not reached, unless a heal repairs one.
 */
export const isInScope = (job: Job, machine: Machine): boolean =>
  job.batch?.includes(machine.name) ??
  (!job.heldBack.has(machine.instanceId) || Boolean(remedyFor(job, machine)?.repair));
