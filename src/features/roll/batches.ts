import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../engines/terraform/plan.ts';
import type { PlannedChanges } from '../../runs/proposal.ts';
import { type Batch, splitIntoBatches } from '../../runs/roll.ts';
import { prefixOf } from '../../stacks/parts.ts';

const INSTANCE_KEY = /\[("[^"]*"|\d+)\]$/;

const resourceOf = (address: string): string => address.replace(INSTANCE_KEY, '');

/** Returns the machine that a resource belongs to. That is the one whose name is the resource's `for_each` key. */
export function ownerOf(address: string, machines: Set<string>): string | undefined {
  const key = INSTANCE_KEY.exec(address)?.[1]?.slice(1, -1);
  return key !== undefined && machines.has(key) ? key : undefined;
}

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
 * Returns the addresses that limit a plan to these machines. Terraform plans every instance of a dependency unless one
 * of them is a target. So each resource that has an instance for each machine is named, whether it changes or not.
 */
export function targetsFor(batch: string[], addresses: string[], machines: Set<string>): string[] {
  const targets = batch.flatMap((name) =>
    addresses
      .filter((address) => prefixOf(ownerOf(address, machines) ?? '') === prefixOf(name))
      .map((address) => `${resourceOf(address)}["${name}"]`),
  );
  return [...new Set(targets)];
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
