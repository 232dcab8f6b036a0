import { z } from 'zod';
import { isContainer } from '../lib/json.ts';
import { mapValues } from '../lib/objects.ts';

/** Masks the secrets in a piece of data. */
export type Mask = <T>(data: T) => T;

const marks = new WeakMap<z.core.$ZodType, boolean>();

function marked<T extends z.ZodType>(schema: T, isShown: boolean): T {
  const copy = schema.clone();
  marks.set(copy, isShown);
  return copy;
}

/** Marks a part of a stored record that people see. All text in it is masked when a run writes the record. */
export const shown = <T extends z.ZodType>(schema: T): T => marked(schema, true);

/** Marks a name or an id inside a shown part. Muster reads it back, so it is never masked. */
export const verbatim = <T extends z.ZodType>(schema: T): T => marked(schema, false);

/** Returns a value of the schema with its shown parts masked. */
export function maskShown<T>(schema: z.core.$ZodType, value: T, mask: Mask, within = false): T {
  if (value === undefined || value === null) return value;
  const isShown = marks.get(schema) ?? within;
  const inner = (of: z.core.$ZodType | undefined, part: unknown) => (of ? maskShown(of, part, mask, isShown) : part);

  if (schema instanceof z.ZodObject && isContainer(value))
    return mapValues(value, (part, key) => inner(schema.shape[key], part)) as T;
  if (schema instanceof z.ZodArray) return (value as unknown[]).map((part) => inner(schema.element, part)) as T;
  if (schema instanceof z.ZodRecord) {
    const entries = Object.entries(value).map(([key, part]) => [
      inner(schema.keyType, key),
      inner(schema.valueType, part),
    ]);
    return Object.fromEntries(entries);
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault)
    return inner(schema.unwrap(), value) as T;
  if (schema instanceof z.ZodDiscriminatedUnion)
    return inner(
      schema.options.find((option) => z.safeParse(option, value).success),
      value,
    ) as T;
  // Any other union is of plain values, of which text is one.
  const isOpen = schema instanceof z.ZodString || schema instanceof z.ZodUnknown || schema instanceof z.ZodUnion;
  return isShown && isOpen ? mask(value) : value;
}
