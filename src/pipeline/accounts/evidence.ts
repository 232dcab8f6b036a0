import type { Deployment } from '../../deployments/deployment.ts';
import { TerraformFailure } from '../../engines/terraform/failure.ts';
import type { Plan } from '../../engines/terraform/plan.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import type { Job } from '../../jobs/job.ts';
import { listClusterCloud } from '../../jobs/live-cloud.ts';
import { currentState } from '../../jobs/tools.ts';
import { UserError } from '../../lib/user-error.ts';
import { traitsOf } from '../../runs/kinds.ts';
import { MASK } from '../../secrets/masker.ts';
import { keyOfCluster, keyOfResource, providerAt } from '../../stacks/account-keys.ts';
import { clustersOf, isStack, prefixOf, stateIsElsewhere } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import { ScratchState } from '../../state/scratch-state.ts';

/** These sign in nowhere, so their resources say nothing about an account. */
const OFFLINE_PROVIDERS = ['terraform', 'null', 'random', 'time', 'tls', 'local', 'archive', 'cloudinit'];

/** Whether one thing that a deployment has was found with today's credentials. */
export interface Lookup {
  /** The key of a broker's sign-in, or else `the provider NAME`. */
  place: string;
  found: boolean;
  byListing?: boolean;
}

export interface Search {
  job: Job;
  deployment: Deployment;
  revision: Revision;
  /** The keys of the sign-ins whose account is the recorded one. */
  verified: string[];
}

/** Returns a lookup for each resource, unless the account that the resource is refreshed in has been verified. */
function lookupsOf({ job, revision, verified }: Search, addresses: string[], isGone: (address: string) => boolean) {
  // A root module's own provider blocks, or a variable set in HCP Terraform, may replace the broker's credentials.
  const mayBeReplaced = revision.hcp || (isStack(revision) && revision.root);
  return [...new Set(addresses)].flatMap((address): Lookup[] => {
    const [key, provider] = [keyOfResource(revision, job.run.broker, address), providerAt(address)];
    if (OFFLINE_PROVIDERS.includes(provider) || (key && verified.includes(key) && !mayBeReplaced)) return [];
    return [{ place: key ?? `the provider ${provider}`, found: !isGone(address) }];
  });
}

const addressesIn = (state: string | undefined) => readState(state)?.resources.map(({ address }) => address) ?? [];
/** A masked address matches nothing in a plan, so it would count as found. */
const recordedAddresses = ({ resources }: Deployment) =>
  resources.flatMap(({ address }) => (address.includes(MASK) ? [] : address));

/** Returns what a plan's refresh found. */
export async function lookupsInPlan(search: Search, { changes, drift }: Plan): Promise<Lookup[]> {
  const { job, deployment } = search;
  const { destroys, skipsRefresh } = traitsOf(job.run);
  if (skipsRefresh) return [];
  const actions = new Map(changes.map(({ address, action }) => [address, action]));
  const deleted = new Set(drift.flatMap(({ address, action }) => (action === 'delete' ? address : [])));
  // A first deploy may start from an imported state, of which the deployment has no record yet.
  const imported = deployment.generation === 0 ? addressesIn(await job.folder.localState()) : [];
  const isGone = (address: string) =>
    deleted.has(address) || actions.get(address) === 'create' || Boolean(destroys && !actions.has(address));
  return lookupsOf(search, [...recordedAddresses(deployment), ...imported, ...deleted], isGone);
}

/** Refreshes a copy of the state, for a run that would refresh the state itself only after it has begun. */
export async function lookupsInRefresh(search: Search): Promise<Lookup[]> {
  const { job, deployment, revision } = search;
  const known = stateIsElsewhere(revision) ? recordedAddresses(deployment) : addressesIn(await currentState(job));
  if (lookupsOf(search, known, () => false).length === 0) return [];
  const scratch = await ScratchState.open(job, revision);
  const isWhole = await scratch.terraform.refresh().then(
    () => true,
    (error: unknown) => {
      if (error instanceof TerraformFailure && !error.abrupt && !job.interrupt.signal.aborted) return false;
      throw error;
    },
  );
  const left = new Set(addressesIn(await scratch.read()));
  const lookups = lookupsOf(search, addressesIn(scratch.original), (address) => !left.has(address));
  // After an error, a resource may be in the state only because it could not be read.
  return lookups.filter(({ found }) => isWhole || !found);
}

/** Lists the machines whose account is not verified. A listing may fail only where `refreshed` has looked already. */
export async function lookupsInListings(search: Search, refreshed: Lookup[]): Promise<Lookup[]> {
  const { job, deployment, revision, verified } = search;
  const ofClusters = clustersOf(revision).map(async (cluster) => {
    const place = keyOfCluster(revision, job.run.broker, cluster);
    const machines = deployment.machines.filter(({ name }) => prefixOf(name) === cluster.name);
    if (verified.includes(place) || machines.length === 0) return [];
    const cloud = await listClusterCloud(job, cluster).catch((error: unknown) => {
      if (!(error instanceof UserError) || !refreshed.some((each) => each.place === place)) throw error;
    });
    return cloud
      ? machines.map(({ instanceId }) => ({ place, found: cloud.byId.has(instanceId), byListing: true }))
      : [];
  });
  return (await Promise.all(ofClusters)).flat();
}
