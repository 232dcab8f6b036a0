import { z } from 'zod';
import type { ApplyStep } from '../engines/terraform/events.ts';
import { planAction, shortAddress } from '../engines/terraform/plan.ts';
import { shown } from '../secrets/shown.ts';

/** The plan of an apply that has begun and has not succeeded. */
export const unapplied = z.object({
  run: z.string(),
  /** It was to destroy the deployment. */
  destroys: z.boolean(),
  /** It was a rollback, which a `deploy` would undo. */
  rollsBack: z.boolean().optional(),
  /** The version of the backend's state when it began. */
  stateVersion: z.string().optional(),
  /** `id` is that of the resource as it was before. Like the deployment's resources, these are stored masked. */
  changes: shown(
    z.array(
      z.object({
        address: z.string(),
        action: planAction,
        id: z.string().optional(),
        hasProvisioners: z.boolean().optional(),
      }),
    ),
  ),
});
export type Unapplied = z.infer<typeof unapplied>;

interface Subject {
  unapplied?: Unapplied;
  resources: { address: string; id?: string; tainted: boolean }[];
}

export interface Shortfall {
  /** What should exist, and does not. */
  missing: string[];
  /** Those of the missing that were deleted in order to be replaced. */
  lost: string[];
  /** What is still to be updated, replaced or deleted. */
  outdated: string[];
}

/** Compares an unfinished apply's plan with the state. Returns undefined if nothing is left to do. */
export function shortfallOf({ unapplied, resources }: Subject): Shortfall | undefined {
  if (!unapplied) return undefined;
  const present = new Map(resources.map((each) => [each.address, each]));
  const shortfall: Shortfall = { missing: [], lost: [], outdated: [] };
  for (const { address, action, id } of unapplied.changes) {
    const now = present.get(address);
    // A destroy that has stopped leaves a deployment which lacks what was deleted.
    const isWanted = unapplied.destroys || (action !== 'delete' && action !== 'forget');
    if (isWanted && (!now || now.tainted)) {
      shortfall.missing.push(shortAddress(address));
      if (action === 'replace') shortfall.lost.push(shortAddress(address));
    } else if (now && !unapplied.destroys && action !== 'create' && (action !== 'replace' || now.id === id))
      shortfall.outdated.push(shortAddress(address));
  }
  return shortfall.missing.length + shortfall.outdated.length > 0 ? shortfall : undefined;
}

/** Takes what an apply has finished out of its plan. Whether a created resource exists is still left to the state. */
export function afterSteps(of: Unapplied, steps: ApplyStep[]): Unapplied {
  const doneWith = (action: string) =>
    new Set(steps.flatMap((step) => (step.stage === 'done' && step.action === action ? step.address : [])));
  const [updated, created] = [doneWith('update'), doneWith('create')];
  const changes = of.changes
    .filter(({ address }) => !updated.has(address))
    .map((each) => (created.has(each.address) ? { ...each, action: 'create' as const } : each));
  return { ...of, changes };
}
