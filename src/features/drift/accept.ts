import type { CloudReader, Instance } from '../../clouds/api/api.ts';
import { clusterRecordsOf } from '../../deployments/deployment.ts';
import { compareWithListing } from '../../deployments/drift/compare.ts';
import { type Finding, finding } from '../../deployments/drift/findings.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import { type Change, shortAddress } from '../../engines/terraform/plan.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import {
  cloudWith,
  instanceOf,
  type LiveCloud,
  listClusterClouds,
  missingMachineNames,
  refreshFromClouds,
} from '../../jobs/live-cloud.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { requireAllowed } from '../../pipeline/begin.ts';
import { placementOf } from '../../pipeline/limits.ts';
import { planWithRetries } from '../../pipeline/retries.ts';
import { type Proposed, proposalFor, settledDeployment } from '../../pipeline/run-kind.ts';
import type { Placement } from '../../runs/proposal.ts';
import { digestOf } from '../../runs/proposal.ts';
import { WIRED_PLACEHOLDER } from '../../stacks/cluster/cluster.ts';
import { withOverride, withoutMachines } from '../../stacks/cluster/overrides.ts';
import { isStack, isUnder, labelOf, withClusters } from '../../stacks/parts.ts';
import type { ClusterPart, Override, Revision } from '../../stacks/revision.ts';
import { ScratchState } from '../../state/scratch-state.ts';
import { resolveDriftAfterApply } from './check.ts';
import { noteDriftInside, withoutResends } from './templates.ts';

/** Muster's own tags. Recovery and the search for strays rely on them. */
export const OWN_TAG = /^muster(-deployment|-machine)?$/;

/**
 * `drift accept`: updates the revision and the state to match the cloud, provided that a plan then shows no
 * changes. Changes nothing in the cloud.
 */
export async function acceptDrift(job: Job): Promise<Proposed> {
  job.show({ phase: 'planning' });
  const deployment = await settledDeployment(job);
  const { name, machines, drift } = deployment;
  const current = await currentRevision(job);
  const clouds = await listClusterClouds(job, current);
  const gone = missingMachineNames(clouds, machines);
  if (gone.length > 0 && !isStack(current) && gone.length === current.spec.count)
    throw new Refusal(`Every machine of ${name} is gone.`, `Send either: destroy ${name}, or: drift revert ${name}`);

  const placements: Placement[] = [];
  const revision = withClusters(current, (cluster) => {
    const cloud = clouds.find((each) => each.cluster === cluster);
    let accepted = withoutMachines(cluster, gone);
    for (const machine of machines.filter((each) => cloudWith(clouds, each) === cloud)) {
      const instance = cloud?.byId.get(machine.instanceId);
      if (!cloud || !instance) continue;
      const override = overrideFor(machine, instance, cloud.api);
      if (override.size) placements.push(placementOf(job, cluster, { size: override.size }));
      if (Object.keys(override).length > 0) accepted = withOverride(accepted, machine.name, override);
    }
    return accepted;
  });

  await requireAllowed(job, proposalFor(job, deployment.generation, { forgets: gone, placements }));

  const seen = clouds.flatMap(({ cluster, listing, byId, api }) => {
    const members = clusterRecordsOf(deployment).filter(({ id }) => id === cluster.id);
    return compareWithListing(deployment, members, listing, byId, api);
  });
  const scratch = await ScratchState.open(job, revision);
  await scratch.write(await refreshFromClouds(job, scratch.original, clouds, gone));
  await scratch.terraform.refresh();
  const refreshed = await scratch.read();
  refuseOthersRules(name, refreshed, clouds);
  const accepted = withClusters(revision, (each) => ({
    ...each,
    rules: { ...each.rules, ...rulesIn(refreshed, each, seen) },
  }));
  await scratch.revise(accepted);
  const plan = await planWithRetries(job, scratch.terraform, revision.errors);
  job.masker.add(plan.secrets);
  const changes = withoutResends(plan.changes, scratch.original, refreshed);
  if (changes.length > 0) {
    throw new Refusal(
      `Some of the drift cannot be expressed in the settings of ${name}, so none was accepted.`,
      `Undo that part in the cloud and accept the rest, or send: drift revert ${name}`,
      describeRemainingChanges(changes, revision),
    );
  }

  async function act(job: BegunJob): Promise<JobResult> {
    const saved = await scratch.save(job, (machine) => {
      const power = instanceOf(clouds, machine)?.power;
      const stopped = power === 'stopped';
      return power ? { ...machine, stopped, stoppedBySchedule: stopped && machine.stoppedBySchedule } : machine;
    });
    // The plan is clean, so no earlier apply has left anything undone.
    await job.commit((tx) => job.updateDeployment(tx, { unapplied: undefined }));
    await resolveDriftAfterApply(job);
    await noteDriftInside(job);
    const findings = [...seen, ...(drift?.findings ?? []).filter(({ source }) => source === 'plan')].map((each) =>
      finding.parse(each),
    );
    return { status: 'succeeded', outcome: { machines: saved, findings } };
  }

  const kept = new Set(readState(refreshed)?.resources.map(({ address }) => address));
  const vanished = readState(scratch.original)?.resources.filter(({ address }) => !kept.has(address)) ?? [];
  const forgets = [...new Set([...gone, ...vanished.map((each) => labelOf(revision, each))])];
  const parts = { revision: digestOf(accepted), forgets, placements };
  return { proposal: proposalFor(job, deployment.generation, parts), phase: 'applying', act };
}

function overrideFor(machine: Machine, instance: Instance, api: CloudReader): Override {
  const { name, tags: recorded = instance.tags, securityGroups = instance.securityGroups } = machine;
  if (instance.power === 'changing')
    throw new UserError(`${name} is starting, stopping or being deleted.`, 'Try again once it has settled.');

  const keys = new Set([...Object.keys(recorded), ...(api.removesAddedTags ? Object.keys(instance.tags) : [])]);
  const changed = [...keys].filter((key) => recorded[key] !== instance.tags[key]);
  const own = changed.find((key) => OWN_TAG.test(key));
  if (own) {
    throw new Refusal(
      `The change to the tag ${own} of ${name} cannot be accepted, because Muster finds its machines by that tag.`,
      'Put the tag back in the cloud and accept the rest, or revert.',
    );
  }
  return {
    ...(instance.size && machine.size && instance.size !== machine.size && { size: instance.size }),
    ...(changed.length > 0 && { tags: Object.fromEntries(changed.map((key) => [key, instance.tags[key] ?? null])) }),
    ...(securityGroups?.join() !== instance.securityGroups?.join() && { securityGroups: instance.securityGroups }),
  };
}

/** Refuses if a firewall rule belongs to no resource in the state, because no setting can express such a rule. */
function refuseOthersRules(name: string, state: string, clouds: LiveCloud[]): void {
  const resources = readState(state)?.resources ?? [];
  const others = clouds.flatMap(({ cluster, api, listing }) => {
    const groups = api.recordedRules?.(resources.filter(({ address }) => isUnder(address, cluster.module))) ?? [];
    return groups.flatMap(({ id, rules }) => listing.rules?.[id]?.filter((rule) => !rules.includes(rule)) ?? []);
  });
  if (others.length === 0) return;
  throw new Refusal(
    `A firewall rule that is not part of ${name} opens a port on its machines, so nothing was accepted.`,
    `Delete that rule in the cloud, or add the port to the setting ports and send: update ${name}`,
    others.join('\n'),
  );
}

/** Returns the rules of each of a cluster's security groups that has a finding, read from a refreshed state. */
function rulesIn(state: string, { module, node, settings }: ClusterPart, seen: Finding[]): ClusterPart['rules'] {
  const groups = new Set(seen.filter(({ kind }) => kind === 'rules').map(({ resource }) => resource));
  const changed = (readState(state)?.resources ?? []).filter(
    ({ address }) => isUnder(address, module) && groups.has(shortAddress(address)),
  );
  // Accepted rules are dropped when sshSources changes.
  // If sshSources comes from another node, only Terraform sees the change.
  if (changed.length > 0 && settings.sshSources === WIRED_PLACEHOLDER) {
    throw new Refusal(
      `The rules of ${node} cannot be accepted: its sshSources come from another node, and would no longer be followed.`,
      `Add the rule to the ports of ${node} in the stack, and deploy again.`,
    );
  }
  return Object.fromEntries(
    changed.map(({ address, attributes: { ingress, egress } }) => [
      address.slice(module.length + 1),
      { ingress, egress },
    ]),
  );
}

/** What Terraform would do, as a line for each difference. */
export function describeRemainingChanges(changes: Change[], revision: Revision): string {
  const lines = changes.flatMap((change) => {
    const { action, forcedBy, differences } = change;
    const label = labelOf(revision, change);
    const known = action === 'update' ? differences.filter((each) => each.known) : [];
    if (known.length > 0)
      return known.map(({ path, before, after }) => `${label}: ${path} is ${before}, and the settings say ${after}`);
    return [`${label}: Terraform would ${action} it${forcedBy.length > 0 ? ` because of ${forcedBy.join(', ')}` : ''}`];
  });
  return lines.join('\n');
}
