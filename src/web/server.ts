import { getRequestListener } from '@hono/node-server';
import type { Config } from '../config/config.ts';
import type { Address } from '../http/listener.ts';
import { keepListening } from '../provisioning/endpoint/endpoint.ts';
import { createApp } from './app.ts';
import type { WebParts } from './caller.ts';
import { Fleet } from './fleet/fleet.ts';

export function addressOf({ web, readSecret }: Config): Address | undefined {
  if (!web) return undefined;
  const tls = web.tls && {
    cert: readSecret(web.tls.cert, 'web.tls.cert'),
    key: readSecret(web.tls.key, 'web.tls.key'),
  };
  return { host: web.host, port: web.port, tls };
}

/** Serves the API and the pages. Returns a function that stops the server. */
export async function startWeb(parts: WebParts): Promise<() => Promise<void>> {
  const fleet = new Fleet(parts.services);
  // The adapter would otherwise replace Request and Response for the whole process, the chat SDKs included.
  const handler = getRequestListener(createApp(parts, fleet).fetch, { overrideGlobalObjects: false });
  const stopListening = await keepListening(
    { title: 'Web', setting: 'web', address: () => addressOf(parts.services.config()), handler },
    parts.log,
  );
  const stopFleet = fleet.keepFresh(parts.log);
  return () => stopListening().finally(stopFleet);
}
