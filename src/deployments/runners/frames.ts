import { shortDigest } from '../../lib/digest.ts';

// A worker and a machine's runner exchange these frames, and a bot passes them on. templates/runner/runner.py is the
// machine's side. A frame is a kind (1 byte), a stream id (8), a sequence number (4) and a payload.

export const FRAME = {
  /** From a worker: connect to sshd. From the machine: connected. */
  open: 1,
  data: 2,
  /** The payload counts the bytes that were consumed since the last such frame. */
  ack: 3,
  /** The payload may give a reason. */
  close: 4,
  /** Between bots: the machine has a new connection, whose id is in place of the stream's. */
  connected: 5,
} as const;

export const HEADER_BYTES = 13;
export const MOST_PAYLOAD_BYTES = 64 * 1024;
/** A sender waits while this much is unacknowledged, which bounds what a stream can hold in Redis and in a bot. */
export const WINDOW_BYTES = 256 * 1024;
/** A worker sends a frame on each of its streams at least this often. */
export const KEEPALIVE_MS = 2000;

export interface Frame {
  kind: number;
  /** 16 hex digits. */
  stream: string;
  sequence: number;
  payload: Buffer;
}

export function encodeFrame(kind: number, stream: string, sequence = 0, payload: Buffer = Buffer.of()): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt8(kind);
  header.write(stream, 1, 'hex');
  header.writeUInt32BE(sequence >>> 0, 9);
  return Buffer.concat([header, payload]);
}

export function decodeFrame(bytes: Buffer): Frame | undefined {
  if (bytes.length < HEADER_BYTES) return undefined;
  return {
    kind: bytes.readUInt8(),
    stream: bytes.toString('hex', 1, 9),
    sequence: bytes.readUInt32BE(9),
    payload: bytes.subarray(HEADER_BYTES),
  };
}

/** Identifies one instance's runner. A machine's replacement has the same name, and another runner id. */
export const runnerIdOf = ({ name, instanceId }: { name: string; instanceId: string }): string =>
  shortDigest(`${name} ${instanceId}`, 32);

/** The Redis channels for frames to a machine, and for frames from it. */
export const runnerChannel = (runnerId: string): string => `runner:${runnerId}`;
export const streamChannel = (stream: string): string => `runner-stream:${stream}`;
