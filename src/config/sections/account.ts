import { z } from 'zod';

export const platformName = z.enum(['slack', 'discord', 'terminal']);
export type PlatformName = z.infer<typeof platformName>;

/** Someone on one platform. Only `id` identifies them: `name` is theirs to change. */
export const account = z.object({ platform: platformName, id: z.string(), name: z.string() });
export type Account = z.infer<typeof account>;

/** An account that did something, with the `reason=` that was given. */
export const actor = account.extend({ reason: z.string().optional() });
export type Actor = z.infer<typeof actor>;

/** An account as it sends a command, with the Slack user groups or Discord roles that it is in at that moment. */
export interface Sender extends Account {
  groups: string[];
}
