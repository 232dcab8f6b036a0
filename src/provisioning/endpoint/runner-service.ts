import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import type { WebSocketServer } from 'ws';
import { runnerIdIn } from '../../deployments/machines/tokens.ts';
import { HEADER_BYTES, MOST_PAYLOAD_BYTES, runnerIdOf } from '../../deployments/runners/frames.ts';
import { requirePackage } from '../../lib/require-package.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Services } from '../../runs/services.ts';
import { prefixOf } from '../../stacks/parts.ts';
import { RunnerRelay } from './runner-relay.ts';

/** Well within the idle timeouts of load balancers, the shortest of which are 30 seconds. */
const CHECK_EVERY_MS = 10_000;
const RECORD_LIFE_MS = 1000;

/** Holds the connections of the runners that have called this bot, for as long as their machines are on record. */
export class RunnerService {
  readonly #relays = new Set<RunnerRelay>();
  /** Runner ids by machine name prefix. The machines of a cluster connect together, and share one reading. */
  readonly #onRecord: LRUCache<string, Set<string>>;
  #server?: WebSocketServer;

  constructor(
    private readonly services: Services,
    private readonly log: Logger,
  ) {
    this.#onRecord = new LRUCache({
      max: 10_000,
      ttl: RECORD_LIFE_MS,
      async fetchMethod(prefix) {
        const deployments = await services.deployments.withPrefix(prefix);
        return new Set(deployments.flatMap(({ machines }) => machines.map(runnerIdOf)));
      },
    });
  }

  /** Whether the instance that a runner's token was issued for still exists. A refusal is never from the cache. */
  async isValid(machine: string, token: string): Promise<boolean> {
    const has = async (forceRefresh: boolean) =>
      (await this.#onRecord.forceFetch(prefixOf(machine), { forceRefresh })).has(runnerIdIn(token));
    return (await has(false)) || has(true);
  }

  accept(machine: string, token: string, request: IncomingMessage, socket: Duplex, head: Buffer): void {
    this.#server ??= createServer();
    this.#server.handleUpgrade(request, socket, head, (webSocket) => {
      const relay = new RunnerRelay(webSocket, this.services.store.channels, runnerIdIn(token));
      const timer = setInterval(async () => {
        // While Redis is down, the machine keeps its connection.
        if (await this.isValid(machine, token).catch(() => true)) relay.check();
        else relay.close();
      }, CHECK_EVERY_MS);
      this.#relays.add(relay);
      webSocket.once('close', () => {
        clearInterval(timer);
        this.#relays.delete(relay);
      });
      relay.start().catch((error: unknown) => {
        this.log.warn(`The runner of ${machine} cannot be served: ${messageOf(error)}`);
        relay.close();
      });
    });
  }

  async close(): Promise<void> {
    this.#server?.close();
    await Promise.all([...this.#relays].map((relay) => relay.close()));
  }
}

function createServer(): WebSocketServer {
  const { WebSocketServer }: typeof import('ws') = requirePackage('ws');
  return new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: HEADER_BYTES + MOST_PAYLOAD_BYTES });
}
