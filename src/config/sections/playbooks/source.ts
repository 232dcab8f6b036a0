import { z } from 'zod';
import { secretRef } from '../../secret.ts';
import { names, text } from '../../values.ts';
import { sourceAuth } from '../source-auth.ts';

/** Where a playbook is, with every key written out. */
const playbookLocation = z
  .strictObject({
    /** The playbook's file: in the repository if there is one, and otherwise beside the file that names it. */
    path: text.optional(),
    /** The folder in which Ansible runs. Without it, the nearest one at or above the playbook with an ansible.cfg. */
    project: text.optional(),
    /** As `--inventory`, in place of the one in ansible.cfg. Both keys' paths start where `path` does. */
    inventory: names.refine((paths) => paths.length > 0, 'must name a file or a folder').optional(),
    repo: text.optional(),
    /** A tag, a branch or a commit. */
    version: text.optional(),
    auth: sourceAuth.optional(),
    /** The password of what Ansible Vault has encrypted. */
    vault: secretRef.optional(),
    /** A server under `awx` in muster.yaml, and the name of a job template there. */
    awx: text.optional(),
    template: text.optional(),
    /** Tells apart job templates of one name. */
    organization: text.optional(),
    /** A playbook under `playbooks` in muster.yaml, whose source is taken. */
    listed: text.optional(),
  })
  .superRefine(({ listed, ...place }, context) => {
    const { path, project, inventory, repo, version, auth, vault, awx, template, organization } = place;
    const refuse = (key: string, message: string) =>
      context.addIssue({ code: 'custom', path: [key], input: repo ?? '', message });
    const refuseAny = (keys: object, message: string) => {
      for (const [key, value] of Object.entries(keys)) if (value) refuse(key, message);
    };
    if (listed) return refuseAny(place, 'is for the listed playbook to say. Remove it, or listed');
    if (awx) {
      if (!template) refuse('awx', 'needs a template beside it: the name of a job template');
      return refuseAny(
        { path, project, inventory, repo, version, auth, vault },
        'is for the job template to say. Remove it, or awx',
      );
    }
    refuseAny({ template, organization }, 'is for a job template. Add awx, or remove it');
    if (!path && !template) refuse('path', "is missing. Name the playbook's file, or awx and template");
    if (repo && !version) refuse('repo', 'needs a version beside it: a tag, a branch or a commit');
    if (!repo) refuseAny({ version, auth }, 'is for a playbook in git. Add repo, or remove it');
  });

/** A playbook's location, or just its path as a string. */
export const playbookSource = z.preprocess(
  (value) => (typeof value === 'string' ? { path: value } : value),
  playbookLocation,
);
export type PlaybookSource = z.infer<typeof playbookSource>;
