import { accountKind } from '../config/sections/account.ts';
import type { Deployment } from '../deployments/deployment.ts';
import { withKeysOf } from '../deployments/indexes.ts';
import { Heartbeats } from '../deployments/machines/heartbeats.ts';
import {
  type AccountId,
  accountText,
  isSameKey,
  type PersonalKey,
  withPersonalKeys,
} from '../deployments/personal-keys.ts';
import { accountsNamed, linkedAccounts } from '../policy/personal-keys.ts';
import type { Run } from '../runs/run.ts';
import type { Transaction } from '../store/transaction.ts';
import { optional, word } from './args.ts';
import { type Context, subjectOfDeployment } from './context.ts';
import { placeOfAnswer } from './places.ts';

export const keyOwner = optional(word("Someone else's, for an admin"));

/** Returns the accounts of a person who is named by a mention, an account, a name under `people`, or `me`. */
export function accountsMeant({ config, account, incoming }: Context, typed: string): AccountId[] {
  if (typed.toLowerCase() === 'me') return linkedAccounts(config, account);
  const mentioned = incoming.mentions?.get(typed) ?? /^<@!?(\d+)>$/.exec(typed)?.[1];
  if (mentioned) return linkedAccounts(config, { platform: account.platform, id: mentioned });

  const [, prefix, id = typed] = /^(?:(\w+):|@)(.+)/.exec(typed) ?? [];
  const platform = accountKind.safeParse(prefix).data;
  const listed = platform ? [] : accountsNamed(config, id);
  return listed.length > 0 ? listed : linkedAccounts(config, { platform: platform ?? account.platform, id });
}

/** Returns the accounts whose keys a `key` command is about. Another person's need an admin of all deployments. */
export function keyOwners(context: Context, of = 'me'): AccountId[] {
  const accounts = accountsMeant(context, of);
  if (accounts.some((each) => accountText(each) === accountText(context.account))) return accounts;
  context.require({ deployment: '', broker: '' }, 'admin');
  return accounts;
}

/** Returns the deployments that have any of these keys. */
export async function deploymentsWith({ services }: Context, keys: PersonalKey[], tx?: Transaction) {
  const { deployments } = services;
  const entries = await Promise.all(keys.map(({ owner }) => deployments.indexes.read(withKeysOf(owner))));
  const names = [...new Set(entries.flat().map(({ deployment }) => deployment))].sort();
  const found = await Promise.all(names.map((name) => deployments.get(name, tx)));
  return found.filter((each) => each !== undefined).filter((each) => keysOn(each, keys).length > 0);
}

export const keysOn = ({ personalKeys = [] }: Deployment, keys: PersonalKey[]): PersonalKey[] =>
  personalKeys.filter((each) => keys.some((key) => isSameKey(each, key)));

/**
 * Takes keys off a deployment's record, and opens the run that takes them off its machines. Neither the limits on runs
 * nor an apply that was cut off may keep access open, so this does not go through `submit`.
 */
export async function revokeKeys(
  context: Context,
  tx: Transaction,
  from: Deployment,
  keys: PersonalKey[],
): Promise<Run> {
  const { deployments, runs, store } = context.services;
  const { name, id, broker, brokers, home, personalKeys = [] } = from;
  const kept = personalKeys.filter((each) => !keys.includes(each));
  for (const { owner } of keys)
    deployments.indexes.set(tx, withKeysOf(owner), { id: name, deployment: name, broker }, undefined);
  // This lists the deployment again for an owner who keeps another key on it.
  deployments.put(tx, withPersonalKeys(from, kept));
  // The machines then drop the keys at their next heartbeat, even if the run never begins.
  await new Heartbeats(store).markOutdated(tx, from.machines);

  const { via, closedToCards, replyTo } = context.incoming;
  const here = !via && !closedToCards && context.may(subjectOfDeployment(from), 'viewer') && context.place;
  return runs.open(tx, {
    deployment: name,
    deploymentId: id,
    broker,
    brokers,
    request: { action: 'revoke', keys },
    preview: false,
    command: context.text,
    requester: context.account,
    reason: context.subject.reason,
    via,
    ...(here ? { place: here, replyTo } : { place: (via && placeOfAnswer(context, from)) ?? home }),
  });
}
