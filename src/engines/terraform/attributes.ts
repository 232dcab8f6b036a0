import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { isContainer } from '../../lib/json.ts';
import { fromKeys } from '../../lib/objects.ts';

/** Follows a dotted path, such as `network_interface.0.network_ip`. */
export const valueAt = (value: unknown, path: string): unknown =>
  path.split('.').reduce((parent, step) => (isContainer(parent) ? parent[step] : undefined), value);

/** One value that a change alters. Both sides are ready to show, with sensitive values already hidden. */
export interface Difference {
  /** The first step of the path. */
  attribute: string;
  path: string;
  before: string;
  after: string;
  /** False when the new value is only known after the apply. */
  known: boolean;
}

/** A value before and after a change, with Terraform's unknown and sensitive masks. `true` marks a whole subtree. */
export const changeSides = z.object({
  before: z.unknown().optional(),
  after: z.unknown().optional(),
  after_unknown: z.unknown().optional(),
  before_sensitive: z.unknown().optional(),
  after_sensitive: z.unknown().optional(),
});
type ChangeSides = z.infer<typeof changeSides>;

export const isEmpty = (value: unknown): boolean =>
  value === undefined || value === null || value === '' || (isContainer(value) && Object.keys(value).length === 0);

const show = (value: unknown) => (isEmpty(value) ? 'unset' : JSON.stringify(value));

export const marksAny = (marks: unknown): boolean =>
  marks === true || (isContainer(marks) && Object.values(marks).some(marksAny));

/** Puts a random text wherever Terraform's mask says that a value is not known yet, so that it equals no other. */
export function withUnknowns(value: unknown, unknown: unknown): unknown {
  if (unknown === true) return randomUUID();
  if (!isContainer(unknown) || !marksAny(unknown)) return value;
  const known = isContainer(value) ? value : {};
  const filled = fromKeys(Object.keys({ ...known, ...unknown }), (key) => withUnknowns(known[key], unknown[key]));
  return Array.isArray(unknown) ? Object.values(filled) : filled;
}

/** Whether a change can be compared key by key. A dynamically typed value may change from a string to an object. */
function isComparableByKey({ before, after, after_unknown, before_sensitive, after_sensitive }: ChangeSides): boolean {
  if ([after_unknown, before_sensitive, after_sensitive].includes(true)) return false;
  return [before, after].some(isContainer) && [before, after].every((side) => isContainer(side) || isEmpty(side));
}

export function* differences(sides: ChangeSides, steps: string[] = []): Generator<Difference> {
  const { before, after } = sides;
  const unknown = sides.after_unknown === true;

  if (isComparableByKey(sides)) {
    const keys = [before, after, sides.after_unknown].flatMap((side) => (isContainer(side) ? Object.keys(side) : []));
    for (const key of new Set(keys)) {
      const inner = Object.entries(sides).map(([side, value]) => [side, isContainer(value) ? value[key] : undefined]);
      yield* differences(Object.fromEntries(inner), [...steps, key]);
    }
    return;
  }
  if (!unknown && show(before) === show(after)) return;

  const sensitive = marksAny(sides.before_sensitive) || marksAny(sides.after_sensitive);
  const hidden = (value: unknown) => (sensitive && !isEmpty(value) ? '(sensitive)' : show(value));
  yield {
    attribute: steps[0] ?? '',
    path: steps.join('.'),
    before: hidden(before),
    after: unknown ? '(known after apply)' : hidden(after),
    known: !unknown,
  };
}

/** `password`, `tls.crt`, `ipv4_address`. Masking such a key would blank out ordinary words. */
const FIELD_NAME = /^[a-z_.-]{1,32}(\d{1,3}[a-z_.-]{0,32})?$/i;

/** Yields the strings, numbers and map keys in `value` that Terraform's mask `marks` flags as sensitive. */
export function* markedStrings(value: unknown, marks: unknown): Generator<string> {
  if (marks === true && (typeof value === 'string' || typeof value === 'number')) yield String(value);
  if (!isContainer(value) || !marks) return;
  for (const [key, inner] of Object.entries(value)) {
    if (marks === true && !Array.isArray(value) && !FIELD_NAME.test(key)) yield key;
    yield* markedStrings(inner, isContainer(marks) ? marks[key] : marks);
  }
}
