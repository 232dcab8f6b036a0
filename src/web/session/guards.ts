import { isIP } from 'node:net';
import type { Context, MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import type { Config } from '../../config/config.ts';
import { isLoopback, staysLocal } from '../../config/loopback.ts';
import { HttpError } from '../errors.ts';

const SELF = ["'self'"];
const NONE = ["'none'"];

const headers = (strictTransportSecurity: string | false) =>
  secureHeaders({
    contentSecurityPolicy: {
      defaultSrc: NONE,
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: SELF,
      connectSrc: SELF,
      formAction: SELF,
      baseUri: NONE,
      frameAncestors: NONE,
      requireTrustedTypesFor: ["'script'"],
      trustedTypes: NONE,
    },
    // No Referer holds a link's code. With no-referrer, a browser would send the sign-in form with `Origin: null`.
    referrerPolicy: 'strict-origin',
    xFrameOptions: 'DENY',
    strictTransportSecurity,
  });

export const onlyReads = ({ req }: Context): boolean => ['GET', 'HEAD'].includes(req.method);

/** Whether a browser says that a page of another origin sent the request. Another port is another origin. */
function isFromElsewhere({ req }: Context, url: string): boolean {
  const [site, origin] = [req.header('sec-fetch-site'), req.header('origin')];
  if (site && site !== 'same-origin') return true;
  return origin !== undefined && origin !== url && !(staysLocal(origin) && origin === new URL(req.url).origin);
}

/** Whether the request names a host that could be a web site's, whose DNS record now points to loopback. */
function namesAnotherHost({ req }: Context): boolean {
  const host = new URL(req.url).hostname.replace(/^\[|\]$/g, '');
  return host !== 'localhost' && !isIP(host);
}

/** Sets the security headers of every response, and refuses what another site makes a browser send. */
export function browserGuards(config: () => Config): MiddlewareHandler[] {
  const [overHttp, overHttps] = [headers(false), headers('max-age=31536000')];
  return [
    async (c, next) => {
      await (config().web?.url.startsWith('https:') ? overHttps : overHttp)(c, next);
      if (!c.res.headers.has('Cache-Control')) c.res.headers.set('Cache-Control', 'no-store');
    },
    async (c, next) => {
      const { web } = config();
      if (!web) throw new HttpError(503, 'The API and the pages have been turned off.', 'Use Muster in chat.');
      // A proxy may send any Host, so it is checked only where there is no proxy.
      if (isLoopback(web.host) && staysLocal(web.url) && namesAnotherHost(c))
        throw new HttpError(421, 'Muster is not served under this host name.', 'Use localhost, or set web.url.');
      if (!onlyReads(c) && isFromElsewhere(c, web.url))
        throw new HttpError(403, 'This request came from another site, so nothing was done.', `Open ${web.url}.`);
      await next();
    },
  ];
}
