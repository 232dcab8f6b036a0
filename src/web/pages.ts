import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { packagePath } from '../lib/package-root.ts';

/** Serves what scripts/build-pages.js has built. Every page is the same document, which holds no data. */
export function pageRoutes(): Hono {
  const root = packagePath('dist', 'pages');
  return new Hono()
    .get('/assets/*', serveStatic({ root }), (c) => c.notFound())
    .get('*', serveStatic({ root, path: 'index.html' }));
}
