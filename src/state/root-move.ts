import type { Deployment } from '../deployments/deployment.ts';
import { parseExactly, stateText } from '../engines/terraform/exact-json.ts';
import type { Operation } from '../engines/terraform/operations.ts';
import { readState } from '../engines/terraform/state-file.ts';
import { movedAddress, movedState } from '../stacks/imported-state/move.ts';
import { importedStateSchema } from '../stacks/imported-state/read.ts';
import { isStack } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

// When a node starts or stops running as the root, its resources move in a copy of the state. Generated `moved` blocks
// would clash with the folder's own, since Terraform allows only one move to an address.

export interface RootMove {
  edit(state: string): string;
  operations: Operation[];
}

/** Returns the path of the node that starts or stops running as the root. */
export function movingNodeOf(before: Revision | undefined, after: Revision): string | undefined {
  if (!before || !isStack(before) || !isStack(after) || Boolean(before.root) === Boolean(after.root)) return undefined;
  return (before.root ? before : after).nodes.find(({ address }) => address === '')?.path;
}

export function rootMoveOf(deployment: Deployment, before: Revision, after: Revision): RootMove | undefined {
  const path = movingNodeOf(before, after) ?? deployment.movingNode;
  if (!path || !isStack(before) || !isStack(after)) return undefined;
  const [from, to] = [before, after].map(({ nodes }) => nodes.find((node) => node.path === path)?.address);
  if (from === undefined || to === undefined || [from, to].some((each) => each && each !== `module.${path}`))
    return undefined;

  const recorded = new Set(deployment.resources.map(({ address }) => address));
  return {
    operations: [...recorded]
      .map((source) => ({ kind: 'move' as const, source, address: movedAddress(source, from, to) }))
      .filter(({ source, address }) => source !== address),
    edit(state) {
      // An earlier run may have stored the moved state in the backend, and ended before its apply.
      const isMoved = recorded.size > 0 && !readState(state)?.resources.some(({ address }) => recorded.has(address));
      const other = from ? '' : `module.${path}`;
      const at = isMoved ? other : from;
      if (at === to) return state;
      const parsed = importedStateSchema.parse(parseExactly(state));
      return stateText({ ...movedState(parsed, at, to), serial: parsed.serial + 1 });
    },
  };
}
