import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Project } from '../../engines/ansible/project.ts';
import { configIn, listIn, readSettings, searchPathsIn, vaultIdsIn } from '../../engines/ansible/settings.ts';
import { UserError } from '../../lib/user-error.ts';
import { entryAt, isWithin } from '../sources/paths.ts';
import type { Vendor } from '../sources/vendor.ts';
import type { VendoredPlaybook } from './play.ts';

/** Returns the nearest folder, from `folder` upwards, that has an ansible.cfg. */
export function findProject(folder: string, isInside: (folder: string) => boolean): string | undefined {
  if (!isInside(folder)) return undefined;
  return configIn(folder) ? folder : findProject(dirname(folder), isInside);
}

/** An inventory, and the folders of variables that Ansible reads beside one that is a file. */
const withVariables = (inventory: string): string[] =>
  entryAt(inventory)?.isDirectory()
    ? [inventory]
    : [inventory, ...['group_vars', 'host_vars'].map((name) => join(dirname(inventory), name))];

/**
 * Copies into the tree what a local project uses outside its own folder: its inventories, and the roles, collections,
 * plugins and vault passwords that its ansible.cfg names. Returns their paths in the tree.
 */
export async function copyOutsidePaths(project: Project, origin: string, vendor: Vendor): Promise<string[]> {
  const { folder, settings, inventories } = project;
  const originOf = (path: string) => resolve(origin, relative(folder, path));
  // An absolute path, such as /etc/ansible/roles, is the worker's own.
  const isRelative = (path: string) => isWithin(vendor.tree, path) || !existsSync(path);
  const named = [...searchPathsIn(settings), ...vaultIdsIn(settings, folder).map(({ file }) => file)];
  const paths = [
    ...(inventories ?? listIn(settings, 'DEFAULT_HOST_LIST')).filter(isRelative).map(originOf).flatMap(withVariables),
    ...named.filter(isRelative).map(originOf),
  ];
  const copies: string[] = [];
  for (const path of new Set(paths))
    if (!isWithin(origin, path) && existsSync(path)) copies.push(await vendor.copyIntoTree(path));
  return copies;
}

/** Refuses settings under which the playbook cannot run, or cannot run safely. */
export function checkSettings({ folder, settings }: Project, hasPassword: boolean): void {
  if (settings.DEFAULT_ALLOW_UNSAFE_LOOKUPS) {
    throw new UserError(
      'ansible.cfg sets allow_unsafe_lookups, with which Ansible could evaluate what was typed in chat.',
      'Remove it, and give allow_unsafe=true to the lookups that need it.',
    );
  }
  const passwords = vaultIdsIn(settings, folder).map(({ file }) => file);
  if (hasPassword || passwords.length === 0 || passwords.some((file) => existsSync(file))) return;
  throw new UserError(
    `ansible.cfg names the vault password file ${basename(passwords[0] ?? '')}, which is not in the project.`,
    "Give the password beside the playbook's path, as vault: { env: NAME } or vault: { file: PATH }.",
  );
}

/** Returns the project of a playbook whose files are in `tree`. Without `tools`, its ansible.cfg is not read. */
export async function openProject(
  { folder, file, project, inventory, requirements }: Omit<VendoredPlaybook, 'digest'>,
  tree: string,
  tools?: Parameters<typeof readSettings>[1],
): Promise<Project> {
  const top = join(tree, folder);
  const home = join(top, project ?? '');
  const config = project ? configIn(home) : undefined;
  return {
    folder: home,
    config,
    settings: config && tools ? await readSettings(config, tools) : {},
    inventories: inventory?.map((path) => join(top, path)),
    installed: requirements && join(tree, requirements),
    libraries: [...new Set([dirname(join(top, file)), home, top])],
  };
}
