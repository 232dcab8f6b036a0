import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../lib/package-root.ts';
import { listIn, type Settings, vaultIdsIn } from './settings.ts';

/** A team's Ansible project on the worker's disk. All paths are absolute. */
export interface Project {
  /** The folder in which Ansible runs. */
  folder: string;
  /** Its ansible.cfg, and what that sets. */
  config?: string;
  settings: Settings;
  /** The inventories to use in place of those in `settings`. */
  inventories?: string[];
  /** The folder that holds the `roles` and `collections` that its requirements name. */
  installed?: string;
  /** Other folders whose `roles` and `collections` it may use. */
  libraries: string[];
}

const DEFAULT_INVENTORY_PLUGINS = ['host_list', 'script', 'auto', 'yaml', 'ini', 'toml'];
/** What Ansible does not take for a list of hosts in an inventory's folder. */
const NO_SOURCE = /^(\.|(group_vars|host_vars|vars_plugins)$)|(\.(md|txt|rst|cfg|bak|orig|retry)|~)$/;

/** Returns the variables that add Muster's plugins and the installed requirements to the project's own settings. */
export function projectEnvironment({ settings, installed, libraries }: Project): Record<string, string> {
  const pluginPath = (type: string) =>
    [
      packagePath(`templates/ansible/${type}_plugins`),
      ...listIn(settings, `DEFAULT_${type.toUpperCase()}_PLUGIN_PATH`),
    ].join(':');
  function searchPath(setting: string, name: string): string {
    // ansible-galaxy would install in the first folder, and keep what is already there.
    const [first = [], ...rest] = listIn(settings, setting);
    const inside = (folders: string[]) => folders.map((folder) => join(folder, name));
    return [first, inside(installed ? [installed] : []), rest, inside(libraries)].flat().join(':');
  }
  return {
    ANSIBLE_ROLES_PATH: searchPath('DEFAULT_ROLES_PATH', 'roles'),
    ANSIBLE_COLLECTIONS_PATH: searchPath('COLLECTIONS_PATHS', 'collections'),
    ANSIBLE_CALLBACK_PLUGINS: pluginPath('callback'),
    ANSIBLE_CONNECTION_PLUGINS: pluginPath('connection'),
    ANSIBLE_INVENTORY_PLUGINS: pluginPath('inventory'),
    ANSIBLE_VARS_PLUGINS: pluginPath('vars'),
    ANSIBLE_INVENTORY_ENABLED: `muster_machines,${listIn(settings, 'INVENTORY_ENABLED', DEFAULT_INVENTORY_PLUGINS)}`,
    ANSIBLE_VARS_ENABLED: `${listIn(settings, 'VARIABLE_PLUGINS_ENABLED', ['host_group_vars'])},muster_login`,
    // Ansible would only warn, and then run on Muster's machines without the inventory's variables.
    ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: String(settings.INVENTORY_ANY_UNPARSED_IS_FAILED ?? true),
  };
}

/**
 * Returns the project's inventory sources. A hosts file is often generated and not committed, so where there is none,
 * the source is a name that only makes Ansible read the variables in that folder.
 */
export function inventorySources({ settings, inventories }: Project, warn: (text: string) => void): string[] {
  return (inventories ?? listIn(settings, 'DEFAULT_HOST_LIST')).map((path) => {
    const entry = existsSync(path) ? statSync(path) : undefined;
    const isFolder = entry?.isDirectory();
    if (isFolder ? readdirSync(path).some((name) => !NO_SOURCE.test(name)) : entry?.isFile()) return path;
    if (!entry) warn(`[WARNING]: ansible.cfg names the inventory ${path}, which does not exist.`);
    return join(isFolder ? path : dirname(path), 'variables-only.muster');
  });
}

/** Returns the variables that put `passwordFile` in place of each of the project's that the worker does not have. */
export function vaultEnvironment({ settings, folder }: Project, passwordFile: string): Record<string, string> {
  const ids = vaultIdsIn(settings, folder).map(
    ({ label, file }) => `${label ? `${label}@` : ''}${existsSync(file) ? file : passwordFile}`,
  );
  return {
    ANSIBLE_VAULT_PASSWORD_FILE: passwordFile,
    ...(ids.length > 0 && { ANSIBLE_VAULT_IDENTITY_LIST: ids.join() }),
  };
}

/** Returns the contents of the project's own vault password files. An executable one is a script, not a password. */
export const vaultPasswordsOf = ({ settings, folder }: Project): string[] =>
  vaultIdsIn(settings, folder)
    .filter(({ file }) => existsSync(file) && statSync(file).isFile() && !(statSync(file).mode & 0o111))
    .map(({ file }) => readFileSync(file, 'utf8').trim());
