import { z } from 'zod';

/** A commit that a stack's files came from. */
export const sourceCommit = z.object({
  /** The repository's address, which holds no credential. */
  repository: z.string(),
  /** The branch, tag or commit id that was asked for. */
  ref: z.string().optional(),
  commit: z.string(),
  subject: z.string(),
  author: z.string(),
});
export type SourceCommit = z.infer<typeof sourceCommit>;
