import type { Deployment } from '../deployments/deployment.ts';
import type { Change } from '../engines/terraform/plan.ts';
import type { Job } from '../jobs/job.ts';
import { someOf } from '../lib/words.ts';
import { traitsOf } from '../runs/kinds.ts';
import type { PlanItem } from '../runs/plan-summary.ts';
import { prefixOf } from '../stacks/parts.ts';

const INSTANCE_KEY = /\[("[^"]*"|\d+)\]$/;

export const resourceOf = (address: string): string => address.replace(INSTANCE_KEY, '');

/** A target that matches no machine. It keeps a dependency on the resource from bringing in all of its instances. */
export const noInstanceOf = (address: string): string => `${resourceOf(address)}["-"]`;

/** Returns the machine that a resource belongs to. That is the one whose name is the resource's `for_each` key. */
export function ownerOf(address: string, machines: Set<string>): string | undefined {
  const key = INSTANCE_KEY.exec(address)?.[1]?.slice(1, -1);
  return key !== undefined && machines.has(key) ? key : undefined;
}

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

const heldBackNames = (job: Job, before?: Deployment): string[] =>
  before?.machines.flatMap(({ name, instanceId }) => (job.heldBack.has(instanceId) ? name : [])) ?? [];

/**
 * Half-way through a roll, a plan of the stored revision also has the changes that the roll has left. If it has any,
 * returns the targets of a plan without them. `replace` is what the run itself asks to replace.
 */
export function targetsBesideRoll(job: Job, changes: Change[], replace: string[], before?: Deployment) {
  if (traitsOf(job.run).destroys) return undefined;
  const named = 'machine' in job.run.request ? job.run.request.machine : undefined;
  const held = new Set(heldBackNames(job, before).filter((name) => name !== named));
  const pending = new Map(before?.unapplied?.changes.map(({ address, action }) => [address, action]));
  const machines = new Set(before?.machines.map(({ name }) => name));
  const isLeft = ({ address, action }: Change) => {
    const owner = ownerOf(address, machines);
    const isOfRoll = action !== 'create' && pending.get(address) === action && !replace.includes(address);
    return isOfRoll && (!owner || held.has(owner));
  };
  const left = changes.filter((change) => isLeft(change) && ownerOf(change.address, held));
  if (left.length === 0) return undefined;
  const none = left.map(({ address }) => noInstanceOf(address));
  return [...new Set([...none, ...changes.filter((change) => !isLeft(change)).map(({ address }) => address)])];
}

/** Returns why a plan needs approval if it still changes machines that an unfinished roll has not reached. */
export function doubtsOnHeldBack(job: Job, items: PlanItem[], before?: Deployment): string[] {
  const changed = items.flatMap(({ resource, action }) =>
    action === 'update' || action === 'replace' ? resource : [],
  );
  const names = heldBackNames(job, before).filter((name) => changed.includes(name));
  return names.length > 0 ? [`it changes ${someOf(names)}, which the roll ${before?.rolling?.run} left untouched`] : [];
}
