import { randomBytes } from 'node:crypto';
import type { WebSocket } from 'ws';
import {
  decodeFrame,
  encodeFrame,
  FRAME,
  runnerChannel,
  streamChannel,
  WINDOW_BYTES,
} from '../../deployments/runners/frames.ts';
import type { Channels } from '../../store/channels.ts';

/** A runner is dropped after this many checks with no sign of life, and so is a stream whose worker has gone. */
const MOST_SILENT_CHECKS = 3;
/** These two limit a machine that ignores flow control. */
const MOST_BUFFERED_BYTES = 64 * WINDOW_BYTES;
const MOST_PUBLISHING = 16;

/** Passes frames between one runner's WebSocket and Redis. The machine can write only to streams that were opened to it. */
export class RunnerRelay {
  readonly #id = randomBytes(8).toString('hex');
  /** The open streams, each with the number of checks since its worker's last frame. */
  readonly #streams = new Map<string, number>();
  #silentChecks = 0;
  #publishing = 0;
  #unsubscribe?: () => void;
  #isClosed = false;

  constructor(
    private readonly socket: WebSocket,
    private readonly channels: Channels,
    private readonly runnerId: string,
  ) {
    socket.on('message', (bytes: Buffer) => this.#fromMachine(bytes));
    socket.on('pong', () => {
      this.#silentChecks = 0;
    });
    socket.on('error', () => this.close()).on('close', () => this.close());
  }

  /** Ends the machine's earlier connection, on any bot, and takes its place. */
  async start(): Promise<void> {
    const channel = runnerChannel(this.runnerId);
    await this.channels.publish(channel, encodeFrame(FRAME.connected, this.#id));
    this.#unsubscribe = await this.channels.subscribe(channel, (bytes) => this.#fromRedis(bytes));
    if (this.#isClosed) this.#unsubscribe();
    else this.socket.ping();
  }

  /** The ping also keeps proxies from closing an idle connection. */
  check(): void {
    if (this.#silentChecks++ >= MOST_SILENT_CHECKS) return void this.close();
    this.socket.ping();
    for (const [stream, silent] of this.#streams) {
      if (silent >= MOST_SILENT_CHECKS) this.#closeStream(stream);
      else this.#streams.set(stream, silent + 1);
    }
  }

  /** Resolves once the workers have been told. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#unsubscribe?.();
    this.socket.terminate();
    await Promise.all([...this.#streams.keys()].map((stream) => this.#closeStream(stream)));
  }

  #fromRedis(bytes: Buffer): void {
    const frame = decodeFrame(bytes);
    if (!frame) return;
    const { kind, stream } = frame;
    if (kind === FRAME.connected) {
      if (stream !== this.#id) this.close();
    } else if (kind === FRAME.open || this.#streams.has(stream)) {
      if (kind === FRAME.close) this.#streams.delete(stream);
      else this.#streams.set(stream, 0);
      this.socket.send(bytes);
      if (this.socket.bufferedAmount > MOST_BUFFERED_BYTES) this.close();
    } else if (kind !== FRAME.close) {
      // The stream began on an earlier connection.
      this.#closeStream(stream);
    }
  }

  async #fromMachine(bytes: Buffer): Promise<void> {
    this.#silentChecks = 0;
    const frame = decodeFrame(bytes);
    if (!frame || !this.#streams.has(frame.stream)) return;
    if (frame.kind === FRAME.close) this.#streams.delete(frame.stream);
    if (++this.#publishing >= MOST_PUBLISHING) this.socket.pause();
    const isHeard = await this.channels.publish(streamChannel(frame.stream), bytes).catch(() => false);
    if (--this.#publishing < MOST_PUBLISHING) this.socket.resume();
    if (!isHeard && this.#streams.has(frame.stream)) this.#closeStream(frame.stream);
  }

  async #closeStream(stream: string): Promise<void> {
    const frame = encodeFrame(FRAME.close, stream);
    if (this.#streams.delete(stream)) this.socket.send(frame);
    // If this is lost, the worker's next keepalive brings it here again.
    await this.channels.publish(streamChannel(stream), frame).catch(() => {});
  }
}
