import { createRoute } from '@hono/zod-openapi';
import { accessOf, type WebParts } from '../caller.ts';
import { deploymentListOf } from '../fleet/deployments.ts';
import type { Fleet } from '../fleet/fleet.ts';
import { overviewOf } from '../fleet/overview.ts';
import { deploymentList, deploymentsQuery, overview } from './overview-schema.ts';
import { apiRoutes, responses } from './route.ts';

const overviewRoute = createRoute({
  method: 'get',
  path: '/overview',
  summary: 'Read what needs attention, and what it all costs',
  description: 'Each count and total is exact for what the caller may see, at the time of the request.',
  responses: responses('The overview', overview),
});

const deploymentsRoute = createRoute({
  method: 'get',
  path: '/deployments',
  summary: 'List deployments, by name',
  description: 'The deployments that `list` shows to the caller.',
  request: { query: deploymentsQuery },
  responses: responses('One page of deployments', deploymentList),
});

export const overviewRoutes = (parts: WebParts, fleet: Fleet) =>
  apiRoutes()
    .openapi(overviewRoute, async (c) => {
      const context = accessOf(parts, c.var.caller);
      return c.json(await overviewOf(context, await fleet.viewOf(context)), 200);
    })
    .openapi(deploymentsRoute, async (c) => {
      const context = accessOf(parts, c.var.caller);
      return c.json(await deploymentListOf(context, await fleet.viewOf(context), c.req.valid('query')), 200);
    });
