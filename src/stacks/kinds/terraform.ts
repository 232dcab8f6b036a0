import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { sshOverrides } from '../../config/sections/brokers.ts';
import { sourceAuth } from '../../config/sections/source-auth.ts';
import { names, text } from '../../config/values.ts';
import { stateFileIn } from '../../engines/terraform/state-file.ts';
import { mapValues } from '../../lib/objects.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { runsAsRoot } from '../compile/root-choice.ts';
import { compileRoot } from '../compile/root-folder.ts';
import { type RootKeys, rootKeys } from '../compile/root-keys.ts';
import { sourceWithInputs } from '../compile/source-folder.ts';
import { filesNamedBy, type ValuesFile } from '../compile/values-files.ts';
import { reportMissing, type Wires } from '../compile/wiring.ts';
import { block, literal } from '../hcl.ts';
import { providersArgument } from '../providers-file.ts';
import type { ModuleContract } from '../sources/modules/contract.ts';
import { withValues } from '../sources/modules/presets.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import { type CompiledNode, commonKeys, defineKind } from './kind.ts';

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
  schema: z.strictObject({
    ...callKeys,
    terraform: text,
    version: text.optional(),
    auth: sourceAuth.optional(),
    ...rootKeys.shape,
  }),
  async build(node, context: CompilerNodeContext) {
    if (node.backendConfig && !node.backend) context.refuse(['backendConfig'], 'has no effect without backend: own.');
    const source = sourceWithInputs(context, 'terraform', node.terraform);
    const fetched = await context.vendor.module({ ...node, source }, context.folder);
    return callModule(context, node, fetched);
  },
});

/** `fetched` is absent for a remote module under `muster validate`. `checked` are the inputs of a module type. */
export async function callModule(
  context: CompilerNodeContext,
  node: Call & RootKeys,
  fetched: VendoredModule | undefined,
  checked?: Wires,
): Promise<CompiledNode> {
  const address = `module.${context.name}`;
  const called = {
    address,
    output: (name: string) => `${address}.${name}`,
    aliases: Object.keys(node.providers),
    ssh: node.ssh,
  };
  if (!fetched) {
    context.terms(checked ?? context.wires());
    return called;
  }

  const varFiles: ValuesFile[] = [];
  for (const [index, written] of (node.varFiles ?? []).entries())
    varFiles.push(...(await filesNamedBy(context, fetched, ['varFiles', index], written)));
  const contract = varFiles.reduce((sum, { name, values }) => withValues(sum, name, values), fetched.contract);
  const module = { ...fetched, contract };
  const wires = checked ?? context.wires(mapValues(contract.variables, ({ type }) => ({ type })));
  const isRoot = runsAsRoot(context, node, module, wires);
  // A root's values may also come from the broker's environment.
  if (!checked && !isRoot) reportMissing(context.scope, context.node, contract.variables, Object.keys(wires));
  const terms = context.terms(wires);
  const providers = providersFor(context, node, contract);
  const root = isRoot ? await compileRoot(context, node, module, { wires, varFiles }) : undefined;
  const compiled = {
    ...called,
    outputs: mapValues(contract.outputs, () => ({})),
    unusedState: node.backend ? undefined : stateOf(module, root?.workspace),
  };
  if (root) return { ...compiled, root };

  addLocks(context, module);
  const hcl = block(`module "${context.name}"`, {
    source: context.scope.source(module.path),
    ...presetTerms(context, contract, wires),
    ...terms,
    // An empty provider block inherits nothing, and takes only what it is passed.
    providers: providersArgument(providers, { always: contract.hasProviderBlocks }),
    depends_on: context.dependsOn,
  });
  return { ...compiled, hcl };
}

/** Says where plain Terraform would look for the folder's state, if there may be one there. */
function stateOf({ contract, origin }: VendoredModule, workspace?: string): string | undefined {
  const { type } = contract.backend ?? {};
  if (type) return type === 'cloud' ? 'a cloud block' : `the backend "${type}"`;
  const file = stateFileIn(workspace, 'terraform.tfstate.d');
  return existsSync(join(origin, file)) ? `the file ${file}` : undefined;
}

/** Terraform reads only the root's lock file, so a module's entries are added to the generated root's. */
function addLocks(context: CompilerNodeContext, { locks = {} }: VendoredModule): void {
  const { build } = context.scope;
  for (const [address, { version, hashes }] of Object.entries(locks)) {
    const other = build.locks[address] ?? { node: context.path, version, hashes: [] };
    if (other.version !== version)
      context.refuse(
        [context.node.kind.name],
        `locks ${address} at ${version}, and ${other.node} at ${other.version}. A stack has one version of a provider, so make their lock files agree.`,
      );
    build.locks[address] = { ...other, hashes: [...new Set([...other.hashes, ...hashes])] };
  }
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
