const DISCONNECT = 1;
const CONNECTION_LOST = 10;
const MARK = 'Muster: ';

const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');

/** All that a server must send to make ssh print a reason and give up: its version, and a disconnect (RFC 4253). */
export function refusal(reason: string): Buffer {
  const text = Buffer.from(`${MARK}${reason.replace(/[^ -~]+/g, ' ').slice(0, 300)}`);
  const payload = Buffer.concat([Buffer.of(DISCONNECT), uint32(CONNECTION_LOST), uint32(text.length), text, uint32(0)]);
  const padding = 16 - ((payload.length + 5) % 8);
  const header = [Buffer.from('SSH-2.0-Muster\r\n'), uint32(1 + payload.length + padding), Buffer.of(padding)];
  return Buffer.concat([...header, payload, Buffer.alloc(padding)]);
}

/** Returns the reason of a `refusal`, if ssh printed one. */
export const refusalIn = (stderr: string): string | undefined =>
  new RegExp(`Received disconnect from .*?:${CONNECTION_LOST}: ${MARK}([ -~]*)`).exec(stderr)?.[1];
