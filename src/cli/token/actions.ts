import { cardText } from '../../cards/plain-text.ts';
import type { Config } from '../../config/config.ts';
import { ROLES } from '../../config/sections/access.ts';
import { duration } from '../../config/values.ts';
import { DAY_MS } from '../../deployments/lifetime.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import { count } from '../../lib/words.ts';
import { grantsOf } from '../../policy/rights.ts';
import { API_TOKEN } from '../../secrets/api-token.ts';
import { idOf, Tokens, tokenAccount } from '../../web/tokens/tokens.ts';
import { shellAccount } from '../shell-account.ts';
import { withServices } from '../with-services.ts';

const NAME = /^[a-z][a-z0-9_-]{0,39}$/;
const LONGEST_MS = 3653 * DAY_MS;

const timeOf = (at: number) => new Date(at).toISOString();

function nameIn(typed: string): string {
  const name = typed.replace(/^token:/, '');
  if (NAME.test(name) && !API_TOKEN.test(name)) return name;
  throw new UserError(
    "A token's name starts with a letter, and has at most 40 of a-z, 0-9, _ and -.",
    'Give a name such as ci, and not the token itself. See the names in use with: muster token list',
  );
}

function roleOf(config: Config, name: string) {
  const grants = grantsOf(config, { ...tokenAccount(name), groups: [] });
  return ROLES.findLast((role) => grants.some((grant) => grant.role === role)) ?? null;
}

/** Prints only the token on standard output, so that a script can capture it. */
export function create(configFile: string, typed: string, options: { expires: string; json?: boolean }): Promise<void> {
  const name = nameIn(typed);
  const lifetime = duration.safeParse(options.expires).data;
  if (!lifetime || lifetime > LONGEST_MS)
    throw new UserError('--expires must be a length of time, of at most 10 years.', 'Give one such as 12h, 30d or 1y.');
  return withServices(configFile, async (services) => {
    const [config, tokens, now] = [services.config(), new Tokens(services), services.now()];
    const older = (await tokens.list()).filter((each) => each.name === name && each.expiresAt > now);
    const token = await tokens.create(name, now + lifetime, shellAccount());
    console.log(options.json ? JSON.stringify({ token }) : token);
    const notes = [
      !options.json && `This token of token:${name} is shown only now. It expires at ${timeOf(now + lifetime)}.`,
      older.length > 0 &&
        `token:${name} also has ${count(older.length, 'older token')}. Once the new one is in use, run: muster token revoke ${name} --keep-newest`,
      !roleOf(config, name) &&
        `token:${name} has no role yet. Add under roles in muster.yaml, with no channels: { role: operator, to: ["token:${name}"] }`,
      !config.web && 'The HTTP API is off. Add a web section to muster.yaml, and restart the bots.',
    ];
    for (const note of notes) if (note) console.error(note);
  });
}

export const list = (configFile: string, json?: boolean): Promise<void> =>
  withServices(configFile, async (services) => {
    const tokens = (await new Tokens(services).list()).map((token) => ({
      name: token.name,
      id: idOf(token),
      role: roleOf(services.config(), token.name),
      createdBy: token.createdBy.name,
      createdAt: timeOf(token.createdAt),
      expiresAt: timeOf(token.expiresAt),
      expired: services.now() >= token.expiresAt,
      lastUsedAt: token.usedAt ? timeOf(token.usedAt) : null,
    }));
    if (json) return console.log(JSON.stringify(tokens));
    if (tokens.length === 0) return console.log('There are no tokens. Make one with: muster token create NAME');
    const minute = (time: string) => `${time.slice(0, 16).replace('T', ' ')} UTC`;
    const columns = ['Name', 'Id', 'Role', 'Created', 'Expires', 'Last used'];
    const rows = tokens.map(({ name, id, role, createdAt, expiresAt, expired, lastUsedAt }) => [
      name,
      id,
      role ?? 'none',
      minute(createdAt),
      expired ? 'expired' : minute(expiresAt),
      lastUsedAt ? minute(lastUsedAt) : 'never',
    ]);
    console.log(
      cardText({ tone: 'info', title: count(rows.length, 'token'), blocks: [{ type: 'table', columns, rows }] }),
    );
  });

export function revoke(configFile: string, typed: string, keepNewest?: boolean): Promise<void> {
  const name = nameIn(typed);
  return withServices(configFile, async (services) => {
    const tokens = new Tokens(services);
    const all = await tokens.list();
    const own = all.filter((each) => each.name === name);
    if (own.length === 0) {
      const names = [...new Set(all.map((each) => each.name))];
      throw new UserError(`There is no token named ${name}.`, suggest(name, names));
    }
    const ended = keepNewest ? own.slice(0, -1) : own;
    await tokens.revoke(ended, shellAccount());
    console.log(`Revoked ${count(ended.length, 'token')} of token:${name}. Runs that it has asked for go on.`);
  });
}
