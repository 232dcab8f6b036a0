import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { text } from 'node:stream/consumers';
import { request } from 'undici';
import { WebSocket } from 'ws';
import type { Config } from '../../config/config.ts';
import { isLoopback } from '../../config/loopback.ts';
import { type JoinSettings, readText } from '../../config/sections/join.ts';
import { createDispatcher } from '../../http/dispatcher.ts';
import type { UpgradeListener } from '../../http/listener.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { JOIN_ENDPOINT, joinAddressOf } from '../../provisioning/endpoint/endpoint.ts';
import { NOT_FOUND, REFUSED, rawReply } from '../../provisioning/endpoint/replies.ts';
import { CHECK_TIMEOUT_MS, type CheckGroup, check, ok, skipped, warning } from './check.ts';
import { listenIfFree } from './listen.ts';
import { hasRunners } from './runners.ts';

const answer: RequestListener = (_, response) => response.writeHead(NOT_FOUND.status).end(NOT_FOUND.text);
const refuse: UpgradeListener = (_, socket) => socket.on('error', () => {}).end(rawReply(REFUSED));

export const examineJoin: CheckGroup = async (config) => [
  await check('Join address', async () => {
    const { join, loopbackOnly } = config;
    const address = joinAddressOf(config);
    if (!join || !address) return skipped('there is none, so Ansible joins machines up over SSH');

    const listener = await listenIfFree(address, JOIN_ENDPOINT, answer, refuse);
    await call(config, join).finally(() => listener?.close());
    if (loopbackOnly || !isLoopback(new URL(join.url).hostname.replace(/^\[|\]$/g, ''))) {
      return ok(`${join.url} leads to Muster from this machine`);
    }
    return warning(`${join.url} is on loopback.`, 'Set join.url to an address that machines in the cloud can reach.');
  }),
];

/** Calls the join URL without a token. The endpoint answers "not found", and the exact text identifies it as Muster. */
async function call(config: Config, { url, ca, port }: JoinSettings): Promise<void> {
  const remedy = `Check that join.url reaches port ${port} of the bot, with a certificate that machines trust or that is in join.ca.`;
  const trusted = ca && readText(config.folder, ca);
  const dispatcher = createDispatcher({ tls: { ca: trusted } });
  try {
    const { statusCode, body } = await request(`${url}/join/doctor`, {
      dispatcher,
      signal: AbortSignal.timeout(CHECK_TIMEOUT_MS),
    });
    if ((await body.text()) !== NOT_FOUND.text)
      throw new UserError(`${url} answers with HTTP ${statusCode}, but not as Muster does.`, remedy);
    if (hasRunners(config)) await callAsRunner(url, trusted);
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`${url} cannot be reached (${messageOf(error)}).`, remedy);
  } finally {
    await dispatcher.destroy();
  }
}

/** Only a request that is still a WebSocket's when it arrives is refused for its missing token. */
async function callAsRunner(url: string, ca: string | undefined): Promise<void> {
  const socket = new WebSocket(`${url}/join/doctor-1/runner`, { ca, handshakeTimeout: CHECK_TIMEOUT_MS });
  const [, response] = await once(socket, 'unexpected-response');
  if ((await text(response)) === REFUSED.text) return;
  throw new UserError(
    `A WebSocket to ${url} does not reach Muster (HTTP ${response.statusCode}), so no runner can connect.`,
    'Let every proxy and load balancer on the way pass the Upgrade and Connection headers.',
  );
}
