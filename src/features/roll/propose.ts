import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Deployment } from '../../deployments/deployment.ts';
import { type Change, type Plan, shortAddress } from '../../engines/terraform/plan.ts';
import { PLAN_FILE, SHARED_OUTPUT } from '../../engines/terraform/state-file.ts';
import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision, sharedValues } from '../../jobs/tools.ts';
import { Refusal } from '../../lib/user-error.ts';
import { naturally, someOf } from '../../lib/words.ts';
import { planWithRetries, type ReadyPlan } from '../../pipeline/retries.ts';
import { noInstanceOf, ownerOf, targetsFor } from '../../pipeline/targets.ts';
import { covers } from '../../policy/covers.ts';
import { THE_WORKER } from '../../runs/machine-work.ts';
import { addressesWith, type Proposal, plannedChangesOf } from '../../runs/proposal.ts';
import type { Batch } from '../../runs/roll.ts';
import { machineNames } from '../../stacks/cluster/overrides.ts';
import { clustersOf, clusterWith, isMachineAt, isStack, isUnder, prefixOf } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import { batchesByCluster, mayGoWithBatch, passingTargets, suspectBatches } from './batches.ts';
import { healthWork, unhealthyAmong } from './health.ts';
import { unknownNewInput } from './shared-values.ts';

export const cannotRoll = (why: string, nextStep = 'Make that change on its own first, or leave batch= out.') =>
  new Refusal(`This cannot be done a batch at a time: ${why}.`, nextStep);

/** The names of the clusters' machines, before and after a change. */
export const clusterMachines = ({ machines }: Deployment, revision: Revision): Set<string> =>
  new Set([
    ...clustersOf(revision).flatMap(machineNames),
    ...machines.flatMap(({ name, foreign }) => (foreign ? [] : name)),
  ]);

/** New machines come first and deleted ones last, so that the cluster is never smaller than it has to be. */
const ORDER = { create: 0, update: 1, replace: 1, delete: 2, forget: 2 };

/** Adds batches to the proposal of a whole plan. Refuses a plan that cannot be carried out a batch at a time. */
export async function withBatches(job: Job, ready: ReadyPlan, plan: Plan, size: string): Promise<Proposal> {
  const { proposal, revision } = ready;
  const [deployment, last] = [await job.deployment(), await currentRevision(job)];
  const own = clusterMachines(deployment, revision);
  const all = [...new Set([...own, ...deployment.machines.map(({ name }) => name)])];
  const addresses = Object.keys(proposal.changes);
  const { onMachines = [] } = proposal;

  const rank = (name: string) =>
    ORDER[plan.changes.find(({ address }) => isMachineAt(revision, { name }, address))?.action ?? 'update'];
  const owners = new Set(addresses.map((address) => ownerOf(address, own)));
  const changed = clustersOf(revision).flatMap(({ name: cluster }) =>
    [...own]
      .filter((name) => prefixOf(name) === cluster && owners.has(name))
      .sort((a, b) => rank(a) - rank(b) || naturally(a, b)),
  );
  const configured = onMachines.flatMap(({ targets }) => targets).filter((name) => name !== THE_WORKER);
  const unverified = deployment.rolling?.unverified.filter((name) => all.includes(name)) ?? [];
  const names = [...new Set([...unverified, ...changed, ...configured])];
  refuseWhatCannotRoll(ready, deployment, last, names);

  const suspects = [...new Set([...unverified, ...(await unhealthyAmong(job, last, names))])];
  const others = names.filter((name) => !suspects.includes(name));
  const byTerraform = others.filter((name) => changed.includes(name));
  const byStepsAlone = others.filter((name) => !changed.includes(name));
  let first = [...suspectBatches(suspects, size, all), ...batchesByCluster(byTerraform, size, all)];
  if (changed.length > 0) {
    const move = proposal.operations.find(({ kind }) => kind === 'move');
    if (move) throw cannotRoll(`it moves ${shortAddress(move.address)}, which a targeted plan cannot leave for later`);
    const input = unknownNewInput(plan.unknownOutputs?.[SHARED_OUTPUT], await sharedValues(job, last));
    if (input) throw cannotRoll(`the new input ${input} is known only after an apply, and the first batch needs it`);
    const existing = deployment.resources.map(({ address }) => address);
    const targetsOf = (machines: string[]) => [
      ...targetsFor(machines, [...addresses, ...existing], own),
      ...deployment.machines.flatMap(({ name, foreign }) => (foreign && machines.includes(name) ? foreign : [])),
    ];
    first = await withTargets(job, ready, first, { own, targetsOf });
  }

  const batches = [...first, ...batchesByCluster(byStepsAlone, size, all)];
  const nodeOf = (name: string) =>
    (clusterWith(revision, name) ?? deployment.machines.find((each) => each.name === name))?.node;
  return { ...proposal, batches, onMachines: [...onMachines, ...healthWork(revision, batches, nodeOf)] };
}

function refuseWhatCannotRoll(ready: ReadyPlan, { machines }: Deployment, last: Revision, names: string[]): void {
  const { proposal, revision, editedState } = ready;
  if (editedState) throw cannotRoll("it first has to edit the backend's state");
  const foreign = [
    ...machines.flatMap(({ name, foreign }) => (foreign && foreign in proposal.changes ? name : [])),
    ...names.filter((name) => name.includes('*')),
  ];
  if (foreign.length > 0)
    throw cannotRoll(`it changes or adds ${someOf(foreign)}, and the stack's own modules make those machines`);

  const destroying = last.routines?.filter(({ steps }) => steps.some(({ when }) => when === 'destroy')) ?? [];
  const removed = [...clustersOf(last), ...destroying].find(
    ({ node }) => isStack(revision) && !revision.nodes.some(({ path }) => path === node),
  );
  if (removed) throw cannotRoll(`it removes the node ${removed.node}`);
}

interface Targeting {
  own: Set<string>;
  targetsOf(machines: string[]): string[];
}

/**
 * Gives each batch its targets. A dependency is on a whole resource and not on one instance, so the trial plans of a
 * cluster's first batch hold for its others. Each also targets the batches before it, which will be done by then.
 */
async function withTargets(job: Job, ready: ReadyPlan, batches: Batch[], targeting: Targeting): Promise<Batch[]> {
  const planFile = join(job.folder.module, PLAN_FILE);
  const wholePlan = await readFile(planFile);
  const sharedTargets = new Map<string, string[]>();
  const inBatches = new Set(batches.flatMap(({ machines }) => machines));
  const existing = (await job.deployment()).machines.flatMap(({ name }) => (inBatches.has(name) ? name : []));
  const reached: string[] = [];
  const targeted: Batch[] = [];
  for (const batch of batches) {
    reached.push(...batch.machines);
    const cluster = prefixOf(batch.machines[0] ?? '');
    const later = existing.filter((name) => prefixOf(name) !== cluster && !reached.includes(name));
    const shared = sharedTargets.get(cluster) ?? (await trySharedTargets(job, ready, batch, reached, later, targeting));
    sharedTargets.set(cluster, shared);
    targeted.push({ ...batch, targets: [...targeting.targetsOf(batch.machines), ...shared] });
  }
  await writeFile(planFile, wholePlan);
  return targeted;
}

/**
 * Returns the resources of no one machine that a batch takes along: what its steps may need, and what must follow its
 * machines, such as a firewall that lists them. The others are left for later. `later` has the machines of other
 * clusters whose turn is still to come.
 */
async function trySharedTargets(
  job: Job,
  ready: ReadyPlan,
  batch: Batch,
  reached: string[],
  later: string[],
  targeting: Targeting,
) {
  const { proposal, revision, terraform } = ready;
  const { own, targetsOf } = targeting;
  const isAllowed = (change: Change, trial: Change[]) => {
    const owner = ownerOf(change.address, own);
    if (owner && !reached.includes(owner)) return false;
    if (!covers(proposal, { ...proposal, changes: plannedChangesOf([change]) }).covered) return false;
    return Boolean(owner) || mayGoWithBatch(change, trial, proposal.changes) || isTrigger(change, trial, revision);
  };

  const refusedWith = async (shared: string[]) => {
    const targets = [...targetsOf(reached), ...shared];
    const { changes, secrets } = await planWithRetries(job, terraform, revision.errors, { targets });
    job.masker.add(secrets);
    return changes.filter((change) => !isAllowed(change, changes));
  };
  const refused = await refusedWith([]);
  if (refused.length > 0) throw cannotRoll(whyRefused(batch, refused, own));
  const wanted = addressesWith(proposal.changes, 'create', 'update', 'replace').filter((each) => !ownerOf(each, own));
  if (wanted.length === 0) return [];

  // With these, a load balancer that lists another cluster's machines does not bring them into the plan.
  const limits = [...new Set(targetsOf(later).flatMap((each) => (ownerOf(each, own) ? noInstanceOf(each) : [])))];
  const canLimit = limits.length > 0 && (await refusedWith(limits)).length === 0;
  const { kept, blocked } = await passingTargets(canLimit ? limits : [], wanted, refusedWith);
  if (blocked.length > 0)
    await addNotes(job, [
      `The batches of ${prefixOf(batch.machines[0] ?? '')} leave out ${someOf(blocked.map(shortAddress))}, because of a dependency that changes later. What lists those machines there keeps their old addresses until then.`,
    ]);
  return kept;
}

/** A cloud's template may have a `terraform_data` whose only purpose is to trigger replacements. */
export const isTriggered = ({ forcedBy }: Pick<Change, 'forcedBy'>): boolean =>
  forcedBy.includes('replace_triggered_by');

const isTrigger = ({ address, type, action }: Change, trial: Change[], revision: Revision): boolean =>
  type === 'terraform_data' &&
  action === 'replace' &&
  clustersOf(revision).some(
    ({ module }) =>
      isUnder(address, module) && trial.some((each) => isUnder(each.address, module) && isTriggered(each)),
  );

function whyRefused({ machines }: Batch, refused: Change[], own: Set<string>): string {
  const dragged = [...new Set(refused.flatMap(({ address }) => ownerOf(address, own) ?? []))];
  const others = dragged.filter((name) => !machines.includes(name));
  const plan = `through its dependencies, the plan for ${someOf(machines)} would also`;
  if (others.length > 0) return `${plan} change ${someOf(others)}`;
  const changes = refused.map(({ action, address }) => `${action} ${shortAddress(address)}`);
  return `${plan} ${someOf(changes)}, which other machines may still use`;
}
