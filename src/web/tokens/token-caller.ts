import { API_TOKEN } from '../../secrets/api-token.ts';
import type { Caller, WebParts } from '../caller.ts';
import { HttpError } from '../errors.ts';
import { Tokens, tokenAccount } from './tokens.ts';

function invalidToken(problem: string, name = 'NAME'): HttpError {
  const headers = { 'WWW-Authenticate': 'Bearer realm="muster", error="invalid_token"' };
  return new HttpError(401, problem, `An admin can make a new one with: muster token create ${name}`, headers);
}

/** Returns the caller whose token is in an Authorization header. */
export async function tokenCaller({ services, log }: WebParts, authorization: string): Promise<Caller> {
  const secret = /^bearer +(\S+)$/i.exec(authorization)?.[1] ?? '';
  if (!API_TOKEN.test(secret))
    throw invalidToken('The Authorization header must be "Bearer", a space and a token that starts with muster_api_.');
  const tokens = new Tokens(services);
  const token = await tokens.find(secret);
  if (!token) throw invalidToken('Muster does not know this token. It is mistyped, revoked or for another server.');

  const { name, revokedAt, expiresAt } = token;
  if (revokedAt) throw invalidToken(`This token was revoked at ${new Date(revokedAt).toISOString()}.`, name);
  if (services.now() >= expiresAt)
    throw invalidToken(`This token expired at ${new Date(expiresAt).toISOString()}.`, name);
  await tokens.noteUse(token).catch((err) => log.warn({ err }, "A token's last use was not recorded"));
  return { sender: { ...tokenAccount(name), groups: [] }, channel: '', via: 'api' };
}
