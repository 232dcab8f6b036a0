import { z } from 'zod';

export const runStatus = z.enum([
  'queued',
  'running',
  'awaiting-approval',
  'succeeded',
  'failed',
  'refused',
  'rejected',
  'superseded',
  'expired',
  'cancelled',
  'interrupted',
]);
export type RunStatus = z.infer<typeof runStatus>;

/** Every way in which a run's status can change. A status with no row is final. */
const NEXT: Partial<Record<RunStatus, RunStatus[]>> = {
  queued: ['running', 'awaiting-approval', 'cancelled', 'expired', 'refused', 'superseded'],
  running: ['awaiting-approval', 'queued', 'succeeded', 'failed', 'refused', 'superseded', 'cancelled', 'interrupted'],
  'awaiting-approval': ['queued', 'rejected', 'cancelled', 'superseded', 'expired'],
};

export const isFinal = (status: RunStatus): boolean => !NEXT[status];

/** Whether the run is in its deployment's queue. A run that awaits approval does not block other runs. */
export const isActive = (status: RunStatus): boolean => status === 'queued' || status === 'running';

export function canMove(run: { status: RunStatus; applyBegun: boolean; remote?: object }, to: RunStatus): boolean {
  // An apply is never repeated. Once it has begun, the run can only end, or resume monitoring a remote apply.
  if (run.applyBegun && !isFinal(to) && !(run.remote && isActive(to))) return false;
  return NEXT[run.status]?.includes(to) ?? false;
}
