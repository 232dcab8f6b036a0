import { z } from 'zod';
import { matchesAny } from '../lib/patterns.ts';

/** The target of a step that runs once, on the worker. */
export const THE_WORKER = 'the worker';

/** A join-up, a step or a playbook that a run may carry out, and where. The revision's digest covers its content. */
export const machineWork = z.object({
  kind: z.enum(['join', 'step', 'playbook']),
  /** Tells it from others of its kind in the revision. */
  id: z.string(),
  title: z.string(),
  /** Machine names. `PREFIX-*` stands for the machines that a team's own module may add. */
  targets: z.array(z.string()),
  /** It runs on only one of the targets. */
  once: z.boolean().optional(),
});
export type MachineWork = z.infer<typeof machineWork>;

export const joinWork = (targets: string[]): MachineWork => ({ kind: 'join', id: '', title: '', targets });

/** `the step "migrate"`. */
export const nameOfWork = ({ kind, title }: Pick<MachineWork, 'kind' | 'title'>): string =>
  ({ join: 'the join-up', step: `the step "${title}"`, playbook: `the playbook ${title}` })[kind];

/** Returns the targets of `work` that `allowed` does not list for it. */
export function targetsOutside(allowed: MachineWork[], { kind, id, targets }: MachineWork): string[] {
  const listed = new Set(allowed.flatMap((each) => (each.kind === kind && each.id === id ? each.targets : [])));
  const patterns = [...listed].filter((each) => each.includes('*'));
  return targets.filter((each) => !listed.has(each) && !matchesAny(patterns, each));
}
