import { z } from 'zod';
import { settingValues } from '../clouds/settings.ts';
import { Refusal } from '../lib/user-error.ts';

/**
 * The cloud account, project, subscription or tenancy that a deployment is in. The key is the broker's name or, where a
 * stack uses a broker with other provider settings too, the provider's alias.
 */
export const recordedAccounts = z.record(z.string(), z.object({ broker: z.string(), id: z.string() }));
export type RecordedAccounts = z.infer<typeof recordedAccounts>;

/** The account that a broker's credentials were in when a proposal was made. */
export const accountInUse = z.object({
  key: z.string(),
  broker: z.string(),
  cloud: z.string(),
  settings: settingValues,
  /** Absent if the cloud did not tell. */
  id: z.string().optional(),
  /** The digest of the broker's secrets. The same secrets are in the same account, even if the cloud does not name it. */
  secrets: z.string(),
  /** The digest of those in the broker's `env`, which a stack's own providers may sign in with. */
  envSecrets: z.string(),
  /** Whether the deployment is known to be in this account, or has nothing yet. Only then is the account recorded. */
  proven: z.boolean().optional(),
});
export type AccountInUse = z.infer<typeof accountInUse>;

/** `term` is the cloud's word for an account. */
export function otherAccountRefusal(
  deployment: string,
  term: string,
  recorded: string,
  { key, broker, id }: Pick<AccountInUse, 'key' | 'broker' | 'id'>,
): Refusal {
  return new Refusal(
    `${deployment} is in the ${term} ${recorded}, but the broker ${broker} now uses the ${term} ${id}.`,
    `Give ${broker} its earlier credentials and settings. To move on purpose, an admin runs: muster state set-account ${deployment} ${key} ${id}`,
  );
}
