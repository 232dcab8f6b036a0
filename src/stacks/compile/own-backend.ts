import { isAbsolute, relative } from 'node:path';
import { brokerNamed } from '../../clouds/brokers.ts';
import { shortDigest } from '../../lib/digest.ts';
import { isContainer } from '../../lib/json.ts';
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
  ...['conn_str', 'endpoint', 'endpoints', 'storage_custom_endpoint', 'datacenter', 'host', 'config_context'],
];
/** Without one of these, it is the broker's environment that names the server. */
const SERVER_ARGUMENTS = ['bucket', 'storage_account_name', 'address', 'path', 'workspace_dir', 'conn_str', 'host'];

/** Returns the part of an argument that names the state. Credentials are left out, since they may be rotated. */
function locationIn(name: string, value: unknown): unknown {
  if (name === 'endpoints') return isContainer(value) ? locationIn('endpoint', value.s3) : value;
  if (typeof value !== 'string') return value;
  const text = value.replace(/(?<=:\/\/)[^/?]*@/, '');
  if (name !== 'conn_str') return text;
  // A connection string is a URL with a query, or a list of `key=value`.
  const pair = /[?&\s]*(\w+)\s*=\s*('(?:\\.|[^'\\])*'|\$\{\{.*?\}\}|\S*)/g;
  return (text.includes('://') ? text.replace(/[?&]/g, ' ') : text).replace(pair, (_, key, setting) =>
    ['host', 'hostaddr', 'port', 'dbname', 'service'].includes(key) ? ` ${key}=${setting}` : '',
  );
}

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

  // Beside a secret, which stays a reference, an input may still name the state.
  const withInputs = (value: unknown): unknown =>
    scope.knownBeforePlan(value)?.value ??
    (typeof value === 'string'
      ? value.replace(/\$\{\{.*?\}\}/g, (reference) => String(scope.knownBeforePlan(reference)?.value ?? reference))
      : value);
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
    Object.assign(merged, mapValues(entry, withInputs));
  }

  const local = workspace ? 'workspace_dir' : 'path';
  if (type === 'local' && !isAbsolute(String(merged[local] ?? '')))
    refuse(
      "a local state would be deleted with the run's folder",
      `Give the backend an absolute ${local} that every worker can reach, or use muster state import.`,
    );

  const given = LOCATION_ARGUMENTS.filter((name) => merged[name] !== undefined);
  const named = given.map((name) => [name, locationIn(name, merged[name])]);
  const inBlock = named.filter(([name]) => merged[String(name)] === settings[String(name)]);
  const server = SERVER_ARGUMENTS.some((name) => merged[name] !== undefined) ? '' : context.broker;
  // OpenTofu allows variables in a backend block, and only it knows their values.
  const unknown = /(?<!\$)\$\{(?!\{)/.test(JSON.stringify(inBlock)) ? scope.build.deployment.id : '';
  return { type, config, location: shortDigest(JSON.stringify([type, named, workspace, server, unknown])) };
}
