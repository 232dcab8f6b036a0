import { z } from 'zod';
import { shortDigest } from '../lib/digest.ts';
import { fromKeys } from '../lib/objects.ts';

/** The last run of an `ansible` node. */
export const lastPlay = z.object({
  /** A digest of the node's files, commit and inputs. */
  digest: z.string(),
  /** The instances that the playbook has run on, without those that it is running on or has failed on. */
  instances: z.array(z.string()),
  succeeded: z.boolean(),
  /** Set while only some hosts have had it. For each of those instances, a digest of who the hosts were then. */
  partial: z.record(z.string(), z.string()).optional(),
  git: z.object({ version: z.string(), commit: z.string() }).optional(),
});
export type LastPlay = z.infer<typeof lastPlay>;

/** Why a play must run, if it must. Any of `digests` means that nothing has changed. */
export function whyDue(last: LastPlay | undefined, digests: string[], instances: string[]): string | undefined {
  if (!last) return 'it is new';
  if (!last.succeeded) return 'its last run did not succeed';
  if (!digests.includes(last.digest)) return 'its files, commit or inputs have changed';
  if (last.partial) return 'a roll has not finished it';
  return instances.some((id) => !last.instances.includes(id)) ? 'its hosts have gained a machine' : undefined;
}

const membershipOf = (instances: string[]): string => shortDigest(instances.toSorted().join());

/** Returns the hosts that a play must run on. That is all or none, except after a play on only some of them. */
export function dueHosts(last: LastPlay | undefined, digests: string[], instances: string[]): string[] {
  if (!last?.partial || !digests.includes(last.digest)) return whyDue(last, digests, instances) ? instances : [];
  const membership = membershipOf(instances);
  return instances.filter((id) => last.partial?.[id] !== membership);
}

/** Returns which hosts have had a play, once it has succeeded or failed on `played`. */
export function hostsAfter(
  last: LastPlay | undefined,
  digests: string[],
  hosts: { all: string[]; played: string[] },
  succeeded: boolean,
): Pick<LastPlay, 'instances' | 'partial' | 'succeeded'> {
  const { all, played } = hosts;
  const earlier = last && digests.includes(last.digest) ? last.instances : [];
  const due = dueHosts(last, digests, all);
  const instances = all.filter((id) => (played.includes(id) ? succeeded : earlier.includes(id)));
  const current = all.filter((id) => (played.includes(id) ? succeeded : !due.includes(id)));
  const isPartial = played.length < all.length && current.length < all.length;
  const membership = membershipOf(all);
  return { instances, succeeded, partial: isPartial ? fromKeys(current, () => membership) : undefined };
}
