import { existsSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { loadConfig } from '../config/config.ts';
import { parseAddress, pinSourceAddress, type SourceAddress } from '../stacks/sources/address.ts';
import { readContract } from '../stacks/sources/modules/contract.ts';
import { readModuleFiles } from '../stacks/sources/modules/module-files.ts';
import { sampleNode } from '../stacks/sources/modules/sample-node.ts';
import type { VendorConfig } from '../stacks/sources/options.ts';
import type { Source, VendoredModule } from '../stacks/sources/vendor.ts';
import { type AuthFlags, authOf, withVendor } from './with-vendor.ts';

interface Options extends AuthFlags {
  version?: string;
  json?: boolean;
}

type Inspected = Pick<VendoredModule, 'contract' | 'version'>;

const ANY_RELEASE = '>= 0';

/** Prints a module as a node for a stack. The configuration is optional. */
export async function inspect(configFile: string, source: string, options: Options): Promise<void> {
  const config = existsSync(configFile) ? loadConfig(configFile, process.env) : undefined;
  const address = parseAddress(source, process.cwd());
  const isRegistry = address.kind === 'registry';
  const wanted = options.version ?? (isRegistry ? ANY_RELEASE : undefined);
  const auth = authOf(options);

  const place = pinSourceAddress(address, wanted);
  const { contract, version } =
    place.kind === 'folder'
      ? await readFolder(place.path, config)
      : await fetchModule({ source, version: wanted, auth }, address, config);

  const node = sampleNode(
    { name: nodeName(address), source, version: options.version ?? (isRegistry ? version : undefined), auth },
    contract,
  );
  const variables = Object.entries(contract.variables).map(([name, variable]) => [
    name,
    variable.sensitive ? { ...variable, default: undefined } : variable,
  ]);
  const { outputs, providers, ownProviders, providerAliases, callsRemote } = contract;
  const needs = { providers, ownProviders, providerAliases, callsRemote };
  const facts = { source, version, variables: Object.fromEntries(variables), outputs, ...needs, node };
  console.log(options.json ? JSON.stringify(facts, null, 2) : node);
}

/** A folder is read where it is, which may be anywhere. With no engine chosen, .tofu files count too. */
async function readFolder(folder: string, config?: VendorConfig): Promise<Inspected> {
  const engine = config?.terraform.engine ?? 'opentofu';
  return { contract: await readContract(folder, (each) => readModuleFiles(each, relative('.', each) || '.', engine)) };
}

async function fetchModule(
  module: Source & { version?: string },
  address: SourceAddress,
  given?: VendorConfig,
): Promise<Inspected> {
  const folder = address.kind === 'archive' ? dirname(address.path) : process.cwd();
  const found = await withVendor(given, folder, (vendor) => vendor.module(module, process.cwd()));
  if (!found) throw new Error('A vendor that is online gave no module.');
  return found;
}

function nodeName(address: SourceAddress): string {
  const word = basename(address.subfolder.replace('*', '')) || basename(placeOf(address));
  const name = word.toLowerCase().replace(/\.(git|zip|tgz|tar\.gz)$|^terraform-[a-z]+-/g, '');
  return name.replace(/[^a-z\d]+/g, '-').replace(/^[^a-z]+|-$/g, '') || 'module';
}

function placeOf(address: SourceAddress): string {
  if (address.kind === 'registry') return dirname(address.name);
  if (address.kind === 'git') return address.remote.url.replace(/.*:/, '');
  return address.kind === 'download' ? address.url.pathname : address.path;
}
