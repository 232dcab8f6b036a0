import type { IncomingMessage, RequestListener } from 'node:http';
import type { Logger } from 'pino';
import { MachineTokens } from '../../deployments/machines/tokens.ts';
import type { UpgradeListener } from '../../http/listener.ts';
import { Throttle } from '../../http/throttle.ts';
import type { Services } from '../../runs/services.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import { JoinService } from './join-service.ts';
import * as replies from './replies.ts';
import { RunnerService } from './runner-service.ts';

const ROUTES = new Map<string, 'script' | 'report' | 'heartbeat'>([
  ['GET script', 'script'],
  ['POST report', 'report'],
  ['POST heartbeat', 'heartbeat'],
]);
/** A proxy may or may not strip the path that it serves Muster under. */
const PATH = /\/join\/([a-z][a-z0-9-]{0,60}-\d{1,6})\/([a-z]+)$/;
/** `probe` tests a runner's settings, and leaves the machine's open connection alone. */
const WEBSOCKET_VERBS = ['runner', 'probe'];
const CALLS_PER_WINDOW = 30;
const RETRY_AFTER_SECONDS = '5';

/** Returns the join endpoint's handlers, and the function that closes the runners' connections. */
export function joinHandlers(services: Services, log: Logger) {
  const tokens = new MachineTokens(services);
  const service = new JoinService(services, tokens);
  const runners = new RunnerService(services, log);
  // Machines are rate-limited by token, and unauthenticated callers by IP address. A flood through a shared NAT or
  // proxy therefore blocks no machine.
  const machines = new Throttle(CALLS_PER_WINDOW, services.now);
  const unauthenticated = new Throttle(CALLS_PER_WINDOW, services.now);

  const refusal = (request: IncomingMessage, reply: replies.Reply) =>
    new replies.EarlyReply(unauthenticated.allows(request.socket.remoteAddress ?? '') ? reply : replies.TOO_MANY);

  async function callerOf(request: IncomingMessage, machine: string) {
    const token = request.headers.authorization?.replace(/^Bearer /i, '') ?? '';
    const kind = await tokens.kindOf(token, machine);
    if (!kind) throw refusal(request, replies.REFUSED);
    if (!machines.allows(token)) throw new replies.EarlyReply(replies.TOO_MANY);
    return { machine, token, kind };
  }

  async function answer(request: IncomingMessage): Promise<replies.Reply> {
    if (Number(request.headers['content-length']) > replies.MOST_BODY_BYTES) throw refusal(request, replies.TOO_LARGE);
    const [, machine, verb = ''] = PATH.exec(request.url ?? '') ?? [];
    const route = ROUTES.get(`${request.method} ${verb}`);
    if (!machine || !route)
      throw refusal(request, WEBSOCKET_VERBS.includes(verb) ? replies.NOT_WEBSOCKET : replies.NOT_FOUND);

    const reply = await service[route]({ ...(await callerOf(request, machine)), body: await bodyOf(request) });
    if (route === 'report' && reply !== replies.SCRIPT_FAILED) log.info(`${machine} called in`);
    return reply;
  }

  const upgrade: UpgradeListener = async (request, socket, head, keep) => {
    socket.on('error', () => {});
    try {
      const [, machine, verb = ''] = PATH.exec(request.url ?? '') ?? [];
      if (!machine || !WEBSOCKET_VERBS.includes(verb)) throw refusal(request, replies.NOT_FOUND);
      const { token, kind } = await callerOf(request, machine);
      if (kind !== 'runner' || !(await runners.isValid(machine, token))) throw new replies.EarlyReply(replies.REFUSED);
      if (verb === 'probe') throw new replies.EarlyReply({ status: 204 });
      keep();
      runners.accept(machine, token, request, socket, head);
    } catch (error) {
      socket.end(replies.rawReply(replyTo(error)), () => socket.destroy());
    }
  };

  function replyTo(error: unknown): replies.Reply {
    if (error instanceof replies.EarlyReply) return error.reply;
    if (error instanceof RedisUnavailable) return replies.UNAVAILABLE_REPLY;
    log.error({ err: error }, 'A call to the join endpoint broke');
    return replies.INTERNAL_ERROR_REPLY;
  }

  const handler: RequestListener = async (request, response) => {
    const { status, text } = await answer(request).catch(replyTo);
    response.writeHead(status, {
      'content-type': 'text/plain; charset=utf-8',
      'cache-control': 'no-store',
      // Close the connection, so that the server does not wait for an unread body.
      connection: 'close',
      ...((status === 429 || status === 503) && { 'retry-after': RETRY_AFTER_SECONDS }),
    });
    response.end(text);
  };
  return { handler, upgrade, close: () => runners.close() };
}

function bodyOf(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const cutOff = () => reject(new replies.EarlyReply(replies.MALFORMED));
    if (request.destroyed) return cutOff();
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > replies.MOST_BODY_BYTES) reject(new replies.EarlyReply(replies.TOO_LARGE));
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', cutOff);
  });
}
