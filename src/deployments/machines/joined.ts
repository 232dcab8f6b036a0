import { z } from 'zod';
import type { JoinMethod } from '../../config/sections/join.ts';
import { type MachineFacts, type MetadataReplies, printable } from '../../engines/ansible/facts.ts';
import type { Deployment } from '../deployment.ts';
import { keysDigest } from '../personal-keys.ts';
import type { JoiningMachine } from './join-script.ts';
import type { Machine } from './machines.ts';

/** The data that a join-up collected, by either join method. */
export interface JoinUpData {
  by: JoinMethod;
  /** The digest of the script that ran. */
  digest: string;
  /** The digest of the personal keys in that script. */
  keys: string;
  hostKey: string;
  facts: MachineFacts;
  metadata?: MetadataReplies;
}

const words = z.string().min(1);
const CLOUD_FACTS = {
  instanceId: words,
  size: words,
  zone: words,
  privateIp: z.ipv4(),
  publicIp: z.ipv4(),
  publicHostname: z.hostname(),
};
const CLOUD_FACT_NAMES = z.object(CLOUD_FACTS).keyof().options;

/** Each fact from the metadata service, or from Terraform where that gave none or gave nonsense. */
function cloudFacts({ cluster, machine }: JoiningMachine, replies: MetadataReplies = {}): Record<string, string> {
  const entries = CLOUD_FACT_NAMES.flatMap((name) => {
    const source = cluster.metadata?.facts[name];
    const reply = (source && replies[name]) ?? '';
    const picked = typeof source === 'object' ? new RegExp(source.pick, 'm').exec(reply)?.[1] : reply;
    const value = CLOUD_FACTS[name].safeParse(printable(picked ?? '')).data ?? machine[name];
    return value ? [[name, value]] : [];
  });
  return { provider: cluster.access.cloud, ...Object.fromEntries(entries) };
}

/**
 * Returns the machine marked as joined. Data that the machine reports goes only into `facts`. Its addresses still come
 * from Terraform, and a pinned host key is not replaced.
 */
export const joinedMachine = (
  joining: JoiningMachine,
  { by, digest, keys, hostKey, facts, metadata }: JoinUpData,
): Machine => ({
  ...joining.machine,
  joined: true,
  joinError: undefined,
  scriptError: undefined,
  failedRuns: undefined,
  joinedBy: joining.machine.joinedBy ?? by,
  joinedWith: digest,
  keysOutdated: keys !== keysDigest(joining.deployment) || undefined,
  hostKey: joining.machine.hostKey ?? hostKey,
  facts: { ...cloudFacts(joining, metadata), ...facts },
});

/** Returns the deployment with one machine updated. A machine that has joined loses its pending join token. */
export function withMachine(deployment: Deployment, machine: Machine): Deployment {
  const open = Object.entries(deployment.invitations ?? {}).filter(
    ([name, { started }]) => !(machine.joined && name === machine.name && started),
  );
  return {
    ...deployment,
    machines: deployment.machines.map((each) => (each.name === machine.name ? machine : each)),
    invitations: Object.fromEntries(open),
  };
}
