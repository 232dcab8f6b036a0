import { randomUUID } from 'node:crypto';
import type { Attribute } from '../clouds/cloud.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import { machinesDue } from '../deployments/remedies.ts';
import type { Change, Plan } from '../engines/terraform/plan.ts';
import type { Job } from '../jobs/job.ts';
import { allItemsOf, type Proposal } from '../runs/proposal.ts';
import { machineNames } from '../stacks/cluster/overrides.ts';
import { clustersOf, isStack, isUnder, nodeAt, prefixFor } from '../stacks/parts.ts';
import type { ClusterPart, Revision, StackRevision } from '../stacks/revision.ts';
import { remediesOf } from './remedies.ts';

export type PlannedEvents = Pick<Plan, 'changes' | 'drift' | 'operations' | 'isPartial'>;

/** What is not known yet is a random text, so that all which depends on it counts as due. */
const unknownAddresses = () => ({ privateIp: randomUUID(), publicIp: randomUUID() });

const newMachine = (name: string, node?: string): Machine => ({
  name,
  node,
  instanceId: randomUUID(),
  ...unknownAddresses(),
  publicHostname: null,
  zone: null,
  size: null,
  joined: false,
  facts: {},
});

/** Returns the machines as they will be once a plan is applied and the proposal's machines are switched. */
export function expectedMachines(
  job: Job,
  revision: Revision,
  known: Machine[],
  plan: PlannedEvents,
  proposal: Proposal,
) {
  const started = new Set(proposal.power.flatMap(({ machine, power }) => (power === 'running' ? machine : [])));
  const restarted = allItemsOf(proposal).flatMap((each) => (each.stopsMachine ? each.resource : []));
  // A cloud may give a machine other addresses each time that it starts, and a heal records those of one that it joins.
  const moved = new Set([...started, ...restarted, ...machinesDue(remediesOf(job), 'join')]);
  const current = { ...plan, changes: plan.changes.filter(({ isDeposed }) => !isDeposed) };
  const own = clustersOf(revision).flatMap((cluster) => clusterMachines(cluster, known, current));
  return [...own, ...(isStack(revision) ? moduleMachines(revision, afterMoves(known, proposal), current) : [])].map(
    (each) => ({
      ...each,
      ...((plan.isPartial || moved.has(each.name)) && unknownAddresses()),
      stopped: each.stopped && !started.has(each.name),
    }),
  );
}

function clusterMachines(cluster: ClusterPart, known: Machine[], { changes, drift }: PlannedEvents): Machine[] {
  const { resource, attributes } = cluster.machine;
  const byName = new Map(known.map((each) => [each.name, each]));
  // The apply also takes what has drifted into the state.
  const byKey = new Map<unknown, Change[]>();
  for (const change of [...changes, ...drift].filter(({ address }) => isUnder(address, cluster.module)))
    byKey.set(change.key, [...(byKey.get(change.key) ?? []), change]);

  return machineNames(cluster).map((name) => {
    const [before, its = []] = [byName.get(name), byKey.get(name)];
    if (!before || its.some(({ type, action }) => type === resource && action !== 'update'))
      return newMachine(name, cluster.node);
    const mayChange = (attribute?: Attribute) => {
      const { path, resource: owner = resource } = typeof attribute === 'object' ? attribute : { path: attribute };
      // A state wraps an attribute of no fixed type in `value`, and a plan does not.
      const paths = path ? [path, path.replace('.value.', '.')] : [];
      const overlaps = (changed: string) => paths.some((each) => isUnder(each, changed) || isUnder(changed, each));
      // HCP Terraform may show an update without its values.
      const touches = (change: Change) =>
        change.differences.some((each) => overlaps(each.path)) || (!change.after && changes.includes(change));
      return its.some((change) => change.type === owner && (change.action !== 'update' || touches(change)));
    };
    return {
      ...before,
      ...(mayChange(attributes.size) && { size: randomUUID() }),
      ...((mayChange(attributes.privateIp) || mayChange(attributes.publicIp)) && unknownAddresses()),
    };
  });
}

/** A move to or from the root comes before the plan's own moves. */
function afterMoves(known: Machine[], { operations }: Proposal): Machine[] {
  const moves = operations.filter(({ kind }) => kind === 'move');
  return known.map((machine) => ({
    ...machine,
    foreign: moves.reduce((at, { source, address }) => (source === at ? address : at), machine.foreign),
  }));
}

/** Only the mappers can tell which of a module's resources are machines, and only after the apply. */
function moduleMachines(revision: StackRevision, known: Machine[], plan: PlannedEvents): Machine[] {
  const { changes, drift, operations } = plan;
  const touched = new Map([...drift, ...changes].map(({ address, action }) => [address, action]));
  const existing = known.flatMap((machine): Machine[] => {
    const { name, node, foreign } = machine;
    const action = foreign && touched.get(foreign);
    if (!foreign || action === 'delete' || action === 'forget') return [];
    if (action === 'update') return [{ ...machine, ...unknownAddresses() }];
    return [action ? { ...newMachine(name, node), foreign } : machine];
  });
  const added = [
    ...changes.filter(({ action }) => action === 'create' || action === 'replace'),
    ...operations.filter(({ kind, source, address }) =>
      kind === 'move' ? nodeAt(revision, source) !== nodeAt(revision, address) : kind === 'import',
    ),
  ];
  const growing = new Set(added.flatMap(({ address }) => nodeAt(revision, address) ?? []));
  const further = [...growing]
    .filter(({ kind }) => kind !== 'cluster')
    .map(({ path }) => ({ ...newMachine(`${prefixFor(revision.name, path)}-*`, path), foreign: path }));
  return [...existing, ...further];
}
