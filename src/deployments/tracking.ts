import { z } from 'zod';
import { account } from '../config/sections/account.ts';

/** The branch that workers poll for a deployment. */
export const tracking = z.object({
  repository: z.string(),
  branch: z.string(),
  /** The value of `ref=`, which may name a node too. */
  typed: z.string(),
  /** The command that deploys the branch. */
  command: z.string(),
  by: account,
  /** The commit up to which pushes have been dealt with. */
  seen: z.string(),
  /** Until the first push, `seen` is the deployed commit, which may be of another branch. */
  isOfBranch: z.boolean().optional(),
  /** The newest preview that a push has started. */
  preview: z.string().optional(),
  /** Why the branch cannot be read, and the notice that says so. */
  fault: z.object({ problem: z.string(), notice: z.string() }).optional(),
});
export type Tracking = z.infer<typeof tracking>;

/** The name of the Redis key that a worker holds from one poll to the next. */
export const pollClaim = (pool: string[] = []): string => `git-poll:${pool.toSorted().join()}`;
