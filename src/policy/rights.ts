import type { Config } from '../config/config.ts';
import { type Grant, ROLES, type Role } from '../config/sections/access.ts';
import type { Account, Sender } from '../config/sections/account.ts';
import { matchesAny } from '../lib/patterns.ts';
import { Refusal } from '../lib/user-error.ts';

type Directory = Pick<Config, 'people' | 'roles'>;

/** The target of a command. An omitted field is not known yet, and matches any grant. */
export interface Scope {
  channel: string;
  broker?: string;
  deployment?: string;
}

/** The name under `people` that an account is linked to. */
export const personOf = (
  { people }: Directory,
  { platform, id }: Pick<Account, 'platform' | 'id'>,
): string | undefined => Object.keys(people).find((name) => people[name]?.[platform].includes(id));

export function isSamePerson(directory: Directory, a: Account, b: Account): boolean {
  if (a.platform === b.platform && a.id === b.id) return true;
  const person = personOf(directory, a);
  return person !== undefined && person === personOf(directory, b);
}

export const GROUP_KINDS = { slack: 'slack-group', discord: 'discord-role', terminal: 'terminal-group' };

export function grantsOf(directory: Directory, sender: Sender): Grant[] {
  const { platform, id } = sender;
  // A token is in no channel. A link under `people` says who must not approve its runs, and lends it no role.
  if (platform === 'token')
    return directory.roles.filter(({ to, channels }) => !channels && to.includes(`token:${id}`));
  const person = personOf(directory, sender);
  const subjects = [
    `${platform}:${id}`,
    ...sender.groups.map((group) => `${GROUP_KINDS[platform]}:${group}`),
    ...(person ? [`person:${person}`] : []),
  ];
  return directory.roles.filter((grant) => grant.to.some((subject) => subjects.includes(subject)));
}

/** Returns the grants that apply in a channel, as grants that apply anywhere. */
export const grantsIn = (grants: Grant[], channel: string): Grant[] =>
  grants.flatMap(({ channels, ...grant }) => (!channels || matchesAny(channels, channel) ? grant : []));

/** Returns the highest role that these grants give in a scope. Without a role, nothing is allowed. */
export function roleIn(grants: Grant[], scope: Scope): Role | undefined {
  const within = (patterns?: string[], value?: string) =>
    !patterns || value === undefined || matchesAny(patterns, value);
  const covering = grants.filter(
    (grant) =>
      within(grant.channels, scope.channel) &&
      within(grant.brokers, scope.broker) &&
      within(grant.deployments, scope.deployment),
  );
  return ROLES.findLast((role) => covering.some((grant) => grant.role === role));
}

export const includesRole = (held: Role | undefined, needed: Role): boolean =>
  held !== undefined && ROLES.indexOf(held) >= ROLES.indexOf(needed);

export const notForTokens = (command: string): Refusal =>
  new Refusal(
    `A token can never use ${command}, whatever its role.`,
    'Ask a person to send it, in chat or on the pages.',
  );

/** The Slack user groups that any grant names: the only ones worth looking up. */
export const slackGroupsIn = ({ roles }: Directory): string[] => [
  ...new Set(roles.flatMap(({ to }) => to.flatMap((subject) => /^slack-group:(.+)/.exec(subject)?.[1] ?? []))),
];
