import { brokerNamed } from '../../clouds/brokers.ts';
import type { KnownErrors } from '../../clouds/cloud.ts';
import { LOCK_FILE, SHARED_OUTPUT } from '../../engines/terraform/state-file.ts';
import { isContainer } from '../../lib/json.ts';
import { mapValues } from '../../lib/objects.ts';
import { UserError } from '../../lib/user-error.ts';
import { findStack, stackFileIn } from '../catalog.ts';
import { block } from '../hcl.ts';
import type { ResolvedStackRequest } from '../resolve-request.ts';
import type { ProviderConfig, StackRevision } from '../revision.ts';
import { outputKey } from '../shared-values.ts';
import { lockFile } from '../sources/modules/lock-file.ts';
import type { Source } from '../sources/vendor.ts';
import type { Stack } from '../stack.ts';
import { readStack } from '../stack-file.ts';
import { variableFor } from '../variable-names.ts';
import type { Compilation } from './compilation.ts';
import { buildNodes, commonBlocks } from './nodes.ts';
import { ProviderConfigs } from './provider-configs.ts';
import { removedClusterFiles } from './removed-clusters.ts';
import { type BoundInput, Scope, secretTerm } from './scope.ts';

export type CompileOptions = Pick<Compilation, 'config' | 'vendor' | 'deployment' | 'previous' | 'outputsOf'> & {
  broker: string;
};

/**
 * Terraform rejects a root output that may hold a secret unless it is marked sensitive. So one sensitive output holds
 * all the shared values.
 */
const SHARED_OUTPUT_BLOCK = block(`output "${SHARED_OUTPUT}"`, {
  sensitive: 'true',
  value:
    '{ for key, value in local.muster_shared : key => { value = value, sensitive = issensitive(jsonencode(value)) } }',
});

const IN_CATALOG = /^([\w-]+)(?:@(.+))?$/;

async function loadComponent({ config, vendor }: CompileOptions, of: Source, from: string): Promise<Stack | undefined> {
  const [, name, version] = IN_CATALOG.exec(of.source) ?? [];
  if (name) return findStack(config.folder, name, version);
  const folder = await vendor.unpack(of, from);
  const file = folder && stackFileIn(folder);
  if (folder && !file) throw new UserError(`${of.source} has no stack.yaml.`, 'Put one at the top of the archive.');
  return file ? readStack(file, vendor.displayPath(file)) : undefined;
}

/** Compiles a stack to one Terraform root module, and vendors its sources. Throws one error listing all problems. */
export async function compileStack(resolved: ResolvedStackRequest, options: CompileOptions): Promise<StackRevision> {
  const { stack, request, values } = resolved;
  const { config, broker, previous, deployment } = options;
  const secrets = Object.entries(resolved.secrets).map(([name, reference]) => [`inputs.${name}`, reference]);
  const build: Compilation = {
    ...options,
    engine: stack.engine,
    loadComponent: (source, from) => loadComponent(options, source, from),
    accounts: new ProviderConfigs(config, broker, previous?.accounts),
    secrets: Object.fromEntries(secrets),
    files: {},
    locks: {},
    uses: {},
    nodes: [],
    edges: [],
    clusters: [],
    plays: [],
    stepLists: [],
    components: 0,
  };

  const scope = new Scope(build, stack, [], boundInputs(resolved), { brokers: [broker] });
  await buildNodes(scope);
  for (const [name, value] of Object.entries(outputsOf(scope)))
    scope.shared[outputKey(name)] = { value, term: scope.termOf(value, ['outputs', name]) };
  const root = rootOf(scope);
  stack.refuse(scope.problems);

  const { backend: brokersBackend, hcp } = previous ?? brokerNamed(config, broker);
  const backend = root?.root?.backend ? undefined : brokersBackend;
  if (Object.keys(build.locks).length > 0) build.files[LOCK_FILE] = lockFile(build.locks);
  const accounts = build.accounts.all({ hasBackend: Boolean(backend), hasRoot: Boolean(root) });
  const main = [...commonBlocks(scope, Object.keys(values)), SHARED_OUTPUT_BLOCK].join('\n');
  const { nodes, edges, clusters, plays, stepLists: routines, uses } = build;
  return {
    ...deployment,
    stack: request,
    values,
    secrets: build.secrets,
    files: { ...removedClusterFiles(previous, nodes), ...build.files, 'main.tf': main },
    ...root,
    ...{ accounts, nodes, edges, clusters, plays, routines, uses },
    errors: errorsOf(accounts),
    backend,
    hcp,
  };
}

function boundInputs({ stack, values }: ResolvedStackRequest): Record<string, BoundInput> {
  return mapValues(stack.inputs, ({ secret }, name): BoundInput => {
    if (secret) return { term: secretTerm(`inputs.${name}`) };
    return { term: `var.${variableFor(name)}`, known: name in values ? { value: values[name] } : 'undecided' };
  });
}

/** A stack that lists no outputs has those of its node with `root: true`, so that a branch may add and remove them. */
function outputsOf({ stack, compiledNodes }: Scope): Stack['outputs'] {
  const root = stack.nodes.find(({ spec }) => isContainer(spec) && spec.root === true);
  if (!root || Object.keys(stack.outputs).length > 0) return stack.outputs;
  return mapValues(compiledNodes.get(root.name)?.outputs ?? {}, (_, name) => `\${{ nodes.${root.name}["${name}"] }}`);
}

/** The folder that runs as the root, if there is one. */
function rootOf(scope: Scope): Pick<StackRevision, 'root' | 'workdir' | 'files'> | undefined {
  const found = [...scope.compiledNodes.values()].find(({ root }) => root)?.root;
  if (!found) return undefined;
  const { folder, files, ...root } = found;
  return { workdir: folder, files, root: { ...root, shared: mapValues(scope.shared, ({ value }) => value) } };
}

function errorsOf(accounts: ProviderConfig[]): KnownErrors {
  const byCloud = [...new Map(accounts.map(({ access, errors }) => [access.cloud, errors])).values()];
  return { passing: byCloud.flatMap(({ passing }) => passing), advice: byCloud.flatMap(({ advice }) => advice) };
}
