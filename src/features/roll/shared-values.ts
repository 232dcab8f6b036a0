import { marksAny } from '../../engines/terraform/attributes.ts';
import type { Plan } from '../../engines/terraform/plan.ts';
import { SHARED_OUTPUT } from '../../engines/terraform/state-file.ts';
import { isContainer } from '../../lib/json.ts';
import { mapValues } from '../../lib/objects.ts';
import { outputKey, type SharedValues, sharedValues } from '../../stacks/shared-values.ts';

/** Returns an input of a step or a playbook that a plan does not know, and that has no value from an earlier apply. */
export const unknownNewInput = (unknown: unknown, before: SharedValues): string | undefined =>
  Object.entries(isContainer(unknown) ? unknown : {}).find(
    ([key, mask]) => !key.startsWith(outputKey('')) && !before[key] && marksAny(mask),
  )?.[0];

/** Puts the earlier value wherever Terraform's mask says that the planned one is unknown, or else leaves that part out. */
function withEarlier(planned: unknown, unknown: unknown, earlier: unknown): unknown {
  if (unknown === true) return earlier;
  if (!isContainer(planned) || !isContainer(unknown)) return planned;
  const parts = mapValues(planned, (part, key) =>
    withEarlier(part, unknown[key], isContainer(earlier) ? earlier[key] : undefined),
  );
  const known = Object.entries(parts).filter(([, part]) => part !== undefined);
  return Array.isArray(planned) ? known.map(([, part]) => part) : Object.fromEntries(known);
}

/**
 * Returns a stack's shared values half-way through a roll, given a plan of what is left. A targeted apply may leave the
 * outputs in the state as they were. What depends on a later batch keeps its earlier value.
 */
export function sharedSoFar({ outputs, unknownOutputs }: Plan, earlier: SharedValues): SharedValues {
  const merged = withEarlier(outputs[SHARED_OUTPUT], unknownOutputs?.[SHARED_OUTPUT], earlier);
  const whole = Object.entries(isContainer(merged) ? merged : {}).flatMap(([key, each]) =>
    isContainer(each) && 'value' in each ? [[key, { sensitive: true, ...each }]] : [],
  );
  return sharedValues.parse(Object.fromEntries(whole));
}
