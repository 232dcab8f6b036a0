import { join } from 'node:path';
import type { Cloud } from '../../clouds/cloud.ts';
import { DAY_MS } from '../../deployments/lifetime.ts';
import { generateKeyPair } from '../../engines/ssh/key-pair.ts';
import type { Job } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { contentsFor, vendorFor } from '../../jobs/vendor.ts';
import type { Goal } from '../../pipeline/change.ts';
import { placementOf } from '../../pipeline/limits.ts';
import type { RequestOf } from '../../runs/run.ts';
import { resolveCluster, updatedSpec } from '../../stacks/cluster/cluster.ts';
import { carryOverAcceptedDrift, scaleCluster } from '../../stacks/cluster/overrides.ts';
import { clusterRevision } from '../../stacks/cluster/revision.ts';
import { clustersOf, isStack, nodeToScale, withClusters } from '../../stacks/parts.ts';
import type { ClusterRevision } from '../../stacks/revision.ts';
import { storeTree } from '../../stacks/sources/tree.ts';
import { pinProfiles } from '../../stacks/steps/of-profiles.ts';
import { openPortsSteps } from '../../stacks/steps/open-ports.ts';

export async function createGoal(job: Job, { spec }: RequestOf<'create'>): Promise<Goal> {
  const cluster = resolveCluster(job.services.config(), job.run.broker, spec);
  const revision = clusterRevision(cluster, await newIdentity(job));
  return { revision: await withSteps(job, cluster.cloud, revision), placements: [placementOf(job, revision)] };
}

/** Takes up the current brokers, profiles and templates. A stack does that only in `deploy`. */
export async function updateGoal(job: Job, request: RequestOf<'update'>): Promise<Goal> {
  const current = await currentRevision(job);
  if (isStack(current)) return { revision: current };
  const cluster = resolveCluster(job.services.config(), job.run.broker, updatedSpec(current.spec, request));
  const updated = clusterRevision(cluster, current, current);
  const revision = carryOverAcceptedDrift(current, updated, Object.keys(request.settings));
  return { revision: await withSteps(job, cluster.cloud, revision), placements: [placementOf(job, updated)] };
}

export async function scaleGoal(job: Job, { count, node }: RequestOf<'scale'>): Promise<Goal> {
  const current = await currentRevision(job);
  const chosen = nodeToScale(job.run.deployment, clustersOf(current), node);
  return {
    revision: withClusters(current, (cluster) => (cluster === chosen ? scaleCluster(cluster, count) : cluster)),
    // The policy may have become stricter since the cluster was created. Shrinking is always allowed.
    placements: count > chosen.spec.count ? [placementOf(job, chosen)] : [],
  };
}

/**
 * Copies the profiles' current steps and their files into the revision, so that later commands need neither the
 * original files nor a git host.
 */
async function withSteps(job: Job, cloud: Cloud, revision: ClusterRevision): Promise<ClusterRevision> {
  const config = job.services.config();
  const { profiles } = revision.spec;
  const own = openPortsSteps(cloud, revision.settings);
  if (own.length === 0 && !profiles.some((name) => config.profiles[name]?.steps.length)) return revision;
  const vendor = vendorFor(job, join(job.folder.path, 'vendor'));
  const steps = [...own, ...(await pinProfiles(config, profiles, vendor))];
  const archive = await storeTree(contentsFor(job), vendor.tree, "What the profiles' steps use");
  return { ...revision, routines: [{ steps }], archive };
}

/** Returns a new deployment's name and id, and the public half of an SSH key that is made for it. */
export async function newIdentity(job: Job): Promise<Pick<ClusterRevision, 'name' | 'id' | 'publicKey'>> {
  const { deployment: name, deploymentId: id, preview } = job.run;
  const keys = generateKeyPair(`muster-${name}`);
  const { deployments, config } = job.services;
  await job.commit((tx) => {
    deployments.keys.put(tx, id, keys);
    // A preview's key must outlast its saved plan. `apply` keeps the key for good.
    if (preview) deployments.keys.expire(tx, id, config().retention.previews + DAY_MS);
  });
  return { name, id, publicKey: keys.publicKey };
}
