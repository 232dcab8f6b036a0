import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import type { Channels } from '../../store/channels.ts';
import {
  decodeFrame,
  encodeFrame,
  FRAME,
  KEEPALIVE_MS,
  MOST_PAYLOAD_BYTES,
  runnerChannel,
  streamChannel,
  WINDOW_BYTES,
} from './frames.ts';

export const NOT_CONNECTED =
  'Its runner is not connected. Check that the machine is running and can reach join.url, and that a bot is running.';

/** One connection to a machine's sshd, through Redis, a bot and the machine's runner. A lost frame ends it. */
export class RunnerStream extends Duplex {
  readonly #id = randomBytes(8).toString('hex');
  readonly #keepalive = setInterval(() => this.#acknowledge(), KEEPALIVE_MS).unref();
  #unsubscribe?: () => void;
  #framesSent = 0;
  #framesReceived = 0;
  /** Bytes that were sent, and bytes that were received, with no acknowledgement yet. */
  #inFlight = 0;
  #unacknowledged = 0;
  #resumeWriting?: () => void;
  #hasEnded = false;

  private constructor(
    private readonly channels: Channels,
    private readonly runnerId: string,
  ) {
    super({ allowHalfOpen: false });
    // A fault can arrive together with the opening, before anyone listens. Its reader still finds the stream broken.
    this.on('error', () => {});
  }

  /** Resolves once the runner has connected to sshd. */
  static async open(channels: Channels, runnerId: string, signal: AbortSignal): Promise<RunnerStream> {
    const stream = new RunnerStream(channels, runnerId);
    try {
      stream.#unsubscribe = await channels.subscribe(streamChannel(stream.#id), (bytes) => stream.#receive(bytes));
      stream.#send(FRAME.open);
      await once(stream, 'open', { signal });
      return stream;
    } catch (error) {
      stream.destroy();
      throw signal.aborted ? new Error(NOT_CONNECTED) : error;
    }
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    let rest = chunk;
    while (rest.length > 0 && (this.#hasEnded || this.#inFlight < WINDOW_BYTES)) {
      const payload = rest.subarray(0, MOST_PAYLOAD_BYTES);
      this.#send(FRAME.data, payload);
      this.#inFlight += payload.length;
      rest = rest.subarray(payload.length);
    }
    this.#resumeWriting = rest.length > 0 ? () => this._write(rest, encoding, done) : undefined;
    if (rest.length === 0) done();
  }

  /** SSH has no use for a half-closed connection. */
  override _final(done: () => void): void {
    done();
    this.destroy();
  }

  override _read(): void {
    if (this.#unacknowledged >= WINDOW_BYTES / 4) this.#acknowledge(this.#unacknowledged);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#send(FRAME.close);
    this.#stop();
    done(error);
  }

  #stop(): void {
    this.#hasEnded = true;
    clearInterval(this.#keepalive);
    this.#unsubscribe?.();
  }

  #acknowledge(bytes = 0): void {
    const count = Buffer.alloc(4);
    count.writeUInt32BE(bytes);
    this.#unacknowledged -= bytes;
    if (this.#framesReceived > 0) this.#send(FRAME.ack, count);
  }

  #send(kind: number, payload?: Buffer): void {
    if (this.#hasEnded) return;
    this.channels.publish(runnerChannel(this.runnerId), encodeFrame(kind, this.#id, this.#framesSent++, payload)).then(
      (isHeard) => isHeard || this.#fail(new Error(NOT_CONNECTED)),
      (error) => this.#fail(error),
    );
  }

  /** What arrived before an orderly close is still delivered. */
  #fail(error: Error): void {
    if (!this.#hasEnded) this.destroy(error);
  }

  #receive(bytes: Buffer): void {
    const frame = decodeFrame(bytes);
    if (!frame) return;
    const { kind, sequence, payload } = frame;
    if (kind === FRAME.close) {
      if (this.#framesReceived === 0) this.#fail(new Error(payload.toString() || NOT_CONNECTED));
      this.#stop();
      this.#resumeWriting?.();
      this.push(null);
    } else if (sequence !== this.#framesReceived++ >>> 0) {
      this.#fail(new Error('Data from the runner was lost.'));
    } else if (kind === FRAME.open) {
      this.emit('open');
    } else if (kind === FRAME.ack && payload.length === 4) {
      this.#inFlight -= payload.readUInt32BE();
      this.#resumeWriting?.();
    } else {
      this.#unacknowledged += payload.length;
      if (kind === FRAME.data && this.#unacknowledged <= WINDOW_BYTES + MOST_PAYLOAD_BYTES) this.push(payload);
      else this.#fail(new Error('The runner broke the protocol.'));
    }
  }
}
