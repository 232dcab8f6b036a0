import { createRoute, z } from '@hono/zod-openapi';
import { accessOf, type WebParts } from '../../caller.ts';
import { apiRoutes, responses } from '../route.ts';
import { deploymentBodyOf } from './body.ts';
import { deploymentBody, listQuery } from './schema.ts';

const readDeployment = createRoute({
  method: 'get',
  path: '/deployments/{name}',
  summary: 'Read a deployment',
  description: 'What `status`, `machines` and `outputs` show, its nodes, and the commands that the caller may send.',
  request: { params: z.object({ name: z.string().max(200).describe("The deployment's name") }), query: listQuery },
  responses: responses('The deployment', deploymentBody),
});

export const deploymentRoutes = (parts: WebParts) =>
  apiRoutes().openapi(readDeployment, async (c) => {
    const access = accessOf(parts, c.var.caller);
    return c.json(await deploymentBodyOf(access, c.req.valid('param').name, c.req.valid('query')), 200);
  });
