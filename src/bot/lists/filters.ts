import { z } from 'zod';
import { brokerNamed } from '../../clouds/brokers.ts';
import type { Account } from '../../config/sections/account.ts';
import { brokersOf } from '../../deployments/deployment.ts';
import { isSamePerson, personOf } from '../../policy/rights.ts';
import { type Arg, optional, word } from '../args.ts';
import type { Context } from '../context.ts';
import { asWord } from '../parsing/tokenize.ts';
import { DEPLOYMENT_STATUSES } from '../views/deployment.ts';
import type { ListEntry } from '../views/list.ts';
import { type Filter, hyphenated, ownerWord } from './query.ts';

export const STATUSES = [...DEPLOYMENT_STATUSES, 'unreadable'].map(hyphenated);

const status: Arg<string> = {
  ...word('Only deployments with this status, such as ready, drifted or awaiting-approval'),
  schema: z
    .string()
    .transform(hyphenated)
    .refine((typed) => STATUSES.includes(typed), `must be one of: ${STATUSES.join(', ')}`),
};

export const filterArgs = {
  broker: optional(word('Only deployments on this broker', 'broker')),
  stack: optional(word('Only deployments of this stack', 'stack')),
  status: optional(status),
  prefix: optional(word('Only deployments whose names begin so')),
  owner: optional(word('Only deployments that this person created, or me')),
} satisfies Record<keyof Filter, Arg>;

/** The filter as it is typed. */
export const filterWords = (filter: Record<string, string | undefined>): string[] =>
  Object.entries(filter).flatMap(([key, value]) => (value ? `${key}=${asWord(value)}` : []));

/** Whether `owner`, as it was typed, means this account. */
export function isOwner({ config, account }: Context, owner: string, creator: Account): boolean {
  const typed = ownerWord(owner);
  if (typed === 'me') return isSamePerson(config, account, creator);
  const names = [creator.id, creator.name, personOf(config, creator)];
  return names.some((name) => name?.toLowerCase() === typed);
}

/**
 * Returns a predicate for every filter except `prefix`, which the name index handles. Returns undefined if every entry
 * would match.
 */
export function matcherOf(context: Context, { broker, stack, status, owner }: Filter) {
  if (!(broker || stack || status || owner)) return undefined;
  if (broker) brokerNamed(context.config, broker, context.brokers());
  return ({ deployment, ...entry }: ListEntry): boolean =>
    (!broker || brokersOf(deployment ?? entry).includes(broker)) &&
    (!stack || deployment?.stack?.name === stack) &&
    (!status || hyphenated(entry.status) === status) &&
    (!owner || (deployment !== undefined && isOwner(context, owner, deployment.createdBy)));
}
