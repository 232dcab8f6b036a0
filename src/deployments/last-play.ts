import { z } from 'zod';

/** The last run of an `ansible` node. */
export const lastPlay = z.object({
  /** A digest of the node's files, commit and inputs. */
  digest: z.string(),
  /** The instances that the playbook has run on. Empty while it runs, or after it has failed. */
  instances: z.array(z.string()),
  succeeded: z.boolean(),
  git: z.object({ version: z.string(), commit: z.string() }).optional(),
});
export type LastPlay = z.infer<typeof lastPlay>;

/** Why a play must run, if it must. Any of `digests` means that nothing has changed. */
export function whyDue(last: LastPlay | undefined, digests: string[], instances: string[]): string | undefined {
  if (!last) return 'it is new';
  if (!last.succeeded) return 'its last run did not succeed';
  if (!digests.includes(last.digest)) return 'its files, commit or inputs have changed';
  return instances.some((id) => !last.instances.includes(id)) ? 'its hosts have gained a machine' : undefined;
}
