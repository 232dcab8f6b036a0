import { z } from '@hono/zod-openapi';
import { ROLES } from '../../config/sections/access.ts';

const argument = z.object({
  name: z.string(),
  description: z.string(),
  type: z.enum(['string', 'integer', 'boolean']),
  required: z.boolean(),
  placeholder: z.string().optional().describe('Its name in `usage`, if it is written without `name=`.'),
  gathers: z.boolean().describe("It takes every other `key=value`, such as a stack's inputs."),
  suggests: z.boolean().describe('/suggestions has values for it.'),
});

const commandUsage = z
  .object({
    name: z.string(),
    description: z.string(),
    role: z.enum(ROLES),
    usage: z.string(),
    example: z.string(),
    args: z.array(argument),
  })
  .openapi('CommandUsage');
export type CommandUsage = z.infer<typeof commandUsage>;

export const commandList = z.object({ commands: z.array(commandUsage) });
export type CommandList = z.infer<typeof commandList>;

const word = z.string().max(200);

export const suggestionsQuery = z.object({
  command: word.describe("The command's name."),
  arg: word.describe("The argument's name."),
  typed: word.default('').describe('The start of the value.'),
  name: word.optional().describe('The deployment that the command names, if any.'),
  broker: word.optional().describe('The broker that it names.'),
  stack: word.optional().describe('The stack that it names.'),
});

export const suggestions = z.object({ values: z.array(z.string()).describe('At most 25.') });
export type Suggestions = z.infer<typeof suggestions>;
