import { isContainer } from '../../lib/json.ts';
import { hasRawExpression, type Reference, referencesIn } from '../references.ts';
import type { ModuleContract } from '../sources/modules/contract.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import type { StackNode } from '../stack.ts';
import type { CompilerNodeContext } from './node-context.ts';
import type { RootKeys } from './root-keys.ts';
import type { Wires } from './wiring.ts';

/**
 * Decides whether a node's folder runs as Terraform's root, or as a module of a generated root. Refuses a folder that
 * has to be the root and cannot be.
 */
export function runsAsRoot(
  context: CompilerNodeContext,
  node: RootKeys,
  module: VendoredModule,
  wires: Wires,
): boolean {
  const need = needForRoot(node, module.contract);
  const obstacle = obstacleToRoot(context, module.contract, wires);
  const secrets = secretInputs(context, module.contract, wires);
  // A root gets its secrets from environment variables, and any .tfvars file overrides those.
  const overruled = secrets.find(({ preset }) => preset);
  if (need && node.root === false) context.refuse(['root'], `cannot be false, since the node ${need}.`);
  if (need && obstacle) context.refuse([], `${need}, so it ${obstacle}`);
  if (need && overruled)
    context.refuse(
      overruled.path.slice(2),
      `is a secret, which ${overruled.preset?.file} would overrule. Remove it there.`,
    );
  if (need) return true;
  if (node.root === false || obstacle || overruled) return false;

  // A deployment keeps its addresses and its `path.module`.
  const { previous } = context.scope.build;
  if (previous) return Boolean(previous.root);
  // Only a calling module can mark a value as sensitive, so that Terraform also hides what is derived from it.
  if (secrets.some(({ sensitive }) => !sensitive)) return false;
  return context.node.kind.name === 'terraform' && module.looksLikeRoot;
}

function needForRoot(node: RootKeys, { ownProviders, imports }: ModuleContract): string | undefined {
  if (ownProviders) return 'has provider blocks of its own';
  // Terraform ignores them in a module, and would create a second copy of each resource.
  if (imports) return 'has import blocks';
  if (node.backend) return 'has backend: own';
  if (node.workspace) return 'has a workspace';
  if (node.root) return 'has root: true';
  return node.varFiles && node.root !== false ? 'has varFiles and not root: false' : undefined;
}

/** Whether a node adds blocks to the generated root. */
const addsTerraform = ({ kind, data }: StackNode): boolean =>
  !['ansible', 'steps'].includes(kind.name) && !isContainer(data.existing);

function obstacleToRoot(
  { scope, node }: CompilerNodeContext,
  contract: ModuleContract,
  wires: Wires,
): string | undefined {
  const { nodes, outputs } = scope.stack;
  if (scope.within.length > 0) return 'cannot be part of a component. Deploy it as a stack of its own.';
  const other = nodes.find((each) => each !== node && addsTerraform(each));
  if (other) return `cannot share a stack with ${other.name}. Give it a stack of its own.`;
  const values = nodes.map(({ inputs, blocks, data }) => [inputs, blocks, data.steps]);
  if (hasRawExpression([outputs, Object.values(wires), values]))
    return 'runs as the root, where { hcl: … } has no place.';
  if (!contract.ownProviders && contract.providerAliases.length > 0)
    return `runs as the root, where nothing configures ${contract.providerAliases.join(', ')}.`;
  return undefined;
}

/** Returns the inputs that hold a secret, each with the module's variable. */
function secretInputs({ scope }: CompilerNodeContext, { variables }: ModuleContract, wires: Wires) {
  const isSecret = ({ reference }: { reference: Reference }) =>
    reference.scope === 'secrets' || (reference.scope === 'inputs' && scope.stack.inputs[reference.name]?.secret);
  return Object.entries(wires)
    .filter(([, { value }]) => [...referencesIn(value)].some(isSecret))
    .map(([name, { path }]) => ({ ...variables[name], path }));
}
