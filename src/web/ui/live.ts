import { createParser } from 'eventsource-parser';
import type { ChangeEvent } from '../api/events-schema.ts';

/** With neither field, every change. */
export interface Topic {
  deployment?: string;
  run?: string;
}

/** The server sends a heartbeat every 10 seconds. */
const SILENCE_MS = 25_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 15_000;
/** The least time between two reads. A page that follows everything reads more, and has more reasons to. */
const PAUSE_MS = { topic: 1000, everything: 3000 };
/** Every open page hears of a change at the same moment, so each waits for a different part of this time. */
const SPREAD_MS = { topic: 400, everything: 1200 };

export interface LiveListener {
  onChange(change: ChangeEvent): void;
  onStatus?(isLive: boolean): void;
}

const EVERYTHING: ChangeEvent = { all: true, deployments: [], runs: [] };

/**
 * Holds a stream of changes until `signal` aborts, and connects again whenever it ends. EventSource would give up
 * after a proxy's 502, and does not notice a connection that has gone silent. A stream's first event says that
 * everything has changed, which covers the gap before it.
 */
export async function follow(
  open: (signal: AbortSignal) => Promise<Response>,
  { onChange, onStatus }: LiveListener,
  signal: AbortSignal,
): Promise<void> {
  let [failures, wasRefused] = [0, false];
  while (!signal.aborted) {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    signal.addEventListener('abort', abort);
    let silence = setTimeout(abort, SILENCE_MS);
    const parser = createParser({
      onEvent({ event, data }) {
        if (event !== 'change') return;
        failures = 0;
        onStatus?.(true);
        onChange(JSON.parse(data));
      },
    });
    try {
      const { ok, status, body } = await open(attempt.signal);
      const isRefused = status === 401 || status === 403;
      // The pages' own reads then find that the session or the role has gone, and say so.
      if (isRefused && !wasRefused) onChange(EVERYTHING);
      wasRefused = isRefused;
      const reader = ok ? body?.pipeThrough(new TextDecoderStream()).getReader() : undefined;
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        clearTimeout(silence);
        silence = setTimeout(abort, SILENCE_MS);
        parser.feed(chunk.value);
      }
    } catch {
      // Whatever ended the stream, the remedy is to connect again.
    }
    clearTimeout(silence);
    signal.removeEventListener('abort', abort);
    if (signal.aborted) return;
    abort();
    // One quick reconnection, as after a proxy's reload, is not worth a warning.
    if (failures > 0) onStatus?.(false);
    const longest = Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS);
    await new Promise((resolve) => setTimeout(resolve, longest * (0.5 + Math.random() / 2)));
  }
}

/** Returns a listener that calls `read` for the topic's changes, once for each burst. */
export function coalesced({ deployment, run }: Topic, read: () => void): LiveListener & { stop(): void } {
  const kind = deployment || run ? 'topic' : 'everything';
  let timer: ReturnType<typeof setTimeout> | undefined;
  let readAt = -Infinity;
  return {
    onChange({ all, deployments, runs }) {
      const isCovered = all || (run ? runs.includes(run) : !deployment || deployments.includes(deployment));
      if (!isCovered || timer) return;
      const wait = Math.max(0, readAt + PAUSE_MS[kind] - performance.now()) + Math.random() * SPREAD_MS[kind];
      timer = setTimeout(() => {
        [timer, readAt] = [undefined, performance.now()];
        read();
      }, wait);
    },
    stop: () => clearTimeout(timer),
  };
}

const listeners = new Set<LiveListener>();
let connection: AbortController | undefined;

/** A browser allows six connections to a host, so a tab has one stream, and a hidden tab has none. */
function connectIfWanted(): void {
  const isWanted = listeners.size > 0 && !document.hidden;
  if (isWanted === Boolean(connection)) return;
  connection?.abort();
  connection = isWanted ? new AbortController() : undefined;
  const toAll: LiveListener = {
    onChange(change) {
      for (const each of listeners) each.onChange(change);
    },
    onStatus(isLive) {
      for (const each of listeners) each.onStatus?.(isLive);
    },
  };
  if (connection) void follow((signal) => fetch('/api/v1/events', { signal }), toAll, connection.signal);
}

/** Hears the tab's stream. Returns a function that stops it. */
export function listen(listener: LiveListener): () => void {
  listeners.add(listener);
  document.addEventListener('visibilitychange', connectIfWanted);
  connectIfWanted();
  return () => {
    listeners.delete(listener);
    connectIfWanted();
  };
}

/** Calls `onChange` when something that the topic covers has changed. Returns a function that stops it. */
export function watch(topic: Topic, onChange: () => void): () => void {
  const listener = coalesced(topic, onChange);
  const stopListening = listen(listener);
  return () => {
    stopListening();
    listener.stop();
  };
}
