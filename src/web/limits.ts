import { getConnInfo } from '@hono/node-server/conninfo';
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { accountText } from '../deployments/personal-keys.ts';
import { Throttle } from '../http/throttle.ts';
import { isContainer } from '../lib/json.ts';
import type { WebEnv } from './caller.ts';
import { HttpError, SEE_ROUTES } from './errors.ts';

/** A command has at most 2,000 characters, but a form has that many in each field. */
const MOST_BODY_KIB = 64;
const MOST_DEPTH = 8;
/** In ten seconds, on one bot. An open page makes several reads for each change, and a person may have many open. */
export const MOST_REQUESTS = { reads: 600, commands: 100, failures: 50 };

export const limitSize = bodyLimit({
  maxSize: MOST_BODY_KIB * 1024,
  onError() {
    // The rest of the body is never read, so the connection cannot carry another request.
    throw new HttpError(413, `The body is larger than ${MOST_BODY_KIB} KiB.`, SEE_ROUTES, { Connection: 'close' });
  },
});

const isDeeperThan = (depth: number, value: unknown): boolean =>
  isContainer(value) && (depth === 0 || Object.values(value).some((each) => isDeeperThan(depth - 1, each)));

/** Refuses a body that is not JSON, or is too deep. Hono's validator would take the first for an empty object. */
export const requireJson: MiddlewareHandler = async (c, next) => {
  if (!/^application\/json\s*(;|$)/i.test(c.req.header('Content-Type') ?? ''))
    throw new HttpError(415, 'The body must be JSON.', 'Send the header "Content-Type: application/json".');
  const body: unknown = await c.req.json().catch(() => {
    throw new HttpError(400, 'The body is not valid JSON.', SEE_ROUTES);
  });
  if (isDeeperThan(MOST_DEPTH, body))
    throw new HttpError(400, `The body is nested more than ${MOST_DEPTH} levels deep.`, SEE_ROUTES);
  await next();
};

function limiter(most: number, what: string, now: () => number): (caller: string) => void {
  const throttle = new Throttle(most, now);
  return (caller) => {
    if (throttle.allows(caller)) return;
    const seconds = String(throttle.secondsLeft());
    const problem = `Muster takes at most ${most} ${what} in 10 seconds.`;
    throw new HttpError(429, problem, `Try again in ${seconds} s.`, { 'Retry-After': seconds });
  };
}

/** Counts reads and commands apart, so that a person's open pages cannot use up their clicks. */
export function limitCallers(now: () => number): MiddlewareHandler<WebEnv> {
  const countRead = limiter(MOST_REQUESTS.reads, 'reads from one account', now);
  const countCommand = limiter(MOST_REQUESTS.commands, 'commands from one account', now);
  return (c, next) => {
    (c.req.method === 'POST' ? countCommand : countRead)(accountText(c.var.caller.sender));
    return next();
  };
}

/**
 * Answers 429 to an address that keeps sending bad tokens (401) or sign-in links (410). A good one is never held back,
 * since everyone behind a proxy has one address. Both are too long to guess at any rate.
 */
export function limitFailures(now: () => number): MiddlewareHandler {
  const countFailure = limiter(MOST_REQUESTS.failures, 'bad tokens or sign-ins from one address', now);
  return async (c, next) => {
    await next();
    const isAttempt = c.req.method === 'POST' || c.req.header('Authorization');
    if (c.res.status === 410 || (c.res.status === 401 && isAttempt)) countFailure(getConnInfo(c).remote.address ?? '');
  };
}
