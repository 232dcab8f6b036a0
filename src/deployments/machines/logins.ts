import type { Config } from '../../config/config.ts';
import { checkLogin } from '../../engines/ssh/checks.ts';
import type { SshLogin } from '../../engines/ssh/target.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { StepConnection } from '../../stacks/steps/step-list.ts';
import type { KeyPair } from '../deployments.ts';
import type { Machine } from './machines.ts';
import { sshAccessOf, sshSettingsOf, sshTargetOf } from './ssh-access.ts';

export interface Logins {
  logins: SshLogin[];
  /** By machine name: why Muster cannot log in to a machine that has an address. */
  problems: Map<string, string>;
}

/** Returns a login for each machine that has the required kind of address. A step's `connection` overrides it. */
export function loginsTo(
  machines: Machine[],
  config: Config,
  revision: Revision,
  keys: KeyPair,
  connection: StepConnection = {},
): Logins {
  const found: Logins = { logins: [], problems: new Map() };
  for (const machine of machines) {
    const ssh = sshSettingsOf(revision, machine);
    const { user = ssh.user, port = ssh.port, key = ssh.key, bastion = ssh.bastion, password, timeout } = connection;
    const settings = { ...ssh, user, port, key, bastion };
    const target = sshTargetOf(machine, settings);
    if (!target) continue;
    try {
      if (target.runner && port !== ssh.port)
        throw new UserError(`Its runner reaches only port ${ssh.port}.`, "Remove the step's connection.port.");
      const own = { password: password && config.readSecret(password, "A step's password"), connectTimeoutMs: timeout };
      const login = { ...target, access: { ...sshAccessOf(config, settings, keys), ...own } };
      checkLogin(login);
      found.logins.push(login);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      found.problems.set(machine.name, error.message);
    }
  }
  return found;
}
