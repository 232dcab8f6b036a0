import type { Deployment } from '../../../deployments/deployment.ts';
import { isStack, isUnder } from '../../../stacks/parts.ts';
import type { Revision } from '../../../stacks/revision.ts';
import type { DiagramEdge, DiagramNode } from './schema.ts';

type Placed = { node: string | null };

/** `a.b.c` gives `a`, `a.b` and `a.b.c`. */
function prefixesOf(dotted: string): string[] {
  const prefixes: string[] = [];
  for (let at = dotted.indexOf('.'); at >= 0; at = dotted.indexOf('.', at + 1)) prefixes.push(dotted.slice(0, at));
  return [...prefixes, dotted];
}

export const isInNode = ({ node }: Placed, path: string): boolean => node !== null && isUnder(node, path);

/** Returns a function that finds the node of a machine's name or of an address. A plain cluster is its only node. */
export function nodeFinder({ name, stack, machines }: Deployment, revision?: Revision) {
  const nodes = revision && isStack(revision) ? revision.nodes : [];
  // `nodeAt` tries every node for each address, which is too slow for thousands of resources.
  const byAddress = new Map(nodes.filter(({ kind }) => kind !== 'stack').map(({ address, path }) => [address, path]));
  const byMachine = new Map(machines.map((machine) => [machine.name, machine.node]));
  return (label: string): string | null => {
    if (!stack) return name;
    // A finding's address lacks `module.cluster.`, and one inside a template ends in `/RESOURCE`.
    const address = label.replace(/\/.*/, '');
    const owner = [...prefixesOf(address), ''].find((prefix) => byAddress.has(prefix));
    return byMachine.get(label) ?? byAddress.get(owner ?? 'module.cluster') ?? null;
  };
}

function countByNode(rows: Placed[]): (path: string) => number {
  const counts = new Map<string, number>();
  for (const { node } of rows) for (const path of prefixesOf(node ?? '')) counts.set(path, (counts.get(path) ?? 0) + 1);
  return (path) => counts.get(path) ?? 0;
}

export function diagramOf(
  { name, broker, stack }: Deployment,
  revision: Revision | undefined,
  rows: Record<'machines' | 'resources' | 'findings', Placed[]>,
): { nodes: DiagramNode[]; edges: DiagramEdge[] | null } {
  const plain = { nodes: stack ? [] : [{ path: name, kind: 'cluster', broker }], edges: [] };
  const graph = revision && isStack(revision) ? revision : plain;
  const machines = countByNode(rows.machines);
  const resources = countByNode(rows.resources);
  const findings = countByNode(rows.findings);
  const nodes = graph.nodes.map(({ path, kind, broker }) => ({
    path,
    kind,
    broker,
    machines: machines(path),
    resources: resources(path),
    findings: findings(path),
  }));

  const merged = new Map<string, DiagramEdge>();
  for (const { from, to, via } of graph.edges ?? []) {
    const before = merged.get(`${from} ${to}`)?.via ?? [];
    merged.set(`${from} ${to}`, { from, to, via: [...new Set([...before, via])] });
  }
  return { nodes, edges: graph.edges ? [...merged.values()] : null };
}
