import { Hono } from 'hono';
import { NotFound } from '../lib/user-error.ts';
import { eventRoutes } from './api/events.ts';
import { apiRoutes } from './api/route.ts';
import { runRoutes } from './api/runs/routes.ts';
import type { WebParts } from './caller.ts';
import { errorHandler } from './errors.ts';
import { pageRoutes } from './pages.ts';

export function createApp(parts: WebParts): Hono {
  const api = apiRoutes();
  api.route('/', eventRoutes(parts));
  api.route('/', runRoutes(parts));

  api.all('*', (c) => {
    throw new NotFound(`There is no route ${c.req.method} ${c.req.path}.`, 'See /api/v1/openapi.json for the routes.');
  });
  return new Hono().route('/api/v1', api).route('/', pageRoutes()).onError(errorHandler(parts.log));
}
