import { mkdtempSync, rmSync } from 'node:fs';
import { constants, homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { sshAccessOf, sshSettingsOf, sshTargetOf } from '../deployments/machines/ssh-access.ts';
import { baseEnvironment } from '../engines/environment.ts';
import { runInteractively } from '../engines/process.ts';
import { writeSshConfig } from '../engines/ssh/connection.ts';
import { suggest } from '../lib/nearest.ts';
import { UserError } from '../lib/user-error.ts';
import type { Services } from '../runs/services.ts';
import { prefixOf } from '../stacks/parts.ts';
import { LONG_REDIS_TIMEOUT_MS } from '../store/open-store.ts';
import { auditAccess, requireBuiltDeployment } from './built.ts';
import { withServices } from './with-services.ts';

export const ssh = (configFile: string, name: string, command: string[]): Promise<void> =>
  withServices(configFile, (services) => logIn(services, name, command), LONG_REDIS_TIMEOUT_MS);

async function logIn(services: Services, name: string, command: string[]): Promise<void> {
  const owner = (await services.deployments.withMachine(name))?.name ?? prefixOf(name);
  const { deployment, revision, keys } = await requireBuiltDeployment(services, owner);
  const machine = deployment.machines.find((each) => each.name === name);
  if (!machine) {
    const names = deployment.machines.map((each) => each.name);
    throw new UserError(`There is no machine named "${name}".`, suggest(name, names));
  }
  const settings = sshSettingsOf(revision, machine);
  const target = sshTargetOf(machine, settings);
  if (!target) {
    const lacks = settings.address === 'runner' ? 'runner' : `${settings.address} address`;
    const where = machine.foreign ? 'node' : 'broker';
    throw new UserError(`${name} has no ${lacks}.`, `Check the ${where}'s ssh.address, then run update.`);
  }
  await auditAccess(services, deployment, 'logged in', `muster ssh ${name}`);
  const access = sshAccessOf(services.config(), settings, keys);

  // Ctrl-C is meant for ssh. If this process ends in any other way, it must delete the private key file.
  process.on('SIGINT', () => {});
  for (const signal of ['SIGTERM', 'SIGHUP'] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  const folder = mkdtempSync(join(tmpdir(), 'muster-ssh-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

  const env = { ...baseEnvironment(process.env, { ...access, home: homedir() }), TERM: process.env.TERM ?? 'dumb' };
  const sshConfig = await writeSshConfig(folder, [target], access, services.runners.proxy);
  const args = ['-F', sshConfig, '-o', 'LogLevel=ERROR', '--', name, ...command];
  process.exitCode = await runInteractively('ssh', args, env);
}
