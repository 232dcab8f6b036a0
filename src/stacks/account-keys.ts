import type { SettingValues } from '../clouds/settings.ts';
import { isStack, nodeAt } from './parts.ts';
import type { ClusterPart, Revision } from './revision.ts';

/** One way in which a revision signs in to a cloud: a broker, with the settings that its provider is given. */
export interface SignIn {
  key: string;
  broker: string;
  cloud: string;
  settings: SettingValues;
}

/** `own` is the deployment's broker. */
export function signInsOf(revision: Revision, own: string): SignIn[] {
  const all = isStack(revision) ? revision.accounts : [{ ...revision, key: own, broker: own }];
  return all.map(({ key, broker, access, settings }) => ({ key, broker, cloud: access.cloud, settings }));
}

export function keyOfCluster(revision: Revision, own: string, cluster: Pick<ClusterPart, 'node' | 'broker'>): string {
  const node = isStack(revision) ? revision.nodes.find(({ path }) => path === cluster.node) : undefined;
  return node?.accounts[0] ?? cluster.broker ?? own;
}

/** Returns the local name of a resource's provider, which Terraform takes from the start of the resource's type. */
export const providerAt = (address: string): string =>
  /([a-z0-9-]+)[\w-]*\.[^.]+$/.exec(address.replace(/\[("(\\.|[^"])*"|\d+)\]/g, ''))?.[1] ?? '';

/** Returns the key of the sign-in that a resource is managed with, or undefined if no broker configures its provider. */
export function keyOfResource(revision: Revision, own: string, address: string): string | undefined {
  if (!isStack(revision)) return own;
  const node = nodeAt(revision, address);
  const ofNode = revision.accounts.filter(({ key }) => node?.accounts.includes(key));
  return ofNode.find(({ providers }) => providerAt(address) in providers)?.key;
}
