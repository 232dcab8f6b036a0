import { createRoute, z } from '@hono/zod-openapi';
import { packagePath } from '../../lib/package-root.ts';
import { requirePackage } from '../../lib/require-package.ts';
import { type apiRoutes, responses } from './route.ts';

const route = createRoute({
  method: 'get',
  path: '/openapi.json',
  operationId: 'getOpenApi',
  summary: 'Get this document',
  security: [],
  responses: responses('An OpenAPI 3.1 document', z.looseObject({ openapi: z.string() })),
});

/** Serves the description of every route that `api` has by the time of the first request. */
export function serveOpenApi(api: ReturnType<typeof apiRoutes>): void {
  const description = 'A token that `muster token create NAME` printed';
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer', description });
  api.openAPIRegistry.registerPath(route);
  let document: string | undefined;
  api.get(route.path, (c) => {
    document ??= JSON.stringify(
      api.getOpenAPI31Document({
        openapi: '3.1.0',
        info: { title: 'Muster', version: requirePackage(packagePath('package.json')).version },
        servers: [{ url: '/api/v1' }],
        security: [{ token: [] }],
      }),
    );
    return c.body(document, 200, { 'Content-Type': 'application/json' });
  });
}
