import { brokerNamed } from '../../clouds/brokers.ts';
import { cannotBeUsed, isLocated } from '../../config/problems.ts';
import { mapValues } from '../../lib/objects.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { block, mapTerm } from '../hcl.ts';
import type { CompiledNode } from '../kinds/kind.ts';
import { hasProvider } from '../parts.ts';
import { FACTS_VARIABLE, SECRETS_VARIABLE, variableFor } from '../variable-names.ts';
import { CompileError, UndecidedInputError } from './compilation.ts';
import { CompilerNodeContext } from './node-context.ts';
import type { Scope } from './scope.ts';

/**
 * Vendors a stack's folder and compiles each node in turn. If a node fails, its problems are added to the scope and the
 * rest continue.
 */
export async function buildNodes(scope: Scope): Promise<void> {
  const { build, stack } = scope;
  await build.vendor.excludeSecretFiles(stack.nodes.map(({ spec }) => spec));
  await build.vendor.copyIntoTree(stack.folder, { terraformIgnore: true });
  const pathOf = (name: string) => [...scope.within, name].join('.');
  for (const { from, to, via } of stack.edges) build.edges.push({ from: pathOf(from), to: pathOf(to), via });
  for (const node of stack.nodes) {
    const context = new CompilerNodeContext(scope, node);
    try {
      const compiled = await node.kind.build(node.spec, context);
      recordNode(context, compiled);
      scope.compiledNodes.set(node.name, compiled);
    } catch (error) {
      if (error instanceof CompileError) scope.problems.push({ path: error.path, message: error.message });
      else if (error instanceof UserError && !(error instanceof Refusal))
        scope.problems.push({ path: ['nodes', node.name, node.kind.name], message: unusable(error) });
      else if (!(error instanceof UndecidedInputError)) throw error;
    }
  }
}

/** Formats a node's error. A problem that already starts with `file:line:` goes on a separate line. */
const unusable = (error: UserError): string =>
  isLocated(error) ? `cannot be used:\n${error.problem}` : cannotBeUsed(error);

function recordNode(context: CompilerNodeContext, compiled: CompiledNode): void {
  const { address, aliases, play, stepList, root, ssh, unusedState } = compiled;
  const { build } = context.scope;
  const { broker, path } = context;
  const cloud = build.accounts.cloudOf(broker);
  const accounts = [...context.accounts].filter(hasProvider).map(({ key }) => key);

  // Refuse to move a node to another broker or region. Terraform would look for its resources in the new place, find
  // none, and leave the old ones running.
  const before = build.previous?.nodes.find((node) => node.path === path);
  const left = accounts.length > 0 && before?.accounts.find((key) => !accounts.includes(key));
  if (left) context.refuse([], `is in ${left}, and cannot move. Rename it, so that it is deleted there and made anew.`);

  const own = brokerNamed(build.config, broker).ssh;
  build.nodes.push({
    path,
    kind: context.node.kind.name,
    address: root ? '' : address && context.fullAddress(address),
    broker,
    accounts,
    aliases,
    unusedState,
    cloud: cloud.name,
    ssh: { ...own, user: own.user ?? cloud.user, ...ssh },
  });
  if (play) build.plays.push(play);
  if (stepList?.steps.length) build.stepLists.push(stepList);
}

/** Returns the Terraform blocks that both a stack and a component need. */
export function commonBlocks(scope: Scope, inputs: string[]): string[] {
  const secrets = { type: 'map(string)', default: '{}', sensitive: 'true' };
  const own = mapTerm(mapValues(scope.shared, ({ term }) => term));
  const merged = [own, ...scope.components.map((address) => `${address}.muster_shared`)];
  return [
    ...inputs.map((name) => block(`variable "${variableFor(name)}"`, { type: 'any' })),
    block(`variable "${FACTS_VARIABLE}"`, { type: 'any' }),
    block(`variable "${SECRETS_VARIABLE}"`, secrets),
    ...[...scope.compiledNodes.values()].flatMap(({ hcl }) => hcl ?? []),
    block('locals', { muster_shared: `merge(${merged.join(', ')})` }),
  ];
}
