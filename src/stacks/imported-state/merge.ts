import { stringify } from 'lossless-json';
import { z } from 'zod';
import { isAtOrUnder } from '../../lib/dotted-paths.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import { movedState } from './move.ts';
import { type ImportedResource, type ParsedImportedState, parseImportedState } from './read.ts';

const importedStateFile = z.object({ file: z.string(), node: z.string().optional(), content: z.string() });
type ImportedStateFile = z.infer<typeof importedStateFile>;

/** A team's existing state files, imported as the initial state of the deployment `name`. */
export const stateImport = z.object({ name: z.string(), files: z.array(importedStateFile).min(1) });
export type StateImport = z.infer<typeof stateImport>;

export interface ImportTargetNode {
  path: string;
  kind: string;
  /** The prefix of the node's resource addresses. Empty if the node runs as the root module. */
  address?: string;
  /** The aliased providers that its module is given. */
  aliases?: string[];
}

/** Merges the imported files into one state. `aliases` are the stack's aliased providers, such as `aws.west`. */
export function mergeImportedStates(
  { name, files }: StateImport,
  nodes: ImportTargetNode[],
  aliases: string[] = [],
): string {
  const again = `muster state import ${name} FILE --node NODE --replace`;
  const states = files.map((file) => {
    const state = parseImportedState(file.file, file.content);
    const node = destinationOf(file, state, nodes, again);
    if (node?.address === '') return state;
    checkAliases(file, state, [...aliases, ...(node?.aliases ?? [])]);
    return node?.address ? movedState(state, '', node.address) : state;
  });

  const resources = states.flatMap((state) => state.resources);
  const seen = new Set<string>();
  for (const address of resources.map(addressOf)) {
    if (seen.has(address)) {
      throw new UserError(`Two states imported for ${name} both hold ${address}.`, `Start again with: ${again}`);
    }
    seen.add(address);
  }
  return `${stringify({ ...states[0], resources }, null, 2)}\n`;
}

const callsModule = ({ kind }: ImportTargetNode) => kind === 'terraform' || kind === 'module';

const addressOf = ({ module, mode, type, name }: ImportedResource) =>
  [module, mode === 'data' && mode, type, name].filter(Boolean).join('.');

/** Returns the node to move a file's resources under, or undefined if their addresses are already right. */
function destinationOf(
  { file, node }: ImportedStateFile,
  state: ParsedImportedState,
  nodes: ImportTargetNode[],
  again: string,
) {
  if (!node && isAlreadyUnderNodes(nodes, state)) return undefined;
  const modules = nodes.filter(callsModule);
  const paths = modules.map(({ path }) => path);
  const [only, ...others] = node ? modules.filter(({ path }) => path === node) : modules;
  if (only && others.length === 0) return only;

  if (modules.length === 0) {
    throw new UserError(
      `The stack has no terraform node to take the imported state ${file}.`,
      'Deploy a stack that has one, or choose another name for this deployment.',
    );
  }
  throw new UserError(
    node
      ? `${file} was imported for "${node}", which is not a terraform node of the stack. ${suggest(node, paths)}`
      : `${file} was imported for no node, and the stack has several that could take it: ${paths.join(', ')}.`,
    `Import it again with: ${again}`,
  );
}

const isAlreadyUnderNodes = (nodes: ImportTargetNode[], { resources }: ParsedImportedState) =>
  resources
    .filter(({ mode }) => mode === 'managed')
    .every((resource) => nodes.some(({ address }) => address && isAtOrUnder(addressOf(resource), address)));

/**
 * Throws if a resource uses a provider alias that the stack lacks. Terraform would look for that resource in another
 * region or account, and then create it again.
 */
function checkAliases({ file }: ImportedStateFile, { resources }: ParsedImportedState, aliases: string[]): void {
  for (const resource of resources.filter(({ mode }) => mode === 'managed')) {
    const provider = resource.provider ?? resource.instances[0]?.provider ?? '';
    const alias = /^provider\[".*\/([^/]+)"\]\.([\w-]+)/.exec(provider)?.slice(1).join('.');
    if (alias && !aliases.includes(alias)) {
      throw new UserError(
        `In ${file}, ${addressOf(resource)} belongs to the aliased provider ${alias}, which the stack lacks.`,
        `Say where ${alias} points under the node's providers, or keep the folder's own provider blocks.`,
      );
    }
  }
}
