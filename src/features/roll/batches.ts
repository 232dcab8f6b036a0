import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../engines/terraform/plan.ts';
import { resourceOf } from '../../pipeline/targets.ts';
import type { PlannedChanges } from '../../runs/proposal.ts';
import { type Batch, splitIntoBatches } from '../../runs/roll.ts';
import { prefixOf } from '../../stacks/parts.ts';

/** Splits machines into batches, a cluster at a time. A share is of the cluster's machines among `all`. */
export function batchesByCluster(names: string[], size: string, all: string[]): Batch[] {
  return [...new Set(names.map(prefixOf))].flatMap((prefix) => {
    const ofCluster = (machines: string[]) => machines.filter((name) => prefixOf(name) === prefix);
    return splitIntoBatches(ofCluster(names), size, ofCluster(all).length).map((machines) => ({ machines }));
  });
}

/** Puts the suspect machines in batches of their own, so that no healthy machine goes down together with them. */
export const suspectBatches = (names: string[], size: string, all: string[]): Batch[] =>
  batchesByCluster(names, size, all).map((batch) => ({ ...batch, isSuspect: true }));

/** Returns the machines of the suspect batches that the roll has not finished. */
export const suspectsLeft = (batches: Batch[] = [], done: string[] = []): string[] =>
  batches.flatMap(({ machines, isSuspect }) => (isSuspect ? machines : [])).filter((name) => !done.includes(name));

/**
 * Adds to `kept` each of the `wanted` targets whose plan has no refused change. A target is `blocked` if its own change
 * is allowed and that of a dependency is not. A plan does not say which target needs what, so the list is halved.
 */
export async function passingTargets(
  kept: string[],
  wanted: string[],
  refusedWith: (targets: string[]) => Promise<Pick<Change, 'address'>[]>,
): Promise<{ kept: string[]; blocked: string[] }> {
  const refused = wanted.length > 0 ? await refusedWith([...kept, ...wanted]) : [];
  if (refused.length === 0) return { kept: [...kept, ...wanted], blocked: [] };
  const fewer = wanted.filter((target) => !refused.some(({ address }) => address === target));
  if (fewer.length < wanted.length) return passingTargets(kept, fewer, refusedWith);
  if (wanted.length === 1) return { kept, blocked: wanted };
  const half = Math.ceil(wanted.length / 2);
  const first = await passingTargets(kept, wanted.slice(0, half), refusedWith);
  const second = await passingTargets(first.kept, wanted.slice(half), refusedWith);
  return { kept: second.kept, blocked: [...first.blocked, ...second.blocked] };
}

/**
 * Whether a change that belongs to no machine may be made with a batch. `trial` is that batch's plan, and `whole` is
 * the untargeted one.
 */
export function mayGoWithBatch({ address, action, after }: Change, trial: Change[], whole: PlannedChanges): boolean {
  // What is created from the old machines' values would have to change again, which the whole plan does not show.
  if (action === 'create') return isDeepStrictEqual(after, whole[address]?.after);
  if (action !== 'replace') return action === 'update';
  // If the batch replaces only some instances, they follow its machines, as a load balancer's attachments do.
  return Object.entries(whole).some(
    ([other, change]) =>
      change.action === 'replace' &&
      resourceOf(other) === resourceOf(address) &&
      !trial.some((each) => each.address === other),
  );
}
