import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { mapValues } from '../../lib/objects.ts';
import { Refusal } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import type { Goal } from '../../pipeline/change.ts';
import type { RequestOf } from '../../runs/run.ts';
import { carryOverRemovals, machineNames } from '../../stacks/cluster/overrides.ts';
import { withRetiredAccounts } from '../../stacks/compile/provider-configs.ts';
import { removedClusterFiles } from '../../stacks/compile/removed-clusters.ts';
import { withRetiredProviders } from '../../stacks/compile/root-folder.ts';
import { clustersOf, isStack, withClusters } from '../../stacks/parts.ts';
import type { StackRevision } from '../../stacks/revision.ts';
import { changedUses, newPlacements, requireBrokers } from './deploy-goal.ts';

/** Plans an earlier revision from what is stored, so it needs neither the stack's files nor a git host. */
export async function rollbackGoal(job: Job, request: RequestOf<'rollback'>): Promise<Goal> {
  const [deployment, current] = [await job.deployment(), await currentRevision(job)];
  const stored = await job.services.deployments.history.get(deployment, request.revision);
  if (!stored) throw new Refusal(`${deployment.name} no longer keeps that revision.`, 'Choose a newer one with to=.');

  // A rollback must not let someone log in whose key has been removed since.
  const { brokers, profiles } = job.services.config();
  const listed = [...Object.values(brokers), ...Object.values(profiles)].flatMap(({ sshKeys }) => sshKeys);
  const earlier = withClusters(stored, (cluster) => {
    const now = clustersOf(current).find(({ id }) => id === cluster.id);
    if (!now) return { ...cluster, sshKeys: cluster.sshKeys.filter((key) => listed.includes(key)) };
    return { ...carryOverRemovals(now, cluster), sshKeys: now.sshKeys };
  });
  const staying = new Set(clustersOf(earlier).flatMap(machineNames));
  const removed = clustersOf(stored).flatMap((cluster) => machineNames(cluster).filter((name) => !staying.has(name)));
  if (removed.length > 0)
    await addNotes(job, [`A rollback does not bring back what machine remove took out: ${someOf(removed)}.`]);
  const placements = newPlacements(job, earlier, current);
  if (!isStack(earlier) || !isStack(current)) return { revision: earlier, placements };

  const revision = withRetiredProviders(afterCurrent(earlier, current), current);
  await requireBrokers(job, request, revision, deployment);
  const doubts = await changedUses(job, request, revision);
  return { revision, placements, otherRefs: revision.otherRefs, doubts: () => doubts };
}

/** Adds to an earlier revision what Terraform needs to delete the resources that were added since. */
function afterCurrent(earlier: StackRevision, current: StackRevision): StackRevision {
  const moved = earlier.nodes.find(({ path, accounts }) => {
    const now = current.nodes.find((node) => node.path === path);
    return accounts.length > 0 && now?.accounts.some((key) => !accounts.includes(key));
  });
  if (moved) {
    throw new Refusal(
      `The node ${moved.path} was on another broker or in another region in that revision, and cannot move.`,
      'Choose a newer revision with to=.',
    );
  }
  return {
    ...earlier,
    // A secret may have been rotated by pointing its name at another file.
    secrets: mapValues(earlier.secrets, (reference, name) => current.secrets[name] ?? reference),
    accounts: withRetiredAccounts(earlier.accounts, current.accounts),
    files: earlier.root ? earlier.files : { ...removedClusterFiles(current, earlier.nodes), ...earlier.files },
  };
}
