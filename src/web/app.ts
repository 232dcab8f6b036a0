import { Hono, type MiddlewareHandler } from 'hono';
import { NotFound } from '../lib/user-error.ts';
import { commandRoutes } from './api/commands.ts';
import { consoleRoutes } from './api/console.ts';
import { eventRoutes } from './api/events.ts';
import { serveOpenApi } from './api/openapi.ts';
import { apiRoutes } from './api/route.ts';
import { runRoutes } from './api/runs/routes.ts';
import { authenticate } from './authenticate.ts';
import type { WebParts } from './caller.ts';
import { errorHandler } from './errors.ts';
import { limitCallers, limitFailures, limitSize } from './limits.ts';
import { pageRoutes } from './pages.ts';

const noStore: MiddlewareHandler = async (c, next) => {
  await next();
  c.res.headers.set('Cache-Control', 'no-store');
};

export function createApp(parts: WebParts): Hono {
  const { now } = parts.services;
  const api = apiRoutes();
  api.use(noStore, limitFailures(now), limitSize);
  serveOpenApi(api);

  // The routes below need a token or a session.
  api.use(authenticate(parts), limitCallers(now));
  api.route('/', commandRoutes(parts));
  api.route('/', eventRoutes(parts));
  api.route('/', consoleRoutes(parts));
  api.route('/', runRoutes(parts));

  api.all('*', (c) => {
    throw new NotFound(`There is no route ${c.req.method} ${c.req.path}.`, 'See /api/v1/openapi.json for the routes.');
  });
  return new Hono().route('/api/v1', api).route('/', pageRoutes()).onError(errorHandler(parts.log));
}
