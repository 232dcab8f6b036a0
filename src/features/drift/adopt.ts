import type { Instance } from '../../clouds/api/api.ts';
import { clusterRecordsOf, type Deployment } from '../../deployments/deployment.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import { valueAt } from '../../engines/terraform/attributes.ts';
import { TerraformFailure } from '../../engines/terraform/failure.ts';
import type { Change } from '../../engines/terraform/plan.ts';
import { readState } from '../../engines/terraform/state-file.ts';
import { writeUpdates } from '../../jobs/cloud-writes.ts';
import { withEffect } from '../../jobs/effects.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { type LiveCloud, refreshFromClouds, requireCloud } from '../../jobs/live-cloud.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { requireAllowed } from '../../pipeline/begin.ts';
import { showPlan } from '../../pipeline/change.ts';
import { machineCountsOf, placementOf } from '../../pipeline/limits.ts';
import { costOfPlan, fetchPlannedPrices } from '../../pipeline/plan-cost.ts';
import { planWithRetries } from '../../pipeline/retries.ts';
import { type Proposed, proposalFor, settledDeployment } from '../../pipeline/run-kind.ts';
import { createStepsOf } from '../../provisioning/configure.ts';
import { joinByAnsible } from '../../provisioning/join/by-ansible.ts';
import { joinWork } from '../../runs/machine-work.ts';
import { digestOf, plannedChangesOf } from '../../runs/proposal.ts';
import { machineNames, scaleCluster, withOverride } from '../../stacks/cluster/overrides.ts';
import { isStack } from '../../stacks/parts.ts';
import type { ClusterRevision } from '../../stacks/revision.ts';
import { executorOf } from '../../state/executor.ts';
import { ScratchState } from '../../state/scratch-state.ts';
import { describeRemainingChanges, OWN_TAG } from './accept.ts';
import { relist } from './check.ts';

/** The wait is short because a stray booted long ago: if it rejects the SSH key now, it will reject the key later. */
const JOIN_WAIT_MS = 10_000;
const TAGS = /(^|\.)(tags|tags_all|labels|\w+_labels|freeform_tags)(\.|$)/;

/** Adopts a stray as a cluster's next machine. The stored state changes only after everything else has succeeded. */
export async function adoptStray(job: Job, id: string): Promise<Proposed> {
  // If two deployments adopted the same instance, each could delete the other's machine.
  if (!(await job.claim(`@adopt/${id}`)))
    throw new Refusal(`Another run is adopting ${id}.`, 'Try again once it has ended.');
  job.show({ phase: 'planning' });
  const deployment = await settledDeployment(job);
  const current = await currentRevision(job);
  if (isStack(current)) {
    throw new Refusal(
      `${current.name} is a stack, and only a cluster can adopt a machine.`,
      'Adopt it into a cluster.',
    );
  }
  const cloud = await requireCloud(job, current);
  const stray = await strayNamed(job, cloud, current, id);
  const grown = scaleCluster(current, current.spec.count + 1);
  const limits = {
    placements: stray.size ? [placementOf(job, current, { size: stray.size })] : [],
    machineCounts: machineCountsOf(job, grown, deployment),
  };
  await requireAllowed(job, proposalFor(job, deployment.generation, limits));

  const taken = new Set(machineNames(current));
  const name = machineNames(grown).find((each) => !taken.has(each)) ?? '';
  const address = addressFor(deployment, current, name);

  const scratch = await ScratchState.open(job, grown);
  await scratch.terraform.import(address, id);
  await scratch.write(await refreshFromClouds(job, await scratch.read(), [cloud], []));
  const imported = readState(await scratch.read())?.resources.find((each) => each.address === address);
  const keeps = Object.entries(current.machine.keeps ?? {});
  const revision = withOverride(grown, name, {
    size: stray.size ?? undefined,
    // A cloud lists tags in any order, and the order is part of the revision's digest.
    tags: Object.fromEntries(
      Object.entries(stray.tags)
        .filter(([key]) => !OWN_TAG.test(key))
        .sort(),
    ),
    securityGroups: stray.securityGroups,
    adopted: Object.fromEntries(keeps.map(([key, path]) => [key, valueAt(imported?.attributes, path) ?? null])),
  });
  await scratch.revise(revision);
  const { changes, operations: planned, secrets } = await planWithRetries(job, scratch.terraform, revision.errors);
  job.masker.add(secrets);
  refuseUnlessOnlyTags(changes, revision, address, id);
  const stopped = stray.power === 'stopped';

  async function act(job: BegunJob): Promise<JobResult> {
    const apply = () => executorOf(job, scratch.terraform).apply(() => {});
    await withEffect(job, 'update', id, apply).catch((error: unknown) => {
      throw error instanceof TerraformFailure
        ? error.withNextStep(`${id} was not adopted, and is in no state.`)
        : error;
    });
    await writeUpdates(job, revision, await scratch.read(), [address]);
    const machines = await scratch.save(job, (machine) => (machine.name === name ? { ...machine, stopped } : machine));
    // The instance is adopted as it is, so the cluster's steps wait until someone asks for them.
    const hasSteps = revision.routines?.some((each) => createStepsOf(each).length > 0);
    await job.commit((tx) =>
      job.updateDeployment(tx, { unapplied: undefined, ...(hasSteps && { unconfigured: true }) }),
    );
    await addNotes(job, [`${id} is now ${name}. Destroying ${deployment.name}, or scaling it down, can delete it.`]);
    await relist(job, { always: true });
    await tryToJoin(
      job,
      revision,
      machines.filter((machine) => machine.name === name && !stopped),
    );
    return { status: 'succeeded', outcome: { machines: (await job.deployment()).machines } };
  }

  const operations = [{ kind: 'import' as const, address, source: id }, ...planned];
  const adopted = [{ name, size: stray.size }];
  await fetchPlannedPrices(job, revision, adopted)();
  const proposal = proposalFor(job, deployment.generation, {
    ...limits,
    revision: digestOf(revision),
    changes: plannedChangesOf(changes),
    items: [{ action: 'update', resource: `${name} (${id})`, attributes: ['tags'], stopsMachine: false }],
    operations,
    onMachines: stopped ? [] : [joinWork([name])],
    cost: await costOfPlan(job, revision, changes, adopted),
  });
  // After an approval, the card keeps the proposal that was approved.
  if (!job.run.gate) await showPlan(job, proposal, revision, { changes, operations });
  return { proposal, phase: 'applying', act };
}

async function strayNamed(
  job: Job,
  { byId }: LiveCloud,
  { name, settings }: ClusterRevision,
  id: string,
): Promise<Instance> {
  const { deployments } = job.services;
  const { broker } = job.run;
  const stray = byId.get(id);
  const all = await deployments.all();
  const owner = all.find(
    (each) =>
      each.machines.some(({ instanceId }) => instanceId === id) ||
      each.resources.some((resource) => resource.id === id) ||
      (each.unsettledBy && [each, ...clusterRecordsOf(each)].some((owner) => owner.id === stray?.tags.muster)),
  );
  if (owner) {
    // The sender's role on this broker does not allow seeing the names of another broker's deployments.
    const whose = owner.broker === broker ? owner.name : 'a deployment on another broker';
    throw new Refusal(`${id} already belongs to ${whose}.`, 'Only an instance that no deployment owns can be adopted.');
  }
  if (stray?.power === 'changing')
    throw new UserError(`${id} is starting, stopping or being deleted.`, 'Try again once it has settled.');
  if (stray) return stray;

  const where = settings.region ?? broker;
  const scans = Object.values((await deployments.scans.get(broker)) ?? {});
  const seen = scans.flatMap(({ strays }) => strays).find((each) => each.id === id);
  if (seen?.zone && !seen.zone.startsWith(String(where)))
    throw new Refusal(
      `${id} is in ${seen.zone}, and ${name} is in ${where}.`,
      'Adopt it into a cluster in its own region.',
    );
  throw new UserError(
    `${broker} has no instance ${id} in ${where}, where ${name} is.`,
    `See the strays with: drift scan ${broker}`,
  );
}

/** Returns the new machine's Terraform address: an existing machine's address, with the new name as its key. */
function addressFor(
  { name: cluster, resources }: Deployment,
  { machine, access }: ClusterRevision,
  name: string,
): string {
  if (!machine.keeps) {
    throw new Refusal(
      `The ${access.cloud} template that ${cluster} was built with cannot express an adopted machine.`,
      `Once its cloud.yaml has machine.keeps, take that up with: update ${cluster}`,
    );
  }
  const sibling = resources.find(({ address }) => address.includes(`.${machine.resource}.`) && address.endsWith('"]'));
  if (sibling) return sibling.address.replace(/\["[^"]*"\]$/, `["${name}"]`);
  throw new UserError(`${cluster} has no machines yet.`, `Finish building it with: update ${cluster}`);
}

/** Refuses unless the plan only tags the instance and fills in defaults that an import leaves empty. */
function refuseUnlessOnlyTags(changes: Change[], revision: ClusterRevision, address: string, id: string): void {
  const { name, machine } = revision;
  const own = changes
    .filter((change) => change.address === address)
    .map((change) => ({
      ...change,
      differences: change.differences.filter(
        ({ path, attribute, before, known }) =>
          known && !TAGS.test(path) && (before !== 'unset' || machine.stoppedBy.includes(attribute)),
      ),
    }))
    .filter(({ action, differences }) => action !== 'update' || differences.length > 0);
  if (own.length > 0) {
    const harm = own.some(({ action }) => action !== 'update') ? 'replaced' : 'changed';
    throw new Refusal(
      `${id} cannot join ${name} without being ${harm}.`,
      'It was left as it is.',
      describeRemainingChanges(own, revision),
    );
  }

  const others = changes.filter((change) => change.address !== address);
  if (others.length === 0) return;
  throw new Refusal(
    `Adopting ${id} would also change the rest of ${name}.`,
    `First send either: drift revert ${name}, or: drift accept ${name}`,
    describeRemainingChanges(others, revision),
  );
}

async function tryToJoin(job: BegunJob, revision: ClusterRevision, machines: Machine[]): Promise<void> {
  job.show({ phase: 'joining' });
  const brief = { ...revision, ssh: { ...revision.ssh, wait: Math.min(revision.ssh.wait, JOIN_WAIT_MS) } };
  const reasons = await joinByAnsible(job, brief, machines, { onResult: () => {} });
  if (reasons.size === 0) return;
  await job.commit((tx) =>
    job.updateMachines(tx, (machine) => {
      const reason = reasons.get(machine.name);
      return reason ? { ...machine, joinError: reason } : machine;
    }),
  );
  const { name, ssh, publicKey } = revision;
  job.masker.allow(publicKey);
  await addNotes(job, [`To join it up, let this key in for ${ssh.user}, then send join ${name}: ${publicKey.trim()}`]);
}
