import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { type Topic, watch } from './live.ts';

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly problem: string,
    readonly nextStep: string,
  ) {
    super(`${problem} ${nextStep}`);
  }
}

/** The event that the window gets when the server no longer knows the session. */
export const SIGNED_OUT = 'muster:signed-out';

async function request<T>(path: string, init: RequestInit): Promise<T> {
  const response = await fetch(`/api/v1${path}`, init).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  if (response?.ok && body) return body;
  if (response?.status === 401) dispatchEvent(new Event(SIGNED_OUT));
  throw new ApiError(
    response?.status ?? 0,
    body?.problem ?? 'Muster did not answer.',
    body?.nextStep ?? 'Check your connection, and try again. The bot may be restarting.',
  );
}

/** `path` is under /api/v1. */
export const get = <T>(path: string, signal?: AbortSignal): Promise<T> => request(path, { signal });

export const post = <T>(path: string, body: object = {}, headers: Record<string, string> = {}): Promise<T> =>
  request(path, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', 'X-Muster-Page': '1', ...headers },
    body: JSON.stringify(body),
  });

export interface Resource<T> {
  data?: T;
  error?: ApiError;
  reload(): void;
}

export interface ResourceOptions {
  /** Reads it again whenever something changes: anything with `true`, or else what the topic covers. */
  live?: true | Topic;
  /** Keeps the last path's data until the new path's has come, as a filtered list should. */
  keep?: boolean;
}

/** Reads a route, if given one. Data outlasts a failure to read it again, unless it is gone or forbidden. */
export function useApi<T>(path: string | undefined, { live, keep }: ResourceOptions = {}): Resource<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const read = useRef(() => {});

  useEffect(() => {
    const abort = new AbortController();
    // One request at a time, so that an old answer never replaces a newer one.
    let [isReading, isOutdated] = [false, false];
    read.current = async () => {
      isOutdated = isReading;
      if (isReading || path === undefined) return;
      isReading = true;
      const next = await get<T>(path, abort.signal).then(
        (data) => () => ({ path, data }),
        (error: ApiError) => (last: typeof state) => {
          const isPassing = error.status === 0 || error.status === 429 || error.status >= 500;
          return { path, error, data: isPassing && last.path === path ? last.data : undefined };
        },
      );
      if (abort.signal.aborted) return;
      setState(next);
      isReading = false;
      if (isOutdated) read.current();
    };
    read.current();
    return () => abort.abort();
  }, [path]);

  const reload = useCallback(() => read.current(), []);
  const { deployment, run }: Topic = live === true ? {} : (live ?? {});
  useEffect(() => live && watch({ deployment, run }, reload), [Boolean(live), deployment, run]);

  const { data, error } = state.path === path || keep ? state : { data: undefined, error: undefined };
  return { data, error, reload };
}
