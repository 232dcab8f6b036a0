import { z } from 'zod';
import { flag, listOf, text } from '../values.ts';

const valueType = z.enum(['string', 'integer', 'number', 'boolean', 'list', 'map']);
export type ValueType = z.infer<typeof valueType>;

/** A stack's input, or a variable of a listed playbook or a task. */
export const inputSpec = z.strictObject({
  type: valueType.default('string'),
  label: text.optional(),
  description: text.optional(),
  default: z.unknown().optional(),
  choices: listOf(z.string()).optional(),
  secret: flag.default(false),
});

const variableName = z
  .string()
  .regex(/^[A-Za-z]\w{0,63}$/, 'must start with a letter and hold only letters, digits and _');

/** The variables of a listed playbook or of a task. */
export const declaredVariables = z.record(variableName, inputSpec).default({});
