import { isAbsolute, relative } from 'node:path';
import { brokerNamed } from '../../clouds/brokers.ts';
import { shortDigest } from '../../lib/digest.ts';
import { mapValues } from '../../lib/objects.ts';
import type { OwnBackend } from '../revision.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import type { CompilerNodeContext } from './node-context.ts';
import type { RootKeys } from './root-keys.ts';
import { filesNamedBy } from './values-files.ts';

/** The arguments, of any backend, that say which state is meant. */
const LOCATION_ARGUMENTS = [
  ...['bucket', 'storage_account_name', 'container_name', 'address', 'namespace', 'schema_name'],
  ...['key', 'prefix', 'path', 'secret_suffix', 'workspace_key_prefix', 'workspace_dir'],
];
/** Without one of these, it is the broker's environment that names the server. */
const SERVER_ARGUMENTS = ['bucket', 'storage_account_name', 'address', 'path', 'workspace_dir'];

/** Checks a node that has `backend: own`, and returns what `terraform init` needs to reach the folder's backend. */
export async function ownBackendOf(
  context: CompilerNodeContext,
  { backendConfig = [] }: RootKeys,
  module: VendoredModule,
  workspace?: string,
): Promise<OwnBackend> {
  const { scope } = context;
  const refuse = (reason: string, nextStep = 'Remove this key, and use muster state import.') =>
    context.refuse(['backend'], `cannot be own, since ${reason}. ${nextStep}`);
  const { type, settings } = module.contract.backend ?? refuse('the folder declares no backend');
  if (type === 'cloud' || type === 'remote') refuse("Muster cannot use an HCP Terraform workspace that it didn't make");
  if (brokerNamed(context.config, context.broker).hcp)
    refuse(`${context.broker} runs in HCP Terraform, which keeps the state`, 'Deploy it on a broker without hcp.');

  const config: OwnBackend['config'] = [];
  const merged = { ...settings };
  for (const [index, entry] of backendConfig.entries()) {
    const at = ['backendConfig', index];
    if (typeof entry === 'string') {
      for (const file of await filesNamedBy(context, module, at, entry)) {
        config.push(`./${relative(module.path, file.path)}`);
        Object.assign(merged, file.values);
      }
      continue;
    }
    // This reports a wrong reference, and has the worker read the secrets.
    scope.termOf(entry, ['nodes', context.name, ...at]);
    config.push(entry);
    Object.assign(
      merged,
      mapValues(entry, (value) => scope.knownBeforePlan(value)?.value ?? value),
    );
  }

  const local = workspace ? 'workspace_dir' : 'path';
  if (type === 'local' && !isAbsolute(String(merged[local] ?? '')))
    refuse(
      "a local state would be deleted with the run's folder",
      `Give the backend an absolute ${local} that every worker can reach, or use muster state import.`,
    );

  const named = LOCATION_ARGUMENTS.filter((name) => merged[name] !== undefined).map((name) => [name, merged[name]]);
  const server = SERVER_ARGUMENTS.some((name) => merged[name] !== undefined) ? '' : context.broker;
  // OpenTofu allows variables in a backend, and only it knows their values.
  const unknown = /(?<!\$)\$\{(?!\{)/.test(JSON.stringify(named)) ? scope.build.deployment.id : '';
  return { type, config, location: shortDigest(JSON.stringify([type, named, workspace, server, unknown])) };
}
