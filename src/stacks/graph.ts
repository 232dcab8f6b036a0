import { entryOf } from '../config/config.ts';
import type { Path, Problem } from '../config/problems.ts';
import { suggest } from '../lib/nearest.ts';
import type { InputSpecs } from './inputs.ts';
import { expandShorthand, FACTS, type Reference, referencesIn, SCOPES } from './references.ts';
import type { NodeEdge } from './revision.ts';
import type { StackNode } from './stack.ts';

interface Edge {
  to: string;
  path: Path;
  /** The output that is read, or else the key that names the node. */
  via: string;
}

/** The keys of a node that can hold references. A template that is written inline is left as it is. */
function wiredKeys({ inputs, blocks, broker, region, data }: StackNode) {
  const { cluster, existing, steps, ansible, terraform, workspace, varFiles, backendConfig } = data;
  const ofRoot = { terraform, workspace, varFiles, backendConfig };
  const resource_group = expandShorthand(data.resource_group, 'resource_group');
  return {
    inputs,
    blocks,
    broker,
    region,
    cluster: expandShorthand(cluster),
    existing,
    steps,
    ansible,
    resource_group,
    ...ofRoot,
  };
}

/** Sorts nodes by their dependencies, and reports unknown names and cycles. */
export function sortByDependencies(
  nodes: StackNode[],
  inputs: InputSpecs,
  outputs: Record<string, unknown>,
): { nodes: StackNode[]; edges: NodeEdge[]; problems: Problem[] } {
  const problems: Problem[] = [];
  const byName = new Map(nodes.map((node) => [node.name, node]));

  function* edgesIn(value: unknown, at: Path): Generator<Edge> {
    for (const { reference, path } of referencesIn(value, at)) {
      const fault = faultOf(reference, inputs);
      if (fault) problems.push({ path, message: fault });
      else if (reference.scope === 'nodes') yield { to: reference.name, path, via: String(reference.steps[0]) };
    }
  }
  const checkEdge = ({ to, path }: Edge) => {
    if (!byName.has(to))
      problems.push({ path, message: `names "${to}", which is not a node. ${suggest(to, [...byName.keys()])}` });
    return byName.has(to);
  };
  const edgesOf = (node: StackNode): Edge[] => {
    const named = (key: string, names: string[]) =>
      names.map((to) => ({ to, path: ['nodes', node.name, key], via: key }));
    // A host may be a node within a component, as in `metrics.db`.
    const hosts = [node.data.hosts ?? []].flat().map((host) => String(host).replace(/\..*/, ''));
    // A cluster's steps run after the apply, so they can use that cluster's own outputs.
    const isOwnInStep = ({ to, path }: Edge) => to === node.name && path[2] === 'cluster' && path[3] === 'steps';
    const wired = [...edgesIn(wiredKeys(node), ['nodes', node.name])].filter((edge) => !isOwnInStep(edge));
    return [...wired, ...named('depends_on', node.depends_on), ...named('hosts', hosts)].filter(checkEdge);
  };

  const ordered = new Set<StackNode>();
  const edges: NodeEdge[] = [];
  const visit = (node: StackNode, trail: string[]) => {
    if (ordered.has(node)) return;
    for (const { to, path, via } of edgesOf(node)) {
      edges.push({ from: to, to: node.name, via });
      const next = byName.get(to);
      const cycle = [...trail.slice(trail.indexOf(to)), to].join(' -> ');
      if (trail.includes(to)) problems.push({ path, message: `closes a cycle: ${cycle}. Remove one of its links.` });
      else if (next) visit(next, [...trail, to]);
    }
    ordered.add(node);
  };
  for (const node of nodes) visit(node, [node.name]);
  for (const edge of edgesIn(outputs, ['outputs'])) checkEdge(edge);
  return { nodes: [...ordered], edges, problems };
}

function faultOf({ written, scope, name, steps }: Reference, inputs: InputSpecs): string | undefined {
  if (!scope) {
    const forms = 'inputs.NAME, secrets.NAME or nodes.NODE.OUTPUT between ${{ and }}';
    return `has "${written}", which is not a reference. Write ${forms}, or { hcl: … } for an expression.`;
  }
  if (!SCOPES.includes(scope)) return `names "${scope}", which no reference begins with. ${suggest(scope, SCOPES)}`;
  if (scope === 'inputs' && !entryOf(inputs, name))
    return `names "${name}", which is not an input. ${suggest(name, Object.keys(inputs))}`;
  if (scope === 'muster' && !FACTS.includes(name)) return `names muster.${name}. ${suggest(name, FACTS)}`;
  if (scope === 'nodes' && steps.length === 0) return `names no output. Write nodes.${name}.OUTPUT.`;
  return undefined;
}
