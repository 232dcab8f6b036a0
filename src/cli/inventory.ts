import { readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type InventoryHost, inventoryOf } from '../deployments/inventory.ts';
import { loginsTo } from '../deployments/machines/logins.ts';
import { outputsIn } from '../deployments/outputs.ts';
import { dynamicInventory } from '../engines/ansible/inventory.ts';
import { writeLogins } from '../engines/ssh/connection.ts';
import type { RunnerProxy } from '../engines/ssh/target.ts';
import { workerFolder } from '../jobs/work-folder.ts';
import { packagePath } from '../lib/package-root.ts';
import type { Services } from '../runs/services.ts';
import { valuesOf } from '../stacks/shared-values.ts';
import { type BuiltDeployment, findBuiltDeployment } from './built.ts';
import { shellAccount } from './shell-account.ts';
import { withServices } from './with-services.ts';

export async function inventory(configFile: string, host: string | undefined): Promise<void> {
  const tunnel = [process.execPath, packagePath('dist/src/cli/main.js'), '--config', resolve(configFile), 'tunnel'];
  const hosts = await withServices(configFile, (services) => reachableHosts(services, async () => tunnel));
  const all = dynamicInventory(inventoryOf(hosts));
  console.log(JSON.stringify(host ? (all._meta.hostvars[host] ?? {}) : all, null, 2));
}

/**
 * Lists the hosts and writes their SSH keys to a private folder per deployment. The keys stay on disk, because Ansible
 * reads them after this process has ended.
 */
async function reachableHosts(services: Services, proxy: RunnerProxy): Promise<InventoryHost[]> {
  const root = workerFolder(services.config(), 'ssh');
  const hosts: InventoryHost[] = [];
  for await (const { name } of services.deployments.list()) {
    const found = await findBuiltDeployment(services, name);
    if (found) hosts.push(...(await hostsOf(services, found, join(root, found.deployment.id), proxy)));
  }

  const entry = { event: 'took the SSH keys', by: shellAccount(), command: 'muster inventory' };
  await services.store.transact((tx) => services.audit.record(tx, entry));

  const ids = new Set(hosts.map(({ deployment }) => deployment.id));
  for (const id of await readdir(root).catch(() => [])) {
    if (!ids.has(id)) await rm(join(root, id), { recursive: true, force: true });
  }
  return hosts;
}

async function hostsOf(
  services: Services,
  built: BuiltDeployment,
  folder: string,
  proxy: RunnerProxy,
): Promise<InventoryHost[]> {
  const { deployment, revision, keys } = built;
  const { logins, problems } = loginsTo(deployment.machines, services.config(), revision, keys);
  for (const [name, problem] of problems) console.error(`${name} is left out. ${problem}`);
  const sshConfig = await writeLogins(folder, logins, proxy);

  const open = Object.entries(await outputsIn(services.deployments, deployment)).filter(
    ([, { sensitive }]) => !sensitive,
  );
  const outputs = valuesOf(Object.fromEntries(open));
  return deployment.machines.flatMap((machine) => {
    const login = logins.find(({ name }) => name === machine.name);
    return login ? [{ deployment, revision, outputs, machine, login, sshConfig }] : [];
  });
}
