import type { Context, MiddlewareHandler } from 'hono';
import type { Caller, WebEnv, WebParts } from './caller.ts';
import { sessionCaller } from './session/caller.ts';
import { tokenCaller } from './tokens/token-caller.ts';

async function callerOf(parts: WebParts, c: Context): Promise<Caller> {
  const authorization = c.req.header('Authorization');
  return authorization === undefined ? sessionCaller(parts, c) : tokenCaller(parts, authorization);
}

/** Sets who is asking, or answers 401. */
export const authenticate =
  (parts: WebParts): MiddlewareHandler<WebEnv> =>
  async (c, next) => {
    c.set('caller', await callerOf(parts, c));
    c.set('reauthenticate', () => callerOf(parts, c));
    await next();
  };
