import type { Path } from '../../config/problems.ts';
import type { PlaybookSource } from '../../config/sections/playbooks/source.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';

const ONE_NAME = /^\w[\w.-]*$/;

/**
 * Fills the stack's inputs into a playbook's `inventory`, such as `inventories/${{ inputs.env }}`. An input may give
 * only one name of the path, since Ansible runs an inventory that is executable.
 */
export function withChosenInventory(source: PlaybookSource, context: CompilerNodeContext, at: Path): PlaybookSource {
  const key = [...at, 'inventory'];
  function fill(written: string): string {
    const name = context.textKnownBeforePlan(key, written);
    if (name === written || ONE_NAME.test(name)) return name;
    return context.refuse(key, `takes one file's or folder's name from an input, and got ${JSON.stringify(name)}.`);
  }
  return source.inventory
    ? { ...source, inventory: source.inventory.map((path) => path.replace(/[^/]+/g, fill)) }
    : source;
}
