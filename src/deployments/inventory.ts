import { dirname } from 'node:path';
import type { Inventory, Variables } from '../engines/ansible/inventory.ts';
import { shellWord } from '../engines/shell/script.ts';
import { keyFileOf } from '../engines/ssh/connection.ts';
import { hostKeyAlias } from '../engines/ssh/known-hosts.ts';
import type { SshLogin } from '../engines/ssh/target.ts';
import { clusterWith, isStack } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import type { Deployment } from './deployment.ts';
import type { Machine } from './machines/machines.ts';

export interface InventoryHost {
  deployment: Deployment;
  revision: Revision;
  outputs: Variables;
  machine: Machine;
  /** Without a login, the host is listed but cannot be reached. */
  login?: SshLogin;
  /** The path that `writeLogins` gave. */
  sshConfig: string;
}

/** Ansible's own names, which no group of Muster's may take over. */
const RESERVED = ['all', 'ungrouped', 'localhost'];

/** Ansible takes a group's name as a variable's, so it allows no hyphen or dot. */
const identifier = (name: string) => name.replace(/[-.]/g, '_');

const connectionOf = ({ machine, login, sshConfig }: InventoryHost): Variables => ({
  ...(login && {
    ansible_host: login.host,
    ansible_port: login.access.port,
    ansible_user: login.access.user,
    // Ansible's reconnection would run a task again after a cut.
    ...(login.runner && { ansible_ssh_retries: 0 }),
    ...(login.access.password === undefined
      ? { ansible_ssh_private_key_file: keyFileOf(dirname(sshConfig), login.access.privateKey) }
      : { ansible_password: login.access.password }),
  }),
  // Ansible hands this to ssh, whose configuration has the address, bastion and host key under the machine's name.
  ansible_ssh_host: machine.name,
  ansible_ssh_common_args: `-F ${shellWord(sshConfig)}`,
  // Ansible shares a connection between hosts of one name, and two installations may each have a web-1.
  ansible_control_path: `%(directory)s/${hostKeyAlias(machine.instanceId).slice(-12)}-%%r`,
});

const detailsOf = ({ deployment, outputs, machine }: InventoryHost): Variables => ({
  muster_deployment: deployment.name,
  muster_node: machine.node ?? null,
  muster_broker: machine.broker ?? deployment.broker,
  muster_instance_id: machine.instanceId,
  muster_private_ip: machine.privateIp,
  muster_public_ip: machine.publicIp,
  muster_zone: machine.zone,
  muster_size: machine.size,
  muster_joined: machine.joined,
  muster_facts: machine.facts,
  muster_outputs: outputs,
  muster_items: deployment.items ?? [],
});

const deploymentGroup = ({ name }: Deployment) => (RESERVED.includes(name) ? `deployment_${name}` : identifier(name));

/** `a.b` is in the component `a` and the node `a.b`. */
const lineage = (path = ''): string[] =>
  [...path.matchAll(/[^.]+/g)].map((part) => path.slice(0, part.index) + part[0]);

function groupsOf({ deployment, revision, machine }: InventoryHost, component: string): string[] {
  const cluster = clusterWith(revision, machine.name);
  const node = isStack(revision) ? revision.nodes.find(({ path }) => path === machine.node) : undefined;
  const cloud = cluster?.access.cloud ?? node?.cloud;
  const nodes = lineage(machine.node);
  return [
    ...nodes.flatMap((path) => [`${deployment.name}_${path}`, `node_${path}`]),
    ...nodes.filter((path) => path.startsWith(component)).map((path) => path.slice(component.length)),
    `broker_${machine.broker ?? deployment.broker}`,
    ...(cloud ? [`cloud_${cloud}`] : []),
    ...(cluster?.spec.profiles ?? []).map((profile) => `profile_${profile}`),
  ].map(identifier);
}

/**
 * Builds an inventory with groups by deployment, node, profile, broker and cloud. A node's name relative to the
 * component that contains `seenFrom` is a group too, so a component's playbook works wherever it is included.
 */
export function inventoryOf(hosts: InventoryHost[], seenFrom = ''): Inventory {
  const component = seenFrom.slice(0, seenFrom.lastIndexOf('.') + 1);
  // A command meant for one deployment must not reach another's node of the same name.
  const taken = new Set([...RESERVED, ...hosts.map(({ deployment }) => deploymentGroup(deployment))]);
  const groups = new Map<string, string[]>();
  for (const host of hosts) {
    const others = groupsOf(host, component).filter((name) => !taken.has(name));
    for (const name of new Set([deploymentGroup(host.deployment), ...others])) {
      groups.set(name, [...(groups.get(name) ?? []), host.machine.name]);
    }
  }
  return {
    hosts: Object.fromEntries(hosts.map((host) => [host.machine.name, { ...connectionOf(host), ...detailsOf(host) }])),
    groups: Object.fromEntries(groups),
  };
}
