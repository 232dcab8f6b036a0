import { createHash } from 'node:crypto';
import type { Config } from '../../config/config.ts';
import { isLoopback } from '../../config/loopback.ts';
import type { JoinMethod } from '../../config/sections/join.ts';
import { heartbeatScript, runnerScript } from '../../stacks/cluster/join-scripts.ts';
import type { ClusterPart } from '../../stacks/revision.ts';
import type { Deployment } from '../deployment.ts';
import { authorizedLines, keysDigest } from '../personal-keys.ts';
import type { Machine } from './machines.ts';
import { hashOf } from './tokens.ts';

/** A machine to join up, with the deployment and cluster that define its configuration. */
export interface JoiningMachine {
  deployment: Pick<Deployment, 'name' | 'broker' | 'personalKeys'>;
  cluster: ClusterPart;
  machine: Machine;
}

/** Returns the cluster's join method, or `ansible` if no join endpoint is configured. */
export const joinMethodOf = (config: Config, cluster: ClusterPart): JoinMethod =>
  config.join ? cluster.join : 'ansible';

export const hasRunner = ({ ssh }: ClusterPart): boolean => ssh.address === 'runner';

export function identityOf({ deployment, cluster, machine }: JoiningMachine): Record<string, string> {
  return {
    name: machine.name,
    deployment: deployment.name,
    broker: cluster.broker ?? deployment.broker,
    cloud: cluster.access.cloud,
    instanceId: machine.instanceId,
    profiles: cluster.spec.profiles.join(','),
  };
}

/** The keys from muster.yaml, and people's own. */
export const authorizedKeysOf = ({ deployment, cluster }: Omit<JoiningMachine, 'machine'>): string[] => [
  ...cluster.sshKeys,
  ...authorizedLines(deployment),
];

/** Changes whenever the machine has to run its join script again, apart from a change of personal keys. */
export const joinDigest = (joining: JoiningMachine): string =>
  createHash('sha256')
    .update(JSON.stringify([identityOf(joining), joining.cluster.sshKeys, joining.machine.size]))
    .update(hasRunner(joining.cluster) ? `runner ${joining.cluster.ssh.port}` : '')
    .digest('base64');

/** The variables of templates/join/join.sh that concern the metadata service, the heartbeat and the runner. */
export function joinExtras(
  config: Config,
  joining: JoiningMachine,
  secret: string | undefined,
  runnerToken?: string,
): Record<string, string> {
  const { join, folder } = config;
  const { cluster, machine } = joining;
  const beats = join && secret;
  const runner = join &&
    runnerToken &&
    hasRunner(cluster) && { join, folder, machine: machine.name, pass: runnerToken };
  return {
    ...metadataVariables(cluster.metadata, config.loopbackOnly),
    MUSTER_HEARTBEAT: beats ? heartbeatScript({ join, folder, machine: machine.name, pass: secret }) : '',
    MUSTER_HEARTBEAT_SECONDS: beats ? String(Math.round(join.heartbeat / 1000)) : '',
    MUSTER_RUNNER: runner ? runnerScript(runner, cluster.ssh.port) : '',
    // Tells the endpoint which script has run. The endpoint stores nothing between the download and the report.
    MUSTER_RECEIPT: beats ? `${joinDigest(joining)} ${hashOf(secret)} ${keysDigest(joining.deployment)}`.trim() : '',
  };
}

function metadataVariables(service: ClusterPart['metadata'], loopbackOnly: boolean): Record<string, string> {
  if (!service) return {};
  const { address, headers, token, facts } = service;
  const url = new URL(address.includes('://') ? address : `http://${address}`);
  const under = (path: string) => `${url.pathname.replace(/\/$/, '')}/${path.replace(/^\//, '')}`;
  const paths = Object.entries(facts).map(
    ([name, fact]) => `${name} ${under(typeof fact === 'string' ? fact : fact.path)}`,
  );
  return {
    MUSTER_METADATA: loopbackOnly && !isLoopback(url.hostname) ? '' : url.origin,
    MUSTER_METADATA_HEADERS: headers.join('\n'),
    MUSTER_METADATA_TOKEN: token ? `${under(token.path)} ${token.as} ${token.header}` : '',
    MUSTER_METADATA_PATHS: paths.join('\n'),
  };
}
