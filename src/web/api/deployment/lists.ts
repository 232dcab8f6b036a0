import type { Context } from '../../../bot/context.ts';
import type { Deployment } from '../../../deployments/deployment.ts';
import { NO_DRIFT } from '../../../deployments/drift/drift.ts';
import { type Finding, keyOf } from '../../../deployments/drift/findings.ts';
import { Heartbeats } from '../../../deployments/machines/heartbeats.ts';
import { shortAddress } from '../../../engines/terraform/plan.ts';
import { severityRank } from '../../../features/drift/views/findings.ts';
import { seemsSilent } from '../../../features/machines/views/machines.ts';
import type { Revision } from '../../../stacks/revision.ts';
import { isoTime } from '../times.ts';
import type { Actions } from './actions.ts';
import { diagramOf, isInNode, nodeFinder } from './nodes.ts';
import { type FindingRow, type ListQuery, type MachineRow, PAGE_SIZE, type ResourceRow } from './schema.ts';

/** A quoted value may itself hold the words between the two values. */
const WAS_AND_NOW = /^ was ((?:"(?:[^"\\]|\\.)*"|[^"])*?), now (.*)$/s;

/** A finding is stored as one sentence, which also identifies it. This reads the two values back from that sentence. */
export function valuesOf({ kind, attribute = '', detail }: Finding): Pick<FindingRow, 'expected' | 'actual'> {
  if (kind === 'gone') return { expected: 'exists', actual: 'gone' };
  const start = detail.startsWith(`${attribute} was `) ? attribute.length : detail.indexOf(' was ');
  const [, expected = null, actual = null] = (kind !== 'rules' && WAS_AND_NOW.exec(detail.slice(start))) || [];
  return { expected, actual };
}

function pageOf<Row extends { node: string | null }>(all: Row[], query: ListQuery, textsOf: (row: Row) => unknown[]) {
  const { node, search } = query;
  const wanted = search?.trim().toLowerCase();
  const matches = all.filter(
    (row) => (!node || isInNode(row, node)) && (!wanted || textsOf(row).join(' ').toLowerCase().includes(wanted)),
  );
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  const page = Math.min(query.page, pages);
  const items = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  return { total: all.length, matching: matches.length, page, pages, items };
}

const POWER_FOUND: Partial<Record<Finding['kind'], MachineRow['power']>> = {
  gone: 'gone',
  stopped: 'stopped',
  started: 'running',
};

/** One page of the machines, of the resources and of the findings, and the nodes with their counts of each. */
export async function listsOf(
  { config, services }: Context,
  deployment: Deployment,
  revision: Revision | undefined,
  actions: Actions,
  query: ListQuery,
) {
  const nodeOf = nodeFinder(deployment, revision);
  const drift = deployment.drift ?? NO_DRIFT;
  const snoozes = new Map(Object.entries(drift.snoozed).filter(([, until]) => until > services.now()));
  const all = {
    machines: deployment.machines.map((machine) => ({ machine, node: nodeOf(machine.name) })),
    resources: deployment.resources.map((resource) => ({ resource, node: nodeOf(resource.address) })),
    findings: drift.findings
      .map((finding) => ({ finding, node: nodeOf(finding.resource), snoozedUntil: snoozes.get(keyOf(finding)) }))
      .sort(
        (a, b) => (a.snoozedUntil ?? 0) - (b.snoozedUntil ?? 0) || severityRank(a.finding) - severityRank(b.finding),
      ),
  };
  const machines = pageOf(all.machines, query, ({ machine: it }) => [
    it.name,
    it.instanceId,
    it.privateIp,
    it.publicIp,
  ]);
  const resources = pageOf(all.resources, query, ({ resource }) => [resource.address, resource.id]);
  const findings = pageOf(all.findings, query, ({ finding }) => [finding.resource, finding.detail]);

  const drifted = new Set(drift.findings.map(({ resource }) => resource));
  const lastSeen = await new Heartbeats(services.store).lastSeen(machines.items.map(({ machine }) => machine));
  const heartbeats = config.join && { lastSeen, now: services.now(), heartbeatMs: config.join.heartbeat };

  const machineRows = machines.items.map(({ machine, node }): MachineRow => {
    const { name, instanceId, privateIp, publicIp, publicHostname, zone, size, tainted, foreign } = machine;
    const found = drift.findings.find(({ resource, kind }) => resource === (foreign ?? name) && POWER_FOUND[kind]);
    const power = (found && POWER_FOUND[found.kind]) ?? (machine.stopped ? 'stopped' : 'running');
    return {
      ...{ name, node, instanceId, privateIp, publicIp, publicHostname, zone, size, power },
      joined: foreign ? null : machine.joined,
      facts: machine.facts,
      joinError: machine.joinError ?? null,
      tainted: tainted ? { step: tainted.step, problem: tainted.problem, output: tainted.output } : null,
      lastSeenAt: isoTime(lastSeen[name]),
      silent: Boolean(heartbeats && seemsSilent(machine, heartbeats)),
      drifted: drifted.has(foreign ?? name),
      actions: actions.ofMachine(machine, power),
    };
  });
  const resourceRows = resources.items.map(
    ({ resource: { address, id = null, tainted }, node }): ResourceRow => ({
      ...{ address, node, id, tainted },
      // A finding calls a cluster's machine by its name, which is the key in its address.
      drifted: drifted.has(shortAddress(address)) || drifted.has(/\["(.+)"]$/.exec(address)?.[1] ?? ''),
      items: (deployment.items ?? [])
        .filter((item) => item.address === address)
        .map(({ kind, name, fields }) => ({ kind, name, fields })),
    }),
  );
  const findingRows = findings.items.map(({ finding, node, snoozedUntil }): FindingRow => {
    const { kind, resource, attribute = null, detail } = finding;
    return {
      ...{ kind, resource, node, attribute, detail, ...valuesOf(finding) },
      snoozedUntil: isoTime(snoozedUntil),
      actions: actions.ofFinding(finding),
    };
  });

  return {
    machines: { ...machines, items: machineRows },
    resources: { ...resources, items: resourceRows },
    findings: { ...findings, items: findingRows },
    ...diagramOf(deployment, revision, all),
  };
}
