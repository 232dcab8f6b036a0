import type { Context, MiddlewareHandler } from 'hono';
import type { Caller, WebEnv, WebParts } from './caller.ts';
import { HttpError } from './errors.ts';
import { tokenCaller } from './tokens/token-caller.ts';

async function callerOf(parts: WebParts, c: Context): Promise<Caller> {
  const authorization = c.req.header('Authorization');
  if (authorization !== undefined) return tokenCaller(parts, authorization);
  throw new HttpError(
    401,
    'This request has no token, and nobody is signed in.',
    `Send the header "Authorization: Bearer TOKEN", or get a sign-in link in chat with: /${parts.listener.root} web`,
  );
}

/** Sets who is asking, or answers 401. */
export const authenticate =
  (parts: WebParts): MiddlewareHandler<WebEnv> =>
  async (c, next) => {
    c.set('caller', await callerOf(parts, c));
    c.set('reauthenticate', () => callerOf(parts, c));
    await next();
  };
