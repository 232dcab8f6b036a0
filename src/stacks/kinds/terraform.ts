import { z } from 'zod';
import { sshOverrides } from '../../config/sections/brokers.ts';
import { sourceAuth } from '../../config/sections/source-auth.ts';
import { names, text } from '../../config/values.ts';
import { mapValues } from '../../lib/objects.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { sourceWithInputs } from '../compile/source-folder.ts';
import type { Wires } from '../compile/wiring.ts';
import { block, literal } from '../hcl.ts';
import { providersArgument } from '../providers-file.ts';
import { referencesIn } from '../references.ts';
import type { ModuleContract } from '../sources/modules/contract.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import { type CompiledNode, commonKeys, defineKind, type NodePorts } from './kind.ts';

/** The keys of any node that calls a module. */
export const callKeys = {
  ...commonKeys,
  /** Where each of the module's `configuration_aliases` points. */
  providers: z.record(text, z.strictObject({ broker: names.optional(), region: text.optional() })).default({}),
  /** SSH settings for the node's machines that override the broker's. */
  ssh: sshOverrides.optional(),
};
type Call = z.infer<z.ZodObject<typeof callKeys>>;

export const kind = defineKind({
  name: 'terraform',
  schema: z.strictObject({ ...callKeys, terraform: text, version: text.optional(), auth: sourceAuth.optional() }),
  async build(node, context: CompilerNodeContext) {
    const source = sourceWithInputs(context, 'terraform', node.terraform);
    const fetched = await context.vendor.module({ ...node, source }, context.folder);
    return callModule(context, node, fetched, context.wires(fetched && portsOf(fetched.contract)));
  },
});

/**
 * Returns a module's inputs. None is required of a module that runs as the root: its values may come from the broker's
 * environment, so Terraform reports any that are missing.
 */
const portsOf = ({ variables, ownProviders }: ModuleContract): NodePorts =>
  mapValues(variables, ({ type, required }) => ({ type, required: required && !ownProviders }));

/** `fetched` is absent for a remote module under `muster validate`. */
export function callModule(
  context: CompilerNodeContext,
  node: Call,
  fetched: VendoredModule | undefined,
  wires: Wires,
): CompiledNode {
  const address = `module.${context.name}`;
  const terms = context.terms(wires);
  const compiled = {
    address,
    output: (name: string) => `${address}.${name}`,
    aliases: Object.keys(node.providers),
    ssh: node.ssh,
  };
  if (!fetched) return compiled;

  const { path, contract } = fetched;
  const outputs = mapValues(contract.outputs, () => ({}));
  const providers = providersFor(context, node, contract);
  if (contract.ownProviders) {
    if (context.scope.within.length > 0)
      context.refuse([], 'has provider blocks of its own, so it cannot be part of a component. Remove those blocks.');
    if (node.region) context.refuse(['region'], 'has no effect, since the module configures its own providers.');
    refuseOverruledSecrets(context, contract, wires);
    return { ...compiled, outputs, hcl: '', root: { folder: path, inputs: mapValues(wires, ({ value }) => value) } };
  }

  const hcl = block(`module "${context.name}"`, {
    source: context.scope.source(path),
    ...presetTerms(context, contract, wires),
    ...terms,
    providers: providersArgument(providers),
    depends_on: context.dependsOn,
  });
  return { ...compiled, outputs, hcl };
}

/** Returns the values from a module's own .tfvars files as arguments. Terraform reads those files only in a root. */
function presetTerms(context: CompilerNodeContext, { variables }: ModuleContract, wires: Wires) {
  const terms: Record<string, string> = {};
  for (const [name, { preset, default: value }] of Object.entries(variables)) {
    if (!preset || Object.hasOwn(wires, name)) continue;
    if (!preset.isExact)
      context.refuse(['inputs'], `needs ${name}, which in ${preset.file} is an expression or too long a number.`);
    terms[name] = literal(value);
  }
  return terms;
}

/**
 * Refuses a secret input that a .tfvars file also sets. A root module gets its secrets from environment variables, and
 * any .tfvars file overrides those.
 */
function refuseOverruledSecrets(context: CompilerNodeContext, { variables }: ModuleContract, wires: Wires): void {
  for (const [name, { value, path }] of Object.entries(wires)) {
    const file = variables[name]?.preset?.file;
    const isSecret = [...referencesIn(value)].some(
      ({ reference: { scope, name } }) =>
        scope === 'secrets' || (scope === 'inputs' && context.scope.stack.inputs[name]?.secret),
    );
    if (file && isSecret) context.refuse(path.slice(2), `is a secret, which ${file} would overrule. Remove it there.`);
  }
}

function providersFor(context: CompilerNodeContext, node: Call, contract: ModuleContract): Record<string, string> {
  const { accounts } = context.scope.build;
  // The providers that a remote child module needs are known only after `init`.
  const possible = context.placement().brokers.flatMap((broker) => Object.keys(accounts.cloudOf(broker).providers));
  const terms = context.providers([...contract.providers, ...(contract.callsRemote ? possible : [])]);

  for (const alias of new Set([...contract.providerAliases, ...Object.keys(node.providers)])) {
    const [provider = ''] = alias.split('.');
    const target = node.providers[alias];
    if (!contract.providerAliases.includes(alias)) context.refuse(['providers', alias], 'is no alias of the module.');
    if (!target)
      context.refuse(['providers'], `must say where the module's ${alias} points: { broker: …, region: … }.`);
    terms[alias] = context.providers([provider], context.placement(target, ['providers', alias]))[provider] ?? provider;
  }
  return terms;
}
