import { type Context, Hono } from 'hono';
import { SESSION_MS, WebSessions } from '../../bot/web-sessions.ts';
import type { WebParts } from '../caller.ts';
import { sessionOf } from './caller.ts';
import { cookieOf } from './cookie.ts';
import { confirmPage, deadLinkPage } from './sign-in-page.ts';
import { waysToSignIn } from './ways.ts';

const WANTED_MS = 15 * 60_000;
/** A path on this host that fits in a cookie. A browser takes `//` and `/\` for the start of another host. */
const OWN_PAGE = /^\/(?![/\\]|sign-in)[!-~]{0,1000}$/;

export function rememberPage({ services }: WebParts, c: Context, path: string): void {
  if (OWN_PAGE.test(path)) cookieOf(services.config(), c, 'wanted').set(path, WANTED_MS);
}

/** The page that a link opens, and the form that uses the link up. Mount it ahead of the other pages. */
export function signInRoutes(parts: WebParts): Hono {
  const { services } = parts;
  const sessions = new WebSessions(services);
  const currentAccount = async (c: Context) => (await sessionOf(parts, c))?.account;
  const deadLink = async (c: Context) => c.html(await deadLinkPage(waysToSignIn(parts), await currentAccount(c)), 410);

  return new Hono()
    .get('/sign-in', async (c, next) => {
      const code = c.req.query('code');
      if (code === undefined) return next();
      const link = await sessions.link(code);
      return link ? c.html(await confirmPage(code, link.account, await currentAccount(c))) : deadLink(c);
    })
    .post('/sign-in', async (c) => {
      const secret = await sessions.signIn(c.req.query('code') ?? '');
      if (!secret) return deadLink(c);
      const [session, wanted] = [cookieOf(services.config(), c, 'session'), cookieOf(services.config(), c, 'wanted')];
      if (session.value) await sessions.signOut(session.value);
      session.set(secret, SESSION_MS);
      if (wanted.value) wanted.delete();
      return c.redirect(wanted.value && OWN_PAGE.test(wanted.value) ? wanted.value : '/', 303);
    });
}
