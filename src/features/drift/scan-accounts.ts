import type { CloudListing, CloudReader } from '../../clouds/api/api.ts';
import { otherAccountRefusal } from '../../deployments/accounts.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { clustersInScope } from '../../deployments/drift/scan-scope.ts';
import { batchesOf } from '../../lib/batches.ts';
import { fromKeys } from '../../lib/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import type { ScanScope } from '../../notifications/scan-results.ts';
import type { Services } from '../../runs/services.ts';
import { keyOfCluster } from '../../stacks/account-keys.ts';
import { prefixOf } from '../../stacks/parts.ts';

const RECORDED_AT_ONCE = 250;

const recordedOn = ({ accounts = {} }: Deployment, broker: string) =>
  Object.entries(accounts).filter(([, each]) => each.broker === broker);

const isRecordedIn = (deployment: Deployment, broker: string, id: string | undefined) =>
  recordedOn(deployment, broker).some(([, each]) => each.id === id);

/** Returns a deployment's clusters in a scan scope, each with the instance ids of its machines. */
const clustersOn = ({ broker, key }: ScanScope, deployment: Deployment) =>
  clustersInScope(deployment, broker, key).map((cluster) => ({
    ...cluster,
    instances: deployment.machines.filter(({ name }) => prefixOf(name) === cluster.name).map((each) => each.instanceId),
  }));

/**
 * Separates the deployments that a listing of the account `id` can be compared with from those in another account.
 * Throws if the listing may be of the wrong account for all of them, since it would show every machine as gone.
 */
export function sortByAccount(scope: ScanScope, api: CloudReader, id: string | undefined, listing: CloudListing) {
  const { broker, deployments } = scope;
  const isElsewhere = (each: Deployment) =>
    id !== undefined && recordedOn(each, broker).length > 0 && !isRecordedIn(each, broker, id);
  const [elsewhere, comparable] = [deployments.filter(isElsewhere), deployments.filter((each) => !isElsewhere(each))];
  if (comparable.some((each) => isRecordedIn(each, broker, id))) return { comparable, elsewhere };

  const listed = new Set(listing.instances.map((each) => each.id));
  const instancesOf = (each: Deployment) => clustersOn(scope, each).flatMap(({ instances }) => instances);
  if (comparable.flatMap(instancesOf).some((each) => listed.has(each))) return { comparable, elsewhere };

  const [first] = elsewhere;
  const [key, recorded] = (first && recordedOn(first, broker)[0]) ?? [];
  if (first && key && recorded && api.identity)
    throw otherAccountRefusal(first.name, api.identity.term, recorded.id, { key, broker, id });
  // An apply may be deleting a deployment's machines.
  const missing = comparable.filter((each) => !each.unsettledBy && instancesOf(each).length > 0);
  if (missing.length === 0) return { comparable, elsewhere };
  throw new UserError(
    `${broker} lists no machine of ${someOf(missing.map(({ name }) => name))}. They were all deleted, or its credentials are for another account.`,
    "Check the broker's credentials. If they are right, send drift revert or destroy.",
  );
}

/** Records the account of each deployment that has none yet and has a machine in this listing of that account. */
export async function recordListedAccount(services: Services, scope: ScanScope, id: string, listing: CloudListing) {
  const { store, deployments } = services;
  const { broker } = scope;
  const listed = new Set(listing.instances.map((each) => each.id));
  const listedClusters = (deployment: Deployment) =>
    clustersOn(scope, deployment).filter(({ instances }) => instances.some((each) => listed.has(each)));
  const isDue = (each: Deployment) => recordedOn(each, broker).length === 0 && listedClusters(each).length > 0;

  for await (const batch of batchesOf(scope.deployments.filter(isDue), RECORDED_AT_ONCE))
    await store.transact((tx) =>
      Promise.all(
        batch.map(async ({ name }) => {
          const now = await deployments.get(name, tx);
          if (!now || !isDue(now)) return;
          const revision = now.stack && (await deployments.revisions.get(now.id));
          const keys = listedClusters(now).map((each) => (revision ? keyOfCluster(revision, broker, each) : broker));
          deployments.put(tx, { ...now, accounts: { ...now.accounts, ...fromKeys(keys, () => ({ broker, id })) } });
        }),
      ),
    );
}
