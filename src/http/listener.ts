import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';

export interface Address {
  /** Without one, every interface. */
  host?: string;
  port: number;
  tls?: { cert: string; key: string };
}

/** Handles a request to change protocols. It calls `keep` for a connection that it has accepted, and then owns. */
export type UpgradeListener = (request: IncomingMessage, socket: Socket, head: Buffer, keep: () => void) => void;

export interface Listener {
  server: Server;
  close(): Promise<void>;
}

const REQUEST_MS = 10_000;
const MOST_CONNECTIONS = 4096;
/** A proxy is one address, and holds a connection for each call that is under way. */
const MOST_CONNECTIONS_PER_ADDRESS = 512;

/** How many of an address's connections to a port carry a stream of events, by port and address. */
const exempt = new Map<string, number>();
const endsOf = ({ localPort, remoteAddress }: Socket) => `${localPort} ${remoteAddress}`;

/** For a long response to a known caller, so that the pages behind one proxy cannot use up its connections. */
export function exemptFromAddressLimit({ socket }: IncomingMessage, response: ServerResponse): void {
  if (socket.destroyed) return;
  const ends = endsOf(socket);
  exempt.set(ends, (exempt.get(ends) ?? 0) + 1);
  response.once('close', () => {
    const left = (exempt.get(ends) ?? 1) - 1;
    if (left > 0) exempt.set(ends, left);
    else exempt.delete(ends);
  });
}

/** An HTTP server on which no caller can stay for long, or take up every connection. */
export async function listen(
  address: Address,
  handler: RequestListener,
  requestMs = REQUEST_MS,
  bodyMs = requestMs,
  upgrade?: UpgradeListener,
): Promise<Listener> {
  const { host, port, tls } = address;
  const limits = { requestTimeout: bodyMs, headersTimeout: requestMs, connectionsCheckingInterval: requestMs / 10 };
  const server = tls
    ? createTlsServer({ ...limits, ...tls, handshakeTimeout: requestMs }, handler)
    : createServer(limits, handler);
  server.maxConnections = MOST_CONNECTIONS;
  server.timeout = Math.max(requestMs * 3, bodyMs);

  const open = new Map<string | undefined, Set<Socket>>();
  function forget(socket: Socket, from: string | undefined): void {
    const sockets = open.get(from);
    if (sockets?.delete(socket) && sockets.size === 0) open.delete(from);
  }
  server.on('connection', (socket: Socket) => {
    const from = socket.remoteAddress;
    const sockets = open.get(from) ?? new Set();
    if (sockets.size - (exempt.get(endsOf(socket)) ?? 0) >= MOST_CONNECTIONS_PER_ADDRESS) return void socket.destroy();
    open.set(from, sockets.add(socket));
    socket.once('close', () => forget(socket, from));
  });

  if (upgrade) {
    server.on('upgrade', (request: IncomingMessage, socket: Socket, head: Buffer) =>
      upgrade(request, socket, head, () => {
        if (socket.destroyed) return;
        // A kept connection counts towards no limit, and outlives the listener, as when a certificate is renewed.
        const sockets = open.get(socket.remoteAddress) ?? [];
        const tcp = [...sockets].find(({ remotePort }) => remotePort === socket.remotePort);
        if (tcp) forget(tcp, socket.remoteAddress);
        server.maxConnections++;
        socket.once('close', () => server.maxConnections--);
      }),
    );
  }

  await once(server.listen({ host, port }), 'listening');
  return {
    server,
    async close() {
      const closed = once(server.close(), 'close');
      for (const sockets of open.values()) for (const socket of sockets) socket.destroy();
      const keepsSome = server.maxConnections > MOST_CONNECTIONS;
      if (!keepsSome) await closed;
    },
  };
}
