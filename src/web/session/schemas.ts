import { z } from '@hono/zod-openapi';
import { ROLES } from '../../config/sections/access.ts';
import { account } from '../../config/sections/account.ts';

export const me = z
  .object({
    account,
    person: z.string().optional().describe('The name under `people` that the account is linked to'),
    channel: z.string().describe('The channel whose grants apply'),
    role: z.enum(ROLES).nullable().describe('The highest role that the account has there, on any deployment'),
    root: z.string().describe('The chat command, without its slash'),
  })
  .openapi('Me');
export type Me = z.infer<typeof me>;

export const signInHelp = z.object({
  ways: z.array(z.object({ where: z.string(), command: z.string() })).describe('What to type on each platform'),
});
export type SignInHelp = z.infer<typeof signInHelp>;
