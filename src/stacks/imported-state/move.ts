import { isAtOrUnder } from '../../lib/dotted-paths.ts';
import type { ImportedResource, ParsedImportedState } from './read.ts';

/** Puts an address that is under the module `from` under `to`. Either is empty for the root. */
export function movedAddress(address: string, from: string, to: string): string {
  if (from && !isAtOrUnder(address, from)) return address;
  return [to, from ? address.slice(from.length + 1) : address].filter(Boolean).join('.');
}

/**
 * Moves a state's resources from one module to another. The old root's outputs and check results are dropped, since the
 * next apply writes the new root's.
 */
export function movedState(state: ParsedImportedState, from: string, to: string): ParsedImportedState {
  const moved = (address: string) => movedAddress(address, from, to);
  const resources = state.resources.map(
    ({ module = '', provider, instances, ...rest }): ImportedResource => ({
      module: moved(module) || undefined,
      ...rest,
      provider: provider?.startsWith('module.') ? moved(provider) : provider,
      instances: instances.map((instance) => ({ ...instance, dependencies: instance.dependencies?.map(moved) })),
    }),
  );
  return { ...state, outputs: {}, check_results: null, resources };
}
