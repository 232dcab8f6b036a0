import type { Config } from '../../config/config.ts';
import type { SshAccess, SshTarget } from '../../engines/ssh/target.ts';
import { clusterWith, isStack } from '../../stacks/parts.ts';
import type { Revision, SshSettings } from '../../stacks/revision.ts';
import type { KeyPair } from '../deployments.ts';
import { runnerIdOf } from '../runners/frames.ts';
import type { Machine } from './machines.ts';

const addressOf = (machine: Machine, { address }: SshSettings) =>
  address === 'public' ? machine.publicIp : machine.privateIp;

/** Returns a machine's SSH settings: those of its cluster, or of its node if a team's own module made it. */
export function sshSettingsOf(revision: Revision, machine: Machine): SshSettings {
  const node = isStack(revision) ? revision.nodes.find(({ path }) => path === machine.node) : revision;
  const owner = clusterWith(revision, machine.name) ?? node;
  if (owner) return owner.ssh;
  throw new Error(`${machine.name} is in no node of ${revision.name}`);
}

export function sshAccessOf(config: Config, ssh: SshSettings, keys: KeyPair): SshAccess {
  const { user, port, bastion } = ssh;
  return {
    user,
    port,
    privateKey: ssh.key ? config.readSecret(ssh.key, "The node's ssh.key") : keys.privateKey,
    bastion: bastion && { ...bastion, privateKey: config.readSecret(bastion.key, "The broker's ssh.bastion.key") },
    loopbackOnly: config.loopbackOnly,
  };
}

/** Returns undefined for a machine without the kind of address that its broker connects by. */
export function sshTargetOf(machine: Machine, ssh: SshSettings): SshTarget | undefined {
  const { name, instanceId, hostKey, privateIp, publicIp, foreign } = machine;
  if (ssh.address === 'runner') {
    // Nothing connects to this host, but playbooks read it as `ansible_host`.
    const host = privateIp ?? publicIp ?? name;
    return foreign ? undefined : { name, instanceId, host, hostKey, runner: runnerIdOf(machine) };
  }
  const host = addressOf(machine, ssh);
  return host ? { name, instanceId, host, hostKey } : undefined;
}

/** Why `sshTargetOf` has no target for a machine. */
export const whyNoTarget = ({ address }: SshSettings): string =>
  address === 'runner'
    ? "It has no runner, since one of the stack's own modules made it. Set ssh.address on that node."
    : `It has no ${address} address, which is what its ssh.address asks for.`;

/** Returns the ssh command for a person whose own key is on the machine. */
export function sshLine(machine: Machine, ssh: SshSettings): string | undefined {
  if (ssh.address === 'runner') return `muster ssh ${machine.name}`;
  const host = addressOf(machine, ssh);
  if (!host) return undefined;
  const { bastion } = ssh;
  const jump = bastion ? ` -J ${bastion.user}@${bastion.host}${bastion.port === 22 ? '' : `:${bastion.port}`}` : '';
  return `ssh${jump}${ssh.port === 22 ? '' : ` -p ${ssh.port}`} ${ssh.user}@${host}`;
}
