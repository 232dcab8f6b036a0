import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { Config } from '../../config/config.ts';
import { shortDigest } from '../../lib/digest.ts';

/** One of Muster's cookies, in one request and its response. */
export function cookieOf({ web }: Config, c: Context, purpose: 'session' | 'wanted') {
  const url = web?.url ?? '';
  // A browser shares cookies between the ports of a host, so each installation has names of its own.
  const name = `muster-${purpose}-${shortDigest(url, 8)}`;
  const prefix = url.startsWith('https:') ? 'host' : undefined;
  // With Strict, a person who follows a card's link would arrive signed out.
  const options = { httpOnly: true, sameSite: 'Lax', path: '/', prefix } as const;
  return {
    value: prefix ? getCookie(c, name, prefix) : getCookie(c, name),
    set: (value: string, lifeMs: number) => setCookie(c, name, value, { ...options, maxAge: lifeMs / 1000 }),
    delete: () => void deleteCookie(c, name, options),
  };
}
