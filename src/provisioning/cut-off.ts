import type { Machine } from '../deployments/machines/machines.ts';
import type { Job } from '../jobs/job.ts';
import type { PlayReport } from '../runs/play-report.ts';

/** Whether a playbook lost this machine during a task, and not before its first one. */
export const wasLostInTask = ({ machines }: PlayReport, { name }: Machine): boolean =>
  machines.some((row) => row.name === name && row.unreachable && row.failure?.task);

/** Returns the machine's `cutOff` with or without a step's id or a playbook's node. */
export function cutOffAfter({ cutOff = [] }: Machine, id: string, isCutOff: boolean): Machine['cutOff'] {
  const ids = [...cutOff.filter((each) => each !== id), ...(isCutOff ? [id] : [])];
  return ids.length > 0 ? ids : undefined;
}

/** Returns the machines where this run may not repeat a step or playbook, since no person asked for the run. */
export const awaitingPerson = ({ run }: Job, machines: Machine[], id: string): Machine[] =>
  run.requester ? [] : machines.filter(({ cutOff }) => cutOff?.includes(id));
