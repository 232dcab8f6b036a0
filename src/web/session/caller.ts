import type { Context } from 'hono';
import { LRUCache } from 'lru-cache';
import { type WebSession, WebSessions } from '../../bot/web-sessions.ts';
import { type ChatPlatform, DeliveryError } from '../../chat/platform.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Caller, WebParts } from '../caller.ts';
import { HttpError } from '../errors.ts';
import { cookieOf } from './cookie.ts';
import { onlyReads } from './guards.ts';
import { howToSignIn } from './ways.ts';

/** How old a look-up of an account may be. */
const LOOK_UP_MS = { read: 45_000, change: 3000, failed: 3000, oldest: 600_000 };
/** Slack allows about 100 look-ups a minute. Open pages take half of those, however many people have one. */
const SLACK_MS_PER_PERSON = 1200;

interface LookUp {
  at: number;
  groups: Promise<string[] | undefined>;
}
const lookUps = new LRUCache<string, LookUp>({ max: 5000, ttl: LOOK_UP_MS.oldest });

function ageForReads({ name }: ChatPlatform): number {
  const people = name === 'slack' ? [...lookUps.keys()].filter((key) => key.startsWith('slack:')).length : 0;
  return Math.max(LOOK_UP_MS.read, people * SLACK_MS_PER_PERSON);
}

function groupsNow({ services, log }: WebParts, platform: ChatPlatform, id: string, maxAgeMs: number) {
  const key = `${platform.name}:${id}`;
  const known = lookUps.get(key);
  if (known && services.now() - known.at < maxAgeMs) return known.groups;
  const groups = platform.currentGroups(id).catch((error: unknown) => {
    lookUps.set(key, { at: services.now(), groups }, { ttl: LOOK_UP_MS.failed });
    log.warn({ account: key, cause: messageOf(error) }, 'Cannot look up an account that is signed in');
    const remedy = error instanceof DeliveryError && error.fault.kind === 'no-access' && error.fault.remedy;
    const problem = `Muster cannot check your chat account. ${messageOf(error)}.`;
    throw new HttpError(503, problem, remedy || 'Try again in a moment, or use Muster in chat.');
  });
  lookUps.set(key, { at: services.now(), groups });
  return groups;
}

export async function sessionOf({ services }: WebParts, c: Context): Promise<WebSession | undefined> {
  const secret = cookieOf(services.config(), c, 'session').value;
  return secret ? new WebSessions(services).session(secret) : undefined;
}

/** A page of another origin cannot add a header, even in a browser that sends neither Origin nor Sec-Fetch-Site. */
export function requirePageHeader(c: Context): void {
  if (onlyReads(c) || c.req.header('x-muster-page') === '1') return;
  throw new HttpError(403, "Only Muster's pages may make a change with a cookie.", 'From a script, use a token.');
}

/** Returns who the request's cookie signs in, with the groups that they are in now. Throws 401 if that is nobody. */
export async function sessionCaller(parts: WebParts, c: Context): Promise<Caller> {
  const session = await sessionOf(parts, c);
  const platform = parts.platforms.find(({ name }) => name === session?.account.platform);
  if (!session || !platform) {
    const nextStep = `${howToSignIn(parts)} From a script, send a token as "Authorization: Bearer TOKEN".`;
    throw new HttpError(401, 'You are not signed in.', nextStep, { 'WWW-Authenticate': 'Bearer' });
  }
  requirePageHeader(c);
  const { account, channel, closedToCards } = session;
  const groups = await groupsNow(parts, platform, account.id, onlyReads(c) ? ageForReads(platform) : LOOK_UP_MS.change);
  if (!groups) throw new HttpError(401, 'Your chat account has left the workspace or server.', howToSignIn(parts));
  const groupsOf = async (id: string) =>
    (await groupsNow(parts, platform, id, LOOK_UP_MS.change).catch(() => [])) ?? [];
  return { sender: { ...account, groups }, channel, via: 'web', closedToCards, groupsOf };
}
