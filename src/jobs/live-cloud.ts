import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CloudAccount, CloudListing, CloudReader, Instance } from '../clouds/api/api.ts';
import { scopeIn } from '../deployments/drift/scan-scope.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import { writeFiles } from '../engines/folder.ts';
import { editInstances } from '../engines/terraform/state-edits.ts';
import { readState, STATE_FILE } from '../engines/terraform/state-file.ts';
import { Terraform } from '../engines/terraform/terraform.ts';
import { UserError } from '../lib/user-error.ts';
import { clustersOf, prefixOf } from '../stacks/parts.ts';
import type { ClusterPart, Revision } from '../stacks/revision.ts';
import { brokerApiOf } from './cloud-account.ts';
import type { Job } from './job.ts';
import { terraformContext } from './tools.ts';

/** One listing of the part of the cloud that a cluster is in. */
export interface LiveCloud {
  cluster: ClusterPart;
  api: CloudReader;
  account: CloudAccount;
  listing: CloudListing;
  byId: Map<string, Instance>;
}

export const brokerOf = (job: Job, cluster: ClusterPart): string => cluster.broker ?? job.run.broker;

/** Lists a cluster's part of the cloud. Returns undefined if the cloud names no API. */
export async function listClusterCloud(job: Job, cluster: ClusterPart): Promise<LiveCloud | undefined> {
  const brokerApi = brokerApiOf(job.worker, brokerOf(job, cluster));
  if (!brokerApi) return undefined;
  const { api } = brokerApi;
  const account = brokerApi.account(scopeIn(cluster.settings, api.scope), job.masker, job.interrupt.signal);
  const listing = await api.list(account);
  return { cluster, api, account, listing, byId: new Map(listing.instances.map((each) => [each.id, each])) };
}

/** Returns one listing for each cluster whose cloud can be listed. */
export async function listClusterClouds(job: Job, revision: Revision): Promise<LiveCloud[]> {
  const clouds = await Promise.all(clustersOf(revision).map((cluster) => listClusterCloud(job, cluster)));
  return clouds.filter((cloud) => cloud !== undefined);
}

export async function requireCloud(job: Job, cluster: ClusterPart): Promise<LiveCloud> {
  const cloud = await listClusterCloud(job, cluster);
  if (cloud) return cloud;
  const problem = `The cloud of ${brokerOf(job, cluster)} cannot be listed.`;
  throw new UserError(problem, 'Its cloud.yaml must name an api for that.');
}

export const cloudWith = (clouds: LiveCloud[], { name }: Machine): LiveCloud | undefined =>
  clouds.find(({ cluster }) => cluster.name === prefixOf(name));

export const instanceOf = (clouds: LiveCloud[], machine: Machine): Instance | undefined =>
  cloudWith(clouds, machine)?.byId.get(machine.instanceId);

export const missingMachineNames = (clouds: LiveCloud[], machines: Machine[]): string[] =>
  machines.filter((machine) => cloudWith(clouds, machine) && !instanceOf(clouds, machine)).map(({ name }) => name);

/**
 * Returns the state after the part of a refresh that Terraform cannot do. Deleted machines are removed from the state,
 * since one provider fails on them and `terraform_data` never notices. If the cloud has no Terraform provider, the
 * other machines' attributes are read from its API too.
 */
export async function refreshFromClouds(job: Job, state: string, clouds: LiveCloud[], gone: string[]): Promise<string> {
  const clusters = clouds.map(({ cluster }) => cluster);
  let current = await withoutMachines(job, state, clusters, gone);
  for (const { api, account, cluster } of clouds) {
    const read = await api.provider?.read(account);
    if (!read) continue;
    current = editInstances(current, ({ type, key, attributes }) =>
      isMachineOf(cluster, { type, key }) ? { ...attributes, ...read.get(String(attributes.id)) } : attributes,
    );
  }
  return current;
}

const isMachineOf = (cluster: ClusterPart, { type, key }: { type: string; key?: unknown }): boolean =>
  type === cluster.machine.resource && prefixOf(String(key)) === cluster.name;

/** Returns the state after `terraform state rm` of these machines. It runs on a copy, and needs no `init`. */
export async function withoutMachines(
  job: Job,
  state: string,
  clusters: ClusterPart[],
  names: string[],
): Promise<string> {
  const addresses = (readState(state)?.resources ?? [])
    .filter((each) => names.includes(String(each.key)) && clusters.some((cluster) => isMachineOf(cluster, each)))
    .map(({ address }) => address);
  if (addresses.length === 0) return state;

  const folder = join(job.folder.path, 'state-rm');
  await writeFiles(folder, { [STATE_FILE]: state });
  await new Terraform(terraformContext(job, folder)).editState('rm', ...addresses);
  return readFile(join(folder, STATE_FILE), 'utf8');
}
