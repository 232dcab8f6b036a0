import type { Config } from '../config/config.ts';
import { isToken, platformName } from '../config/sections/account.ts';
import type { AccountId } from '../deployments/personal-keys.ts';
import { Refusal } from '../lib/user-error.ts';
import type { Proposal } from '../runs/proposal.ts';
import { type PolicyConfig, policyOf } from './policy.ts';
import { personOf } from './rights.ts';

/** The chat accounts that `people` lists under a name. */
export const accountsNamed = ({ people }: Pick<Config, 'people'>, person: string): AccountId[] =>
  platformName.options.flatMap((platform) => people[person]?.[platform]?.map((id) => ({ platform, id })) ?? []);

/** An account, and those that `people` links it to. A token never stands for a person's keys. */
export function linkedAccounts(config: Pick<Config, 'people' | 'roles'>, account: AccountId): AccountId[] {
  const person = personOf(config, account);
  return person && !isToken(account) ? accountsNamed(config, person) : [account];
}

export const brokerWithoutKeys = (config: PolicyConfig, brokers: string[]): string | undefined =>
  brokers.find((broker) => !policyOf(config, broker).personalKeys);

export function checkPersonalKeys(config: PolicyConfig, { personalKeys, brokers }: Proposal): void {
  const broker = personalKeys && personalKeys.change !== 'revoke' && brokerWithoutKeys(config, brokers);
  if (!broker) return;
  throw new Refusal(
    `Machines on ${broker} take no personal keys (policy.personalKeys).`,
    "Ask an admin to add the key to the broker's sshKeys in muster.yaml.",
  );
}
