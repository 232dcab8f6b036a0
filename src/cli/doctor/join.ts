import type { RequestListener } from 'node:http';
import { request } from 'undici';
import type { Config } from '../../config/config.ts';
import { isLoopback } from '../../config/loopback.ts';
import { type JoinSettings, readText } from '../../config/sections/join.ts';
import { createDispatcher } from '../../http/dispatcher.ts';
import { type Address, type Listener, listen, type UpgradeListener } from '../../http/listener.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { checkTls, JOIN_ENDPOINT, joinAddressOf, listenProblem } from '../../provisioning/endpoint/endpoint.ts';
import { NOT_FOUND, REFUSED, rawReply } from '../../provisioning/endpoint/replies.ts';
import { CHECK_TIMEOUT_MS, type CheckGroup, check, ok, skipped, warning } from './check.ts';
import { hasRunners } from './runners.ts';

const WEBSOCKET = { 'sec-websocket-version': '13', 'sec-websocket-key': Buffer.alloc(16).toString('base64') };

export const examineJoin: CheckGroup = async (config) => [
  await check('Join address', async () => {
    const { join, loopbackOnly } = config;
    const address = joinAddressOf(config);
    if (!join || !address) return skipped('there is none, so Ansible joins machines up over SSH');

    const listener = await listenIfFree(address);
    await call(config, join).finally(() => listener?.close());
    if (loopbackOnly || !isLoopback(new URL(join.url).hostname.replace(/^\[|\]$/g, ''))) {
      return ok(`${join.url} leads to Muster from this machine`);
    }
    return warning(`${join.url} is on loopback.`, 'Set join.url to an address that machines in the cloud can reach.');
  }),
];

/** Listens on the join address if no bot does, so that the host name, proxy and certificate can be tested. */
async function listenIfFree(address: Address): Promise<Listener | undefined> {
  checkTls(address, JOIN_ENDPOINT);
  const answer: RequestListener = (_, response) => response.writeHead(NOT_FOUND.status).end(NOT_FOUND.text);
  const refuse: UpgradeListener = (_, socket) => socket.on('error', () => {}).end(rawReply(REFUSED));
  return listen(address, answer, undefined, undefined, refuse).catch((error) =>
    error.code === 'EADDRINUSE' ? undefined : Promise.reject(listenProblem(error, address, JOIN_ENDPOINT)),
  );
}

/** Calls the join URL without a token. The endpoint answers "not found", and the exact text identifies it as Muster. */
async function call(config: Config, { url, ca, port }: JoinSettings): Promise<void> {
  const remedy = `Check that join.url reaches port ${port} of the bot, with a certificate that machines trust or that is in join.ca.`;
  const dispatcher = createDispatcher({ tls: { ca: ca && readText(config.folder, ca) } });
  const options = { dispatcher, signal: AbortSignal.timeout(CHECK_TIMEOUT_MS) };
  try {
    const { statusCode, body } = await request(`${url}/join/doctor`, options);
    if ((await body.text()) !== NOT_FOUND.text)
      throw new UserError(`${url} answers with HTTP ${statusCode}, but not as Muster does.`, remedy);
    if (!hasRunners(config)) return;
    const upgrade = await request(`${url}/join/doctor-1/runner`, { ...options, upgrade: 'websocket', headers: WEBSOCKET });
    if ((await upgrade.body.text()) !== REFUSED.text)
      throw new UserError(
        `A WebSocket to ${url} does not reach Muster (HTTP ${upgrade.statusCode}), so no runner can connect.`,
        'Let every proxy and load balancer on the way pass the Upgrade and Connection headers.',
      );
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`${url} cannot be reached (${messageOf(error)}).`, remedy);
  } finally {
    await dispatcher.destroy();
  }
}
