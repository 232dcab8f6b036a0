import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { installFromGalaxy } from '../../engines/ansible/galaxy.ts';
import type { Project } from '../../engines/ansible/project.ts';
import { shortDigest } from '../../lib/digest.ts';
import type { Vendor } from '../sources/vendor.ts';

/** The usual paths of requirements files. `roles` and `collections` are where AWX looks. */
const FILES = ['', 'roles', 'collections'].flatMap((folder) =>
  ['requirements.yml', 'requirements.yaml'].map((name) => join(folder, name)),
);

/**
 * Installs the requirements files found beside the playbook, in its project and at the top of its repository. Returns
 * the path in the tree that they were installed to.
 */
export async function installRequirements({ libraries, config }: Project, vendor: Vendor): Promise<string | undefined> {
  const { tree, tools } = vendor;
  const lists = libraries
    .flatMap((folder) => FILES.map((name) => ({ home: relative(tree, folder), name })))
    .filter(({ home, name }) => existsSync(join(tree, home, name)));
  if (lists.length === 0) return undefined;

  const path = join('requirements', shortDigest(JSON.stringify(lists), 12));
  // A role on the playbook's own git host is fetched with the playbook's credentials.
  const env = { ...tools.env, ...(await vendor.environment()) };
  for (const { home, name } of lists) {
    await installFromGalaxy({ ...tools, env, config, cwd: join(tree, home), file: name, into: join(tree, path) });
  }
  return path;
}
