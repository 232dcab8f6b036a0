import { createRoute, z } from '@hono/zod-openapi';
import { WebSessions } from '../../bot/web-sessions.ts';
import { grantsOf, personOf, roleIn } from '../../policy/rights.ts';
import { apiRoutes, responses } from '../api/route.ts';
import type { WebParts } from '../caller.ts';
import { requirePageHeader } from './caller.ts';
import { cookieOf } from './cookie.ts';
import { me, signInHelp } from './schemas.ts';
import { rememberPage } from './sign-in.ts';
import { waysToSignIn } from './ways.ts';

export const meRoutes = (parts: WebParts) =>
  apiRoutes().openapi(
    createRoute({
      method: 'get',
      path: '/me',
      operationId: 'getMe',
      summary: 'Show who is asking',
      responses: responses('The caller', me),
    }),
    (c) => {
      const config = parts.services.config();
      const { sender, channel } = c.var.caller;
      const [person, role] = [personOf(config, sender), roleIn(grantsOf(config, sender), { channel }) ?? null];
      return c.json({ account: me.shape.account.parse(sender), person, channel, role, root: parts.listener.root }, 200);
    },
  );

/** These need no caller. So a person can sign out while the chat service is down. */
export const signedOutRoutes = (parts: WebParts) =>
  apiRoutes()
    .openapi(
      createRoute({
        method: 'post',
        path: '/sign-in-help',
        operationId: 'getSignInHelp',
        summary: 'Say how to sign in, and remember the page to open afterwards',
        description: 'For the pages. It needs the header `X-Muster-Page: 1`.',
        security: [],
        request: { query: z.object({ wanted: z.string().describe('The path of the page') }) },
        responses: responses('How to get a link', signInHelp),
      }),
      (c) => {
        requirePageHeader(c);
        rememberPage(parts, c, c.req.valid('query').wanted);
        return c.json({ ways: waysToSignIn(parts) }, 200);
      },
    )
    .openapi(
      createRoute({
        method: 'post',
        path: '/sign-out',
        operationId: 'signOut',
        summary: "End this browser's session",
        description: 'For the pages. It needs the header `X-Muster-Page: 1`.',
        security: [],
        responses: responses('The session has ended, if there was one', z.object({})),
      }),
      async (c) => {
        requirePageHeader(c);
        const cookie = cookieOf(parts.services.config(), c, 'session');
        if (cookie.value) await new WebSessions(parts.services).signOut(cookie.value);
        cookie.delete();
        return c.json({}, 200);
      },
    );
