import { isIP } from 'node:net';
import { isLoopback } from '../../config/loopback.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import type { SshAccess, SshLogin, SshTarget } from './target.ts';

// These values go into an ssh_config or onto ssh's command line, where a space, a wildcard, a `%` or a leading dash has
// a special meaning.
const WORD = /^\w[\w.-]*$/;
const HOST_KEY = /^[\w@.-]+ [A-Za-z0-9+/]+=*( [^\r\n]*)?$/;

/** Throws unless the machine may be contacted, and can be described to ssh safely. */
export function checkTarget(target: SshTarget, access: SshAccess): void {
  if (!WORD.test(target.name)) {
    throw new UserError(`${quoted(target.name)} is not a machine name.`, 'Use letters, digits and hyphens.');
  }
  if (!target.host) {
    throw new UserError(
      `${target.name} has no address to connect to.`,
      "Check that it is running, and that it has the kind of address that the broker's ssh.address names.",
    );
  }
  checkHost(target.name, target, access.loopbackOnly && !target.runner);
}

export function checkLogin(login: SshLogin): void {
  const { access } = login;
  for (const { user, port } of access.bastion ? [access, access.bastion] : [access]) {
    if (!WORD.test(user) || !Number.isInteger(port)) {
      throw new UserError(`SSH cannot log in as ${quoted(user)} on port ${port}.`, "Correct the broker's ssh section.");
    }
  }
  if (login.runner && access.bastion) {
    throw new UserError(`${login.name} is reached through its runner, not through a bastion.`, 'Remove the bastion.');
  }
  if (access.bastion) checkHost('the bastion', access.bastion, access.loopbackOnly);
  checkTarget(login, access);
}

function checkHost(owner: string, { host, hostKey }: Pick<SshTarget, 'host' | 'hostKey'>, loopbackOnly: boolean): void {
  if (!WORD.test(host) && !(isIP(host) && !host.includes('%'))) {
    throw new UserError(`The address of ${owner}, ${quoted(host)}, is not a host name or an address.`, 'Correct it.');
  }
  if (hostKey !== undefined && !HOST_KEY.test(hostKey)) {
    throw new UserError(`The host key of ${owner} is not an SSH public key.`, 'Give it on one line, as TYPE BASE64.');
  }
  if (loopbackOnly && !isLoopback(host)) {
    throw new Refusal(
      `The address of ${owner}, ${host}, is outside loopback, and this installation contacts nothing else.`,
      'Use an address in 127.0.0.0/8.',
    );
  }
}

const quoted = (value: string): string => JSON.stringify(value.slice(0, 80));
