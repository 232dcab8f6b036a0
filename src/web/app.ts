import { Hono } from 'hono';
import { NotFound } from '../lib/user-error.ts';
import { commandRoutes } from './api/commands.ts';
import { consoleRoutes } from './api/console.ts';
import { deploymentRoutes } from './api/deployment/routes.ts';
import { eventRoutes } from './api/events.ts';
import { historyRoutes } from './api/history.ts';
import { serveOpenApi } from './api/openapi.ts';
import { overviewRoutes } from './api/overview.ts';
import { apiRoutes } from './api/route.ts';
import { runRoutes } from './api/runs/routes.ts';
import { authenticate } from './authenticate.ts';
import type { WebParts } from './caller.ts';
import { errorHandler } from './errors.ts';
import { Fleet } from './fleet/fleet.ts';
import { requestsGiveWay } from './give-way.ts';
import { limitCallers, limitFailures, limitSize } from './limits.ts';
import { pageRoutes } from './pages.ts';
import { browserGuards } from './session/guards.ts';
import { meRoutes, signedOutRoutes } from './session/routes.ts';

export function createApp(parts: WebParts, fleet = new Fleet(parts.services)): Hono {
  const { now } = parts.services;
  const api = apiRoutes();
  api.use(limitSize);
  serveOpenApi(api);
  api.route('/', signedOutRoutes(parts));

  // The routes below need a token or a session.
  api.use(authenticate(parts), limitCallers(now), requestsGiveWay());
  api.route('/', meRoutes(parts));
  api.route('/', commandRoutes(parts));
  api.route('/', deploymentRoutes(parts));
  api.route('/', eventRoutes(parts));
  api.route('/', consoleRoutes(parts));
  api.route('/', overviewRoutes(parts, fleet));
  api.route('/', historyRoutes(parts));
  api.route('/', runRoutes(parts));

  api.all('*', (c) => {
    throw new NotFound(`There is no route ${c.req.method} ${c.req.path}.`, 'See /api/v1/openapi.json for the routes.');
  });
  return new Hono()
    .use(...browserGuards(parts.services.config), limitFailures(now))
    .route('/api/v1', api)
    .route('/', pageRoutes(parts))
    .onError(errorHandler(parts.log));
}
