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
