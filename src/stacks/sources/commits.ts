import { z } from 'zod';
import { sourceAuth } from '../../config/sections/source-auth.ts';
import { shown } from '../../secrets/shown.ts';

/** A commit that a stack's files came from. */
export const sourceCommit = z.object({
  /** The repository's address, which holds no credential. */
  repository: z.string(),
  /** The branch, tag or commit id that was asked for. */
  ref: z.string().optional(),
  commit: z.string(),
  subject: shown(z.string()),
  author: z.string(),
});
export type SourceCommit = z.infer<typeof sourceCommit>;

/** A repository that a revision has files of, at one ref. */
export const gitSource = sourceCommit.extend({
  ref: z.string(),
  /** The ref that the stack gives. */
  ownRef: z.string(),
  auth: sourceAuth.optional(),
  /** The Terraform folders and variable files that the stack names in it. */
  terraform: z.array(z.string()),
  playbooks: z.array(z.string()),
});
export type GitSource = z.infer<typeof gitSource>;

/** A commit that is not the one at the stack's own ref. */
export const otherRef = sourceCommit.pick({ repository: true, commit: true }).extend({
  ref: z.string(),
  /** The full name of that branch or tag. For a commit id, the names of all the branches and tags that have it. */
  foundIn: z.array(z.string()),
});
export type OtherRef = z.infer<typeof otherRef>;

/** A ref that a deployment takes in place of the stack's own. With `commit`, it does not follow the ref. */
export const refChoice = z.object({ repository: z.string(), ref: z.string(), commit: z.string().optional() });
export type RefChoice = z.infer<typeof refChoice>;

export const shortCommit = (commit: string): string => commit.slice(0, 7);

/** A branch's or a tag's name without `refs/heads/` or `refs/tags/`. */
export const shortRef = (name: string): string => name.replace(/^refs\/(heads|tags)\//, '');
