import type { Path } from '../../config/problems.ts';
import type { Connection, Step } from '../../config/sections/steps.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { withChosenInventory } from '../playbooks/inventory.ts';
import { referencesIn } from '../references.ts';
import { pinSteps } from './pin.ts';
import { type PinnedStep, referenceKey } from './step-list.ts';

/** Pins a node's own steps, found at path `at` in the node. The apply evaluates the references in them. */
export async function pinNodeSteps(
  context: CompilerNodeContext,
  at: Path,
  { steps, connection }: { steps: Step[]; connection?: Connection },
): Promise<PinnedStep[]> {
  const { vendor, folder, scope } = context;
  const place = ['nodes', context.name, ...at];
  for (const { reference, path } of referencesIn(steps, place))
    context.share(referenceKey(reference.written), { value: `\${{ ${reference.written} }}`, path });

  const refuse = (path: Path, message: string) => scope.problems.push({ path: [...place, ...path], message });
  const home = steps.length > 0 ? await vendor.copyIntoTree(folder) : '';
  const chosen = steps.map(({ playbook, ...step }, index) => ({
    ...step,
    playbook: playbook && withChosenInventory(playbook, context, [...at, index, 'playbook']),
  }));
  return pinSteps({ steps: chosen, connection, origin: `node ${context.path}`, folder, home, refuse }, vendor);
}
