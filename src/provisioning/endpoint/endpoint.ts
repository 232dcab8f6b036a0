import type { RequestListener } from 'node:http';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Config } from '../../config/config.ts';
import { type Address, type Listener, listen, type UpgradeListener } from '../../http/listener.ts';
import { repeat } from '../../lib/repeat.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { Services } from '../../runs/services.ts';
import { joinHandlers } from './handler.ts';

const FOLLOW_MS = 1000;

class PortTaken extends UserError {}

export const JOIN_ENDPOINT = { title: 'Join endpoint', setting: 'join' };

export interface Endpoint {
  /** For the log, such as `Join endpoint`. */
  title: string;
  /** Its section of muster.yaml. */
  setting: string;
  address(): Address | undefined;
  handler: RequestListener;
  upgrade?: UpgradeListener;
  /** How long a whole request may take to arrive, where bodies are large. */
  bodyMs?: number;
}

export function joinAddressOf({ join, loopbackOnly, readSecret }: Config): Address | undefined {
  if (!join) return undefined;
  const host = join.host ?? (loopbackOnly ? '127.0.0.1' : undefined);
  const tls = join.tls && {
    cert: readSecret(join.tls.cert, 'join.tls.cert'),
    key: readSecret(join.tls.key, 'join.tls.key'),
  };
  return { host, port: join.port, tls };
}

export function checkTls({ tls }: Address, { setting }: Pick<Endpoint, 'setting'>): void {
  try {
    if (tls) createSecureContext(tls);
  } catch (error) {
    throw new UserError(
      `${setting}.tls cannot be used (${messageOf(error)}).`,
      'Give a certificate and its own key, as PEM.',
    );
  }
}

export function listenProblem(
  error: NodeJS.ErrnoException,
  { port }: Address,
  { title, setting }: Pick<Endpoint, 'title' | 'setting'>,
): UserError {
  return error.code === 'EADDRINUSE'
    ? new PortTaken(`Port ${port} is in use.`, `This bot will take calls once it is free. Else change ${setting}.port.`)
    : new UserError(
        `The ${title.toLowerCase()} cannot listen (${error.message}).`,
        `Check ${setting}.host and ${setting}.port.`,
      );
}

export async function startJoinEndpoint(services: Services, log: Logger): Promise<() => Promise<void>> {
  const address = () => joinAddressOf(services.config());
  const { handler, upgrade, close } = joinHandlers(services, log);
  const stop = await keepListening({ ...JOIN_ENDPOINT, address, handler, upgrade }, log);
  return () => stop().then(close);
}

/** Serves an endpoint, and restarts it when its address or certificate changes. Returns a function that stops it. */
export async function keepListening(endpoint: Endpoint, log: Logger): Promise<() => Promise<void>> {
  const { title, handler, bodyMs, upgrade } = endpoint;
  let current: { address: Address; listener: Listener } | undefined;
  let lastFailure = '';

  async function follow(): Promise<void> {
    const address = endpoint.address();
    if (isDeepStrictEqual(address, current?.address)) return;
    if (address) checkTls(address, endpoint);
    await current?.listener.close();
    current = undefined;
    if (!address) return;
    const listener = await listen(address, handler, undefined, bodyMs, upgrade).catch((error) =>
      Promise.reject(listenProblem(error, address, endpoint)),
    );
    listener.server.on('error', logFailure);
    current = { address, listener };
    lastFailure = '';
    log.info(`The ${title.toLowerCase()} listens on port ${address.port}`);
  }

  function logFailure(error: unknown): void {
    if (lastFailure !== messageOf(error)) log.warn(`${title}: ${messageOf(error)}`);
    lastFailure = messageOf(error);
  }

  // Two bots on one host share a configuration, and so a port. The second bot waits until the port is free.
  await follow().catch((error) => (error instanceof PortTaken ? logFailure(error) : Promise.reject(error)));
  const stopFollowing = repeat(FOLLOW_MS, follow, logFailure);
  return async () => {
    await stopFollowing();
    await current?.listener.close();
  };
}
