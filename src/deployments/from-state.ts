import { APIS } from '../clouds/api/apis.ts';
import { shortAddress } from '../engines/terraform/plan.ts';
import type { State, StateResource } from '../engines/terraform/state-file.ts';
import { naturally } from '../lib/words.ts';
import { type Item, MACHINE } from '../stacks/mappers/item.ts';
import {
  clustersOf,
  isStack,
  isUnder,
  nodeAt,
  otherBrokers,
  prefixFor,
  prefixOf,
  publicPortsOf,
} from '../stacks/parts.ts';
import type { ClusterPart, Revision, StackRevision } from '../stacks/revision.ts';
import { isCachedOutputs } from '../stacks/templates/cached-outputs.ts';
import type { ClusterRecord, Deployment } from './deployment.ts';
import { scopeIn } from './drift/scan-scope.ts';
import { type Machine, machinesIn } from './machines/machines.ts';
import { healingWith } from './remedies.ts';

const sizeAndRegionOf = ({ settings }: ClusterPart) => ({
  size: settings.size?.toString(),
  region: settings.region?.toString(),
});

/** The deployment as a revision says it is to be. */
export function withRevision(before: Deployment, revision: Revision): Deployment {
  const pins = revision.routines
    ?.flatMap(({ steps }) => steps)
    .flatMap(({ title, action }) => {
      const git = action.kind === 'playbook' && action.playbook.git;
      return git ? [{ step: title, version: git.version, commit: git.commit }] : [];
    });
  const intervals = clustersOf(revision).flatMap(({ heal }) => heal?.every ?? []);
  const of = { ...before, healing: healingWith(intervals, before.healing), pins, publicPorts: publicPortsOf(revision) };
  if (!isStack(revision)) return { ...of, spec: revision.spec, ...sizeAndRegionOf(revision) };
  const clusters = revision.clusters.map((cluster) => {
    const { node, name, id, module, broker = of.broker, spec } = cluster;
    const { watch } = of.clusters?.find((each) => each.id === id) ?? {};
    return { node, name, id, broker, count: spec.count, module, ...sizeAndRegionOf(cluster), watch };
  });
  const spec = { count: clusters.reduce((sum, { count }) => sum + count, 0), profiles: [], settings: {} };
  const stateLocation = revision.root?.backend?.location;
  const { stack, sources } = revision;
  return { ...of, spec, clusters, stack, sources, stateLocation, brokers: otherBrokers(revision, of.broker) };
}

/** The deployment with its machines and resources as a state has them. `mapped` is what mappers made of that state. */
export function withState(of: Deployment, revision: Revision, state: State | undefined, mapped = of.items): Deployment {
  const { resources = [], secrets = [] } = state ?? {};
  const hidden = new Set(secrets);
  const clusters = clustersOf(revision).map((cluster) => clusterIn(resources, cluster, of.machines));
  const recorded = {
    ...of,
    machines: clusters.flatMap(({ machines }) => machines),
    resources: resources
      .filter(({ address }) => !isCachedOutputs(address))
      .map(({ address, id, tainted }) => ({
        address,
        id: id && hidden.has(id) ? undefined : id,
        tainted,
      })),
  };
  if (!isStack(revision)) return { ...recorded, watch: clusters[0]?.watch };

  const present = new Set(resources.filter(({ tainted }) => !tainted).map(({ address }) => address));
  const items = (mapped ?? []).filter(({ address }) => present.has(address));
  return {
    ...recorded,
    items,
    stateLineage: revision.root?.backend && resources.length > 0 ? state?.lineage : undefined,
    machines: [...recorded.machines, ...foreignMachines(revision, items, of, recorded.resources)],
    clusters: of.clusters?.map((each) => ({ ...each, watch: clusters.find(({ id }) => id === each.id)?.watch })),
  };
}

function clusterIn(all: StateResource[], cluster: ClusterPart, known: Machine[]) {
  const { id, node, broker, settings } = cluster;
  const resources = all.filter(({ address }) => isUnder(address, cluster.module));
  const api = APIS[cluster.api ?? ''];
  const rules = api?.recordedRules?.(resources).map((group) => ({ ...group, address: shortAddress(group.address) }));
  const watch: ClusterRecord['watch'] = api && { scope: scopeIn(settings, api.scope), rules: rules ?? [] };
  const machines = machinesIn(
    resources,
    cluster.machine,
    known,
    (attributes) => api?.recorded(attributes, settings) ?? {},
  );
  return { id, watch, machines: machines.map((machine) => ({ ...machine, node, broker })) };
}

/** The machines of a team's own modules. A moved machine keeps its record, and a replaced one keeps only its name. */
function foreignMachines(
  revision: StackRevision,
  items: Item[],
  of: Deployment,
  now: Deployment['resources'],
): Machine[] {
  const idsIn = (resources: typeof now) => new Map(resources.map(({ address, id }) => [address, id]));
  const [oldIds, newIds] = [idsIn(of.resources), idsIn(now)];
  const unclaimed = new Set(of.machines.filter(({ foreign }) => foreign));
  const claim = (prefix: string, fits: (machine: Machine) => boolean) => {
    const machine = [...unclaimed].find((each) => prefixOf(each.name) === prefix && fits(each));
    if (machine) unclaimed.delete(machine);
    return machine;
  };
  const identified = items.flatMap((item) => {
    const node = item.kind === MACHINE ? nodeAt(revision, item.address) : undefined;
    if (!node || node.kind === 'cluster') return [];
    const prefix = prefixFor(revision.name, node.path);
    const mappedId = item.fields.instanceId?.toString();
    const id = newIds.get(item.address);
    const same = claim(prefix, ({ instanceId, foreign = '' }) =>
      mappedId ? instanceId === mappedId : Boolean(id) && oldIds.get(foreign) === id,
    );
    return [{ item, node, prefix, same }];
  });
  const found = identified.map((each) => ({
    ...each,
    before: each.same ?? claim(each.prefix, ({ foreign }) => foreign === each.item.address),
  }));
  const taken = new Set(found.flatMap(({ before }) => before?.name ?? []));
  const freeName = (prefix: string) => {
    let number = 1;
    while (taken.has(`${prefix}-${number}`)) number++;
    taken.add(`${prefix}-${number}`);
    return `${prefix}-${number}`;
  };

  const machines = found
    .sort((a, b) => naturally(a.item.address, b.item.address))
    .map(({ item, node, prefix, same, before }): Machine => {
      const read = (field: string) => item.fields[field]?.toString() ?? null;
      const instanceId = read('instanceId') ?? same?.instanceId ?? item.address;
      return {
        joined: false,
        facts: {},
        ...(before?.instanceId === instanceId && before),
        name: before?.name ?? freeName(prefix),
        node: node.path,
        broker: node.broker,
        foreign: item.address,
        instanceId,
        privateIp: read('privateIp'),
        publicIp: read('publicIp'),
        publicHostname: read('publicHostname'),
        zone: read('zone'),
        size: read('size'),
      };
    });
  return machines.sort((a, b) => naturally(a.name, b.name));
}
