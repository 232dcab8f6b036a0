import { z } from 'zod';

export const platformName = z.enum(['slack', 'discord', 'terminal']);
export type PlatformName = z.infer<typeof platformName>;

/** Where an account lives: on a chat platform, or as a token of the HTTP API, which is in no channel. */
export const accountKind = z.enum([...platformName.options, 'token']);

/** Someone on one platform, or a token. Only `id` identifies them: `name` is theirs to change. */
export const account = z.object({ platform: accountKind, id: z.string(), name: z.string() });
export type Account = z.infer<typeof account>;

export const isToken = ({ platform }: Pick<Account, 'platform'>): boolean => platform === 'token';

/** An account that did something, with the `reason=` that was given. */
export const actor = account.extend({ reason: z.string().optional() });
export type Actor = z.infer<typeof actor>;

/** An account as it sends a command, with the Slack user groups or Discord roles that it is in at that moment. */
export interface Sender extends Account {
  groups: string[];
}
