import { z } from '@hono/zod-openapi';
import { form } from '../../cards/form.ts';
import { runStatus } from '../../runs/status.ts';
import { card } from './card.ts';

export const commandRequest = z
  .union(
    [
      z.strictObject({
        text: z.string().describe('Any chat command, without the root command').openapi({ example: 'status web' }),
      }),
      z.strictObject({
        form: z.string().max(64).describe('The id of a form that an earlier answer opened'),
        values: z.record(z.string(), z.string()).describe("The form's values, by field name"),
      }),
    ],
    { error: 'must be {"text": "a command"} with no other key, or a form\'s {"form", "values"}' },
  )
  .openapi('CommandRequest');
export type CommandRequest = z.infer<typeof commandRequest>;

export const commandHeaders = z.object({
  'idempotency-key': z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe("For a day after a change, this account's retries with the same key get its answer and change nothing"),
});

export const commandAnswer = z
  .object({
    status: runStatus.describe("The run's status, if the command started one. Otherwise succeeded or refused"),
    run: z.string().nullable().describe('The id of the run that the command started or is about'),
    text: z.string().describe('The answer as plain text'),
    data: z.record(z.string(), z.unknown()).describe("The command's structured data, as in muster say --json"),
    buttons: z.array(z.object({ label: z.string(), command: z.string() })).describe('Commands that could come next'),
    attachment: z.object({ name: z.string(), content: z.string() }).optional().describe('What is too long for a card'),
    card,
    form: form.optional().describe('For a person who is signed in: a form that asks for what the command lacks'),
  })
  .openapi('CommandAnswer');
export type CommandAnswer = z.infer<typeof commandAnswer>;
