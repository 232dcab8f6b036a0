import type { RequestListener } from 'node:http';
import { configuredPlace } from '../../bot/places.ts';
import type { Config } from '../../config/config.ts';
import { staysLocal } from '../../config/loopback.ts';
import { HttpError, sendRequest } from '../../http/client.ts';
import { parseJson } from '../../lib/json.ts';
import { errorBody } from '../../web/errors.ts';
import { addressOf } from '../../web/server.ts';
import { CHECK_TIMEOUT_MS, type Check, type CheckResult, check, ok, skipped, warning } from './check.ts';
import { listenIfFree } from './listen.ts';

type WebSettings = NonNullable<Config['web']>;

export async function examineWeb(config: Config, web: WebSettings): Promise<Check[]> {
  const address = await check('Web address', () => examineAddress(config, web));
  const hasTokens = config.roles.some(({ to }) => to.some((subject) => subject.startsWith('token:')));
  return hasTokens ? [address, { name: 'Channel for tokens', ...examineChannel(config) }] : [address];
}

async function examineAddress(config: Config, { url, port }: WebSettings): Promise<CheckResult> {
  const address = addressOf(config);
  if (!address || (config.loopbackOnly && !staysLocal(url))) return skipped(`loopbackOnly forbids a call to ${url}`);
  const answer: RequestListener = (_, response) => response.writeHead(401).end('{"problem":"","nextStep":""}');
  const listener = await listenIfFree(address, { title: 'Web server', setting: 'web' }, answer);
  await call(url, port).finally(() => listener?.close());

  if (url.startsWith('http:') && !staysLocal(url)) {
    return warning(`Tokens and cookies go to ${url} unencrypted.`, 'Set web.tls, or put a proxy with TLS in front.');
  }
  return ok(`${url} leads to Muster from this machine${staysLocal(url) ? ', and from no other' : ''}`);
}

/** Calls the API without a token. The form of its refusal identifies it as Muster. */
async function call(url: string, port: number): Promise<void> {
  const remedy = `Check that web.url reaches port ${port} of the bot, and that no other program listens there.`;
  const explain = (reply?: { status: number }) =>
    new HttpError(
      reply?.status,
      reply ? `${url} answers with HTTP ${reply.status}, but not as Muster does.` : `${url} cannot be reached.`,
      remedy,
    );
  const reply = await sendRequest(
    { method: 'GET', url: new URL('/api/v1/me', url), headers: async () => ({}), accepts: () => true, explain },
    { retries: 0, longestWaitMs: 0, timeoutMs: CHECK_TIMEOUT_MS, caSetting: 'NODE_EXTRA_CA_CERTS' },
  );
  if (reply.status !== 401 || !errorBody.safeParse(parseJson(String(reply.body))).success) throw explain(reply);
}

function examineChannel(config: Config): CheckResult {
  const brokers = Object.keys(config.brokers);
  const places = (brokers.length > 0 ? brokers : ['']).map((broker) => configuredPlace(config, broker));
  if (places.includes(undefined)) {
    const problem = 'A token cannot create a deployment on a broker that has no channel for its cards.';
    return warning(problem, 'Set web.channel, such as slack:C0123456789.');
  }
  const names = new Set(places.map((place) => `${place?.platform}:${place?.channel}`));
  return ok(`the cards of a deployment that a token creates go to ${[...names].join(' or ')}`);
}
