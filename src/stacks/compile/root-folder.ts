import { basename } from 'node:path';
import { brokerNamed } from '../../clouds/brokers.ts';
import { mapValues } from '../../lib/objects.ts';
import type { CompiledNode } from '../kinds/kind.ts';
import { rootProvidersFile } from '../providers-file.ts';
import type { StackRevision } from '../revision.ts';
import { LAST } from '../root-module.ts';
import type { ModuleContract } from '../sources/modules/contract.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import type { CompilerNodeContext } from './node-context.ts';
import { ownBackendOf } from './own-backend.ts';
import type { RootKeys } from './root-keys.ts';
import type { ValuesFile } from './values-files.ts';
import type { Wires } from './wiring.ts';

const PROVIDERS_FILE = `${LAST}_providers_override.tf`;

/** Compiles a folder that runs as Terraform's root. The node's providers must have been looked up. */
export async function compileRoot(
  context: CompilerNodeContext,
  node: RootKeys,
  module: VendoredModule,
  { wires, varFiles }: { wires: Wires; varFiles: ValuesFile[] },
): Promise<CompiledNode['root']> {
  const { contract } = module;
  if (context.node.region && contract.ownProviders)
    context.refuse(['region'], 'has no effect, since the module configures its own providers.');

  const files: Record<string, string> = {};
  // As automatic files, these reach every command, a remote run and an export, with the precedence of -var-file.
  for (const [index, { path, text }] of varFiles.entries()) {
    const name = basename(path).replace(/(\.auto)?(\.tfvars)?(\.json)?$/, '.auto.tfvars$3');
    files[`${LAST}-${String(index + 1).padStart(3, '0')}-${name}`] = text;
  }
  const { deployment, previous } = context.scope.build;
  // Terraform needs a provider's settings to delete its last resource too.
  const accounts = [...context.accounts, ...(previous?.accounts ?? [])];
  const providers = !contract.ownProviders && rootProvidersFile(accounts, contract.declared, deployment);
  if (providers) files[PROVIDERS_FILE] = providers;

  const workspace = workspaceOf(context, node);
  return {
    folder: module.path,
    files,
    inputs: mapValues(wires, ({ value }) => value),
    workspace,
    backend: node.backend && (await ownBackendOf(context, node, module, workspace)),
    env: defaultRegionOf(context, contract),
    declared: contract.ownProviders ? undefined : contract.declared,
  };
}

/** Gives an earlier revision's root the settings of the providers added since. It must have their `accounts` already. */
export function withRetiredProviders(earlier: StackRevision, current: StackRevision): StackRevision {
  const { root, accounts, files, name, id } = earlier;
  if (!root) return earlier;
  const providers = root.declared && rootProvidersFile(accounts, root.declared, { name, id });
  const retiresAws = accounts.some(({ retired, providers }) => retired && 'aws' in providers);
  return {
    ...earlier,
    files: providers ? { ...files, [PROVIDERS_FILE]: providers } : files,
    root: { ...root, env: root.env ?? (retiresAws ? current.root?.env : undefined) },
  };
}

function workspaceOf(context: CompilerNodeContext, node: RootKeys): string | undefined {
  const name = node.workspace && context.textKnownBeforePlan(['workspace'], node.workspace);
  if (!name || name === 'default') return undefined;
  if (!/^\w[\w.-]{0,89}$/.test(name))
    context.refuse(['workspace'], `is "${name}", and may hold only letters, digits and . _ -`);
  if (brokerNamed(context.config, context.broker).hcp)
    context.refuse(['workspace'], 'cannot be set in HCP Terraform, which names the workspace. Use another broker.');
  return name;
}

/** Gives the broker's region to an AWS provider or an S3 backend that names none. A profile may have its own. */
function defaultRegionOf({ accounts, config, scope }: CompilerNodeContext, { namesProfile }: ModuleContract) {
  const { previous } = scope.build;
  // Its provider found a region some other way, and must stay there.
  if (previous?.root && !previous.root.env && previous.accounts.some(({ providers }) => 'aws' in providers))
    return undefined;
  const account = [...accounts].find(({ access, providers }) => access.cloud === 'aws' || 'aws' in providers);
  if (!account?.settings.region || namesProfile) return undefined;
  const { credentials, env } = brokerNamed(config, account.broker);
  if (credentials.profile || credentials.configFile || env.AWS_CONFIG_FILE) return undefined;
  return { AWS_DEFAULT_REGION: String(account.settings.region) };
}
