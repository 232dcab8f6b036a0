import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { packagePath } from '../lib/package-root.ts';
import type { WebParts } from './caller.ts';
import { signInRoutes } from './session/sign-in.ts';

/** Serves what scripts/build-pages.js has built. Every page is the same document, which holds no data. */
export function pageRoutes(parts: WebParts): Hono {
  const root = packagePath('dist', 'pages');
  const assets = serveStatic({
    root,
    precompressed: true,
    // An asset's name holds a hash of its content.
    onFound: (_, c) => c.header('Cache-Control', 'public, max-age=31536000, immutable'),
  });
  return new Hono()
    .get('/assets/*', assets, (c) => c.notFound())
    .route('/', signInRoutes(parts))
    .get('*', serveStatic({ root, path: 'index.html' }));
}
