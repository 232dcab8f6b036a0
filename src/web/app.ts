import { Hono } from 'hono';
import { NotFound } from '../lib/user-error.ts';
import { eventRoutes } from './api/events.ts';
import { apiRoutes } from './api/route.ts';
import type { WebParts } from './caller.ts';
import { errorHandler } from './errors.ts';
import { pageRoutes } from './pages.ts';
import { sessionCaller } from './session/caller.ts';
import { browserGuards } from './session/guards.ts';
import { meRoutes, signedOutRoutes } from './session/routes.ts';

export function createApp(parts: WebParts): Hono {
  const api = apiRoutes();
  api.route('/', signedOutRoutes(parts));
  api.use(async (c, next) => {
    c.set('reauthenticate', () => sessionCaller(parts, c));
    c.set('caller', await c.var.reauthenticate());
    await next();
  });
  api.route('/', meRoutes(parts));
  api.route('/', eventRoutes(parts));

  api.all('*', (c) => {
    throw new NotFound(`There is no route ${c.req.method} ${c.req.path}.`, 'See /api/v1/openapi.json for the routes.');
  });
  return new Hono()
    .use(...browserGuards(parts.services.config))
    .route('/api/v1', api)
    .route('/', pageRoutes(parts))
    .onError(errorHandler(parts.log));
}
