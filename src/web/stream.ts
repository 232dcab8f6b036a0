import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpBindings } from '@hono/node-server';
import type { Context as HonoContext } from 'hono';
import { streamSSE } from 'hono/streaming';
import type { Context } from '../bot/context.ts';
import { accountText } from '../deployments/personal-keys.ts';
import { exemptFromAddressLimit } from '../http/listener.ts';
import { repeat } from '../lib/repeat.ts';
import { UserError } from '../lib/user-error.ts';
import type { Change } from '../store/changes.ts';
import { accessOf, type WebEnv, type WebParts } from './caller.ts';
import { HttpError } from './errors.ts';
import { givingWay } from './give-way.ts';

/** Well under the listener's idle timeout of 30 seconds, and nginx's 60. */
const HEARTBEAT_MS = 10_000;
const HEARTBEAT = ': heartbeat\n\n';
const RECHECK_MS = 3000;
/** For a reader that is further behind, one `unknown` takes the place of the changes. */
const MOST_PENDING = 500;
const MOST_PER_CALLER = 64;
/** Half of the listener's connections. */
const MOST_STREAMS = 2048;

export interface ServerEvent {
  event: string;
  /** Sent as JSON. */
  data: unknown;
  id?: string;
  /** The stream closes after this event. */
  last?: boolean;
}

export interface StreamSource {
  /** Throws if the caller may no longer have the stream. Some role in the caller's channel is always required. */
  require?(access: Context): void;
  /** Whether a change is a reason to call `events`. It is not asked about `unknown`, which always is. */
  wants(change: Change, access: Context): boolean;
  /** Called at once with no changes, and then with those since the last call. It is not called while the reader is behind. */
  events(access: Context, changes: Change[]): Promise<ServerEvent[]> | ServerEvent[];
}

const streamsOf = new Map<string, number>();
let streams = 0;

/** Changes within this time of an event are sent together. It keeps all of a bot's streams to about 100 events a second. */
const pauseMs = () => Math.min(Math.max(250, streams * 10), 5000);

/** Counts a stream against the limits. Returns the function that takes it off again. */
function admit({ account }: Context): () => void {
  const key = accountText(account);
  const count = (by: number) => {
    const held = (streamsOf.get(key) ?? 0) + by;
    streams += by;
    if (held > 0) streamsOf.set(key, held);
    else streamsOf.delete(key);
  };
  const later = { 'Retry-After': '10' };
  if ((streamsOf.get(key) ?? 0) >= MOST_PER_CALLER)
    throw new HttpError(429, `${key} has ${MOST_PER_CALLER} streams open.`, 'Close some, and try again.', later);
  if (streams >= MOST_STREAMS)
    throw new HttpError(503, `This bot has ${MOST_STREAMS} streams open.`, 'Try again, or run another bot.', later);
  count(1);
  return () => count(-1);
}

/**
 * Answers with server-sent events. The token or session and the roles are checked before each batch of events, and on
 * a timer. If that check or `events` fails, the stream ends with a `closed` event, which says why. The caller should
 * then connect again, to get either a new stream or the status of the refusal.
 */
export function streamEvents(c: HonoContext<WebEnv>, parts: WebParts, source: StreamSource): Response {
  let access = accessOf(parts, c.var.caller);
  source.require?.(access);
  // Hono answers HEAD by dropping the body of a GET, so nothing would ever close the stream.
  if (c.req.method === 'HEAD') return c.body(null, 200, { 'Content-Type': 'text/event-stream' });
  const release = admit(access);
  const { incoming, outgoing } = c.env as HttpBindings;
  exemptFromAddressLimit(incoming, outgoing);

  let pending: Change[] = [];
  let wake = () => {};
  let checkedAt = performance.now();
  const unsubscribe = parts.services.changes.subscribe((change) => {
    if (change.kind !== 'unknown' && !source.wants(change, access)) return;
    if (pending.push(change) > MOST_PENDING) pending = [{ kind: 'unknown' }];
    wake();
  });

  async function recheck(): Promise<void> {
    const before = access;
    const fresh = accessOf(parts, await c.var.reauthenticate());
    source.require?.(fresh);
    [access, checkedAt] = [fresh, performance.now()];
    // With other grants, the caller sees other things.
    if (JSON.stringify(fresh.grants) === JSON.stringify(before.grants)) return;
    pending = [{ kind: 'unknown' }];
    wake();
  }

  const response = streamSSE(c, async (stream) => {
    let isOpen = true;
    let refusal: UserError | undefined;
    const send = ({ event, data, id }: ServerEvent) => stream.writeSSE({ event, id, data: JSON.stringify(data) });
    const end = (err?: unknown) => {
      if (err instanceof UserError) refusal ??= err;
      else if (isOpen && err) parts.log.error({ err }, 'A stream broke');
      isOpen = false;
      wake();
    };
    stream.onAbort(end);
    // A write waits for the reader, so the timer is apart from the loop that writes.
    const stopChecking = repeat(
      RECHECK_MS / 3,
      async () => performance.now() - checkedAt > RECHECK_MS && recheck(),
      end,
    );
    try {
      await stream.write(HEARTBEAT);
      for (let isFirst = true; isOpen; isFirst = false) {
        if (isFirst || pending.length > 0) {
          const events = await givingWay(() => recheck().then(() => source.events(access, pending.splice(0))));
          for (const event of events) {
            if (isOpen) await send(event);
            if (event.last) return;
          }
          if (events.length === 0) await stream.write(HEARTBEAT);
          await sleep(pauseMs(), undefined, { ref: false });
          continue;
        }
        await new Promise<void>((resolve) => {
          const timer = setTimeout(resolve, HEARTBEAT_MS);
          wake = () => resolve(clearTimeout(timer));
        });
        if (isOpen && pending.length === 0) await stream.write(HEARTBEAT);
      }
    } catch (error) {
      end(error);
    } finally {
      void stopChecking();
      unsubscribe();
      release();
    }
    if (refusal) await send({ event: 'closed', data: { problem: refusal.problem, nextStep: refusal.nextStep } });
  });
  // nginx would otherwise hold events back until its buffer is full.
  response.headers.set('X-Accel-Buffering', 'no');
  return response;
}
