import { z } from 'zod';
import { sourceAuth } from '../../config/sections/source-auth.ts';
import { text } from '../../config/values.ts';
import { fromKeys, mapValues } from '../../lib/objects.ts';
import { declaredWires } from '../compile/declared-inputs.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { buildNodes, commonBlocks } from '../compile/nodes.ts';
import { Scope } from '../compile/scope.ts';
import { block } from '../hcl.ts';
import { hasProvider } from '../parts.ts';
import { providersArgument, providerTerm, requiredProviders } from '../providers-file.ts';
import { wholeReference } from '../references.ts';
import { FACTS_VARIABLE, SECRETS_VARIABLE, variableFor } from '../variable-names.ts';
import { commonKeys, defineKind, type NodePorts } from './kind.ts';

const DEEPEST = 8;
/** Without a limit, a few stacks that each use the next many times would expand to millions of components. */
const MOST_COMPONENTS = 200;

const schema = z.strictObject({ ...commonKeys, stack: text, auth: sourceAuth.optional() });

export const kind = defineKind({
  name: 'stack',
  schema,
  async build(node, context: CompilerNodeContext) {
    const { scope } = context;
    if (scope.within.length >= DEEPEST) context.refuse(['stack'], `nests components more than ${DEEPEST} deep.`);
    if (++scope.build.components > MOST_COMPONENTS)
      context.refuse(['stack'], `makes more than ${MOST_COMPONENTS} components.`);
    const address = `module.${context.name}`;
    const output = (name: string) => `${address}.${name}`;
    const stack = await scope.build.loadComponent({ source: node.stack, auth: node.auth }, context.folder);
    if (!stack) return { address, output };
    if (scope.files.includes(stack.file)) context.refuse(['stack'], 'makes a stack a component of itself.');

    if (stack.engine && stack.engine !== scope.build.engine)
      context.refuse(
        ['stack'],
        `needs the engine ${stack.engine}, so the outermost stack must have: engine: ${stack.engine}`,
      );

    const wires = declaredWires(context, stack.inputs);
    const inputs = mapValues(wires, ({ value }, name) => ({
      term: `var.${variableFor(name)}`,
      known: stack.inputs[name]?.secret ? undefined : scope.known(value),
    }));
    const placement =
      node.broker || !stack.broker ? context.placement() : context.placement({ ...node, broker: [stack.broker] });
    const inner = new Scope(scope.build, stack, [...scope.within, context.name], inputs, placement, scope);
    if (context.dependsOn) inner.awaited.push(`var.${FACTS_VARIABLE}`);
    await buildNodes(inner);
    const folder = `components/${context.path}`;
    scope.build.files[`${folder}/main.tf`] = moduleOf(inner);
    stack.refuse(inner.problems);

    const accounts = [...inner.accounts];
    for (const account of accounts) scope.accounts.add(account);
    const providers = accounts.flatMap((account) =>
      Object.keys(account.providers).map((name) => providerTerm(account, name)),
    );
    const given = Object.entries(context.terms(wires)).map(([name, term]) => [
      variableFor(name),
      stack.inputs[name]?.secret ? `sensitive(${term})` : term,
    ]);
    const hcl = block(`module "${context.name}"`, {
      source: scope.source(folder),
      ...Object.fromEntries(given),
      [FACTS_VARIABLE]: context.afterDependencies(`var.${FACTS_VARIABLE}`),
      [SECRETS_VARIABLE]: `var.${SECRETS_VARIABLE}`,
      providers: providersArgument(fromKeys(providers, (term) => term)),
    });
    scope.components.push(address);
    return { address, output, outputs: outputsOf(inner), hcl };
  },
});

function moduleOf(scope: Scope): string {
  const { inputs, outputs } = scope.stack;
  return [
    requiredProviders([...scope.accounts].filter(hasProvider), { withAliases: true }),
    ...commonBlocks(scope, Object.keys(inputs)),
    block('output "muster_shared"', { value: 'local.muster_shared' }),
    ...Object.entries(outputs).map(([name, value]) =>
      block(`output "${name}"`, { value: scope.termOf(value, ['outputs', name]) }),
    ),
  ].join('\n');
}

function outputsOf(scope: Scope): NodePorts {
  return mapValues(scope.stack.outputs, (value) => {
    const reference = wholeReference(value);
    return { type: reference && scope.typeOf(reference) };
  });
}
