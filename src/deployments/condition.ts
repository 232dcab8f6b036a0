import type { Deployment } from './deployment.ts';
import { isUnjoined } from './machines/machines.ts';
import { shortfallOf } from './unapplied.ts';

/** The problems that a deployment can have. */
export const CONDITIONS = [
  'drifted',
  'needs recovery',
  'could not be checked',
  'incomplete',
  'tainted',
  'not all joined',
  'not configured',
] as const;
export type Condition = (typeof CONDITIONS)[number];

/** Returns what a run that has succeeded can still leave undone, apart from the faults of single machines. */
export function unfinishedWorkOf(deployment: Deployment): 'incomplete' | 'not configured' | undefined {
  if (shortfallOf(deployment) || deployment.rolling) return 'incomplete';
  return deployment.unconfigured ? 'not configured' : undefined;
}

/** Returns the worst problem that the deployment's record shows. Its runs or a failed scan may show others. */
export function conditionOf(deployment: Deployment): Condition | undefined {
  const { unsettledBy, drift, machines, spec, stack, resources, plays = {}, stepsDone = {} } = deployment;
  if (unsettledBy) return 'needs recovery';
  if (shortfallOf(deployment) || deployment.rolling) return 'incomplete';
  if (drift?.error) return 'could not be checked';
  if (drift?.findings.length) return 'drifted';
  const isHalfMade = stack && resources.some(({ tainted }) => tainted);
  if (isHalfMade || machines.filter(({ foreign }) => !foreign).length !== spec.count) return 'incomplete';
  if (machines.some(({ tainted }) => tainted)) return 'tainted';
  if (machines.some(isUnjoined)) return 'not all joined';
  const configured =
    Object.values(plays).every(({ succeeded }) => succeeded) && Object.values(stepsDone).every(Boolean);
  return configured && !deployment.unconfigured ? undefined : 'not configured';
}
