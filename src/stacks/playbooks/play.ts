import { z } from 'zod';
import { secretRef } from '../../config/secret.ts';
import { content } from '../../store/content/content.ts';

export const VAULT_SETTING = "The playbook's vault password";

/** A playbook as it was when it was fetched. Its folders are relative to the tree that it was fetched into. */
const vendoredPlaybook = z.object({
  /** The vendored folder: the playbook's project, or its whole repository. */
  folder: z.string(),
  /** Its file, within `folder`. */
  file: z.string(),
  /** The folder that has its ansible.cfg or was given as `project`, within `folder`. Without it none is read. */
  project: z.string().optional(),
  /** The inventories that were chosen in place of ansible.cfg's, relative to `folder`. */
  inventory: z.array(z.string()).optional(),
  /** What a local project uses outside `folder`. */
  outside: z.array(z.string()).optional(),
  /** Holds the `roles` and `collections` that its requirements name. */
  requirements: z.string().optional(),
  /** The digest of the files in `folder`, `outside` and `requirements`, and of a chosen project or inventory. */
  digest: z.string(),
  /** Its `file` and `digest` as formats 1 to 3 recorded them for the same files, where they differ. */
  former: z.tuple([z.string(), z.string()]).optional(),
  git: z.object({ repo: z.string(), version: z.string(), commit: z.string() }).optional(),
  vault: secretRef.optional(),
});
export type VendoredPlaybook = z.infer<typeof vendoredPlaybook>;

/** An AWX job template. AWX, not Muster, holds its files and chooses its commit. */
const jobTemplateName = z.object({
  awx: z.string(),
  template: z.string(),
  organization: z.string().optional(),
  git: z.never().optional(),
});
export type JobTemplateName = z.infer<typeof jobTemplateName>;

export const pinnedPlaybook = z.union([vendoredPlaybook, jobTemplateName]);
export type PinnedPlaybook = z.infer<typeof pinnedPlaybook>;

/** A playbook with the tree that it was fetched into, packed. */
export const storedPlaybook = z.object({ playbook: pinnedPlaybook, archive: content });
export type StoredPlaybook = z.infer<typeof storedPlaybook>;

/** An `ansible` node, as a revision keeps it. Its inputs are known only after the apply. */
export const play = z.object({
  node: z.string(),
  /** The paths of the nodes whose machines it runs on. */
  hosts: z.array(z.string()),
  playbook: pinnedPlaybook,
  /** In milliseconds. */
  timeout: z.number().optional(),
});
export type Play = z.infer<typeof play>;
