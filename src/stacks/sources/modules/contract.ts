import { resolve } from 'node:path';
import type { ValueType } from '../../../config/sections/input-spec.ts';
import { blocksByLabel, bodiesOf, type HclBody } from './module-files.ts';

export interface ModuleVariable {
  type?: ValueType;
  required: boolean;
  default?: unknown;
  /** The module's own .tfvars file that sets the default, and whether the value could be parsed exactly. */
  preset?: { file: string; isExact: boolean };
  sensitive: boolean;
  description?: string;
}

/** A module's variables, outputs and required providers. */
export interface ModuleContract {
  variables: Record<string, ModuleVariable>;
  outputs: Record<string, { sensitive: boolean; description?: string }>;
  /** Type names, such as `aws`, that it or its local children need, whether declared or implied. */
  providers: string[];
  /** It or a local child has a provider block that configures something. */
  ownProviders: boolean;
  /** It has a provider block, even an empty one. */
  hasProviderBlocks: boolean;
  /** A provider block or its backend names an AWS profile. */
  namesProfile: boolean;
  /** The local names in its own `required_providers`. */
  declared: string[];
  /** Its backend, or `cloud` for a cloud block. */
  backend?: { type: string; settings: HclBody };
  /** It has import blocks. */
  imports: boolean;
  /** It or a local child has a path that starts at the root: `path.root`, `path.cwd`, or `file("relative")`. */
  usesRootPaths: boolean;
  /** Its `configuration_aliases`, such as `aws.west`. */
  providerAliases: string[];
  /** It or a local child calls a module that `terraform init` must fetch. */
  callsRemote: boolean;
}

const TYPES = new Map<string, ValueType>([
  ['string', 'string'],
  ['number', 'number'],
  ['bool', 'boolean'],
  ['list', 'list'],
  ['set', 'list'],
  ['tuple', 'list'],
  ['map', 'map'],
  ['object', 'map'],
]);

/** Matches in the JSON text of parsed files. */
const ROOT_PATH = /\bpath\.(root|cwd)\b|\b(file[a-z\d]*|templatefile)\(\\"[\w.]/;

/** Reads a module's contract. `open` is called once for the module's folder, and once for each local child module. */
export async function readContract(
  folder: string,
  open: (folder: string) => Promise<HclBody[]>,
): Promise<ModuleContract> {
  const own = await open(folder);
  const modules = new Map([[folder, own]]);
  let callsRemote = false;
  for (const [parent, files] of modules) {
    for (const [, { source }] of merged(files, 'module')) {
      const child = typeof source === 'string' && /^\.\.?\/(?!.*\$\{)/.test(source) && resolve(parent, source);
      if (!child) callsRemote = true;
      else if (!modules.has(child)) modules.set(child, await open(child));
    }
  }
  const family = [...modules.values()];
  const providerBlocks = family.flat().flatMap((body) => blocksByLabel(body.provider).map(([, block]) => block));
  const backend = backendOf(own);
  return {
    variables: Object.fromEntries(merged(own, 'variable').map(([name, block]) => [name, variableOf(block)])),
    outputs: Object.fromEntries(merged(own, 'output').map(([name, block]) => [name, notesOf(block)])),
    providers: [...new Set(family.flatMap(providersOf))].filter((name) => name !== 'terraform').sort(),
    ownProviders: providerBlocks.some(configures),
    hasProviderBlocks: own.some(({ provider }) => provider),
    namesProfile: [...providerBlocks, backend?.settings].some((block) => block?.profile ?? block?.shared_config_files),
    declared: [...requirementsOf(own).keys()],
    backend,
    imports: own.some((body) => body.import),
    usesRootPaths: ROOT_PATH.test(JSON.stringify(family)),
    providerAliases: [...requirementsOf(own).values()].flatMap(aliasesOf),
    callsRemote,
  };
}

/** An override file replaces the whole backend. */
function backendOf(files: HclBody[]): ModuleContract['backend'] {
  return files
    .flatMap((body) => bodiesOf(body.terraform))
    .flatMap(({ backend, cloud }) => [...blocksByLabel(backend), ...blocksByLabel({ cloud })])
    .map(([type, settings]) => ({ type, settings }))
    .at(-1);
}

/** Returns the blocks of one type by name. Arguments in later files override those in earlier files. */
function merged(files: HclBody[], type: string): [string, HclBody][] {
  const blocks = new Map<string, HclBody>();
  for (const [name, block] of files.flatMap((body) => blocksByLabel(body[type]))) {
    blocks.set(name, { ...blocks.get(name), ...block });
  }
  return [...blocks];
}

/** The parser gives an expression as `${…}`, and the JSON syntax gives it bare. */
const firstWord = (expression: unknown): string => /[\w.-]+/.exec(String(expression ?? ''))?.[0] ?? '';

function notesOf({ sensitive, description }: HclBody): ModuleContract['outputs'][string] {
  const text = typeof description === 'string' && description.trim();
  return { sensitive: String(sensitive) === 'true', ...(text && { description: text }) };
}

function variableOf(block: HclBody): ModuleVariable {
  const type = TYPES.get(firstWord(block.type));
  const hasDefault = 'default' in block && !(block.default === null && block.nullable === false);
  return {
    ...(type && { type }),
    required: !hasDefault,
    ...(hasDefault && { default: block.default }),
    ...notesOf(block),
  };
}

/** Returns `required_providers` by local name. A bare version string, as in old modules, gives an empty entry. */
function requirementsOf(files: HclBody[]): Map<string, HclBody> {
  const entries = files
    .flatMap((body) => bodiesOf(body.terraform))
    .flatMap((settings) => bodiesOf(settings.required_providers))
    .flatMap((required) => Object.entries(required));
  return new Map(entries.map(([name, requirement]) => [name, bodiesOf(requirement)[0] ?? {}]));
}

const aliasesOf = ({ configuration_aliases: aliases }: HclBody): string[] =>
  Array.isArray(aliases) ? aliases.map(firstWord) : [];

function providersOf(files: HclBody[]): string[] {
  const required = requirementsOf(files);
  const used = files.flatMap((body) => {
    const checks = blocksByLabel(body.check).map(([, check]) => check.data);
    const resources = [body.resource, body.data, body.ephemeral, ...checks].flatMap(blocksByLabel);
    const implied = resources.flatMap(([type, named]) =>
      blocksByLabel(named).map(([, { provider }]) => firstWord(provider).split('.')[0] || type.replace(/_.*/, '')),
    );
    return [...implied, ...blocksByLabel(body.provider).map(([name]) => name)];
  });
  return [...required.keys(), ...used].map((name) => {
    const source = required.get(name)?.source;
    return typeof source === 'string' ? source.replace(/.*\//, '').toLowerCase() : name;
  });
}

/** Whether a provider block configures anything. With only `alias` or `version`, the caller supplies the provider. */
const configures = (provider: HclBody): boolean =>
  Object.keys(provider).some((key) => key !== 'alias' && key !== 'version');
