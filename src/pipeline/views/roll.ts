import { fieldsOf, listBlocks, withHeading } from '../../cards/blocks.ts';
import type { Block } from '../../cards/card.ts';
import { count, someOf } from '../../lib/words.ts';
import { untouchedIn } from '../../runs/roll.ts';
import { hasEverBegun, type Run } from '../../runs/run.ts';

/** Shows a run's batches before it has begun, and after that how far it got with each machine. */
export function rollBlocks(run: Run): Block[] {
  const { roll, status } = run;
  if (!roll) return [];
  if (!hasEverBegun(run)) {
    const batches = roll.batches.map((names, at) => `Batch ${at + 1}: ${someOf(names)}`);
    return withHeading(`${count(roll.batches.flat().length, 'machine')}, a batch at a time`, listBlocks(batches));
  }
  const fields = fieldsOf({
    Failed: someOf(roll.failed),
    [status === 'running' ? 'Under way' : 'Cut off']: someOf(roll.started),
    Done: someOf(roll.done),
    Untouched: someOf(untouchedIn(roll)),
  });
  return fields.length > 0 ? [{ type: 'fields', fields }] : [];
}
