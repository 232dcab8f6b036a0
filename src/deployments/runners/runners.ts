import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pRetry from 'p-retry';
import { refusal } from '../../engines/ssh/refusal.ts';
import type { RunnerProxy } from '../../engines/ssh/target.ts';
import { packagePath } from '../../lib/package-root.ts';
import { messageOf } from '../../lib/user-error.ts';
import type { Channels } from '../../store/channels.ts';
import { encodeFrame, FRAME, runnerChannel } from './frames.ts';
import { RunnerStream } from './stream.ts';

/** A runner may be about to reconnect. Both times are within ssh's own ConnectTimeout. */
const RETRY_MS = 3000;
const OPEN_MS = 8000;
/** The secret and a runner id, as templates/runner/proxy.sh sends them. */
const REQUEST_BYTES = 64;

/** Connects ssh to machines through their runners. */
export class Runners {
  readonly #secret = randomBytes(16).toString('hex');
  #port?: Promise<number>;

  constructor(private readonly channels: Channels) {}

  isConnected(runnerId: string): Promise<boolean> {
    return this.channels.publish(runnerChannel(runnerId), encodeFrame(FRAME.close, ''));
  }

  /** Carries one SSH connection, and resolves when it has ended. If the machine cannot be reached, ssh is told why. */
  async carry(runnerId: string, client: Duplex): Promise<void> {
    const signal = AbortSignal.timeout(OPEN_MS);
    const retries = { retries: Infinity, minTimeout: 250, factor: 1, maxRetryTime: RETRY_MS };
    const stream = await pRetry(() => RunnerStream.open(this.channels, runnerId, signal), retries).catch((error) => {
      client.end(refusal(messageOf(error))).resume();
    });
    // ssh itself reports a connection that breaks.
    if (stream) await pipeline(client, stream, client).catch(() => {});
  }

  /**
   * A ProxyCommand that works while this process runs, and costs far less than a Node process for each connection. It
   * calls a loopback port, which serves only those who can read the secret in the private folder.
   */
  readonly proxy: RunnerProxy = async (folder) => {
    this.#port ??= this.#listen();
    const secretFile = join(folder, 'runner-secret');
    await writeFile(secretFile, `${this.#secret}\n`, { mode: 0o600 });
    return ['bash', '--norc', packagePath('templates/runner/proxy.sh'), String(await this.#port), secretFile];
  };

  async #listen(): Promise<number> {
    const server = createServer({ noDelay: true }, (socket) => this.#serve(socket).catch(() => socket.destroy()));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    // A connection that cannot be accepted fails its own ssh.
    server.on('error', () => {});
    return (server.address() as AddressInfo).port;
  }

  async #serve(socket: Socket): Promise<void> {
    socket.unref().on('error', () => {});
    await once(socket, 'readable', { signal: AbortSignal.timeout(OPEN_MS) });
    const request = String(socket.read(REQUEST_BYTES));
    if (request.startsWith(this.#secret)) await this.carry(request.slice(this.#secret.length), socket);
    else socket.destroy();
  }
}
