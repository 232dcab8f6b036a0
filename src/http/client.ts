import { setTimeout as sleep } from 'node:timers/promises';
import pRetry, { AbortError } from 'p-retry';
import type { Dispatcher } from 'undici';
import { UserError } from '../lib/user-error.ts';
import { certificateErrorIn } from './dispatcher.ts';
import { proxyErrorIn } from './proxy-error.ts';

export class HttpError extends UserError {
  constructor(
    /** Absent when no reply came. */
    readonly status: number | undefined,
    ...rest: ConstructorParameters<typeof UserError>
  ) {
    super(...rest);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof HttpError && error.status !== undefined && statuses.includes(error.status);

/** Returns a `catch` handler that turns errors with these HTTP statuses into undefined, and rethrows any other. */
export const ignoreStatuses =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!hasStatus(error, ...statuses)) throw error;
  };

export type Reply = { status: number; headers: Headers; body: Buffer };

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';
  url: URL;
  /** Called again for every attempt, since a token or a signature expires. */
  headers(): Promise<Record<string, string>>;
  body?: string | Buffer;
  signal?: AbortSignal;
  /** Whether carrying it out twice does no harm. By default, that is every method but POST. */
  idempotent?: boolean;
  /** Whether a status of 300 or more is an answer that the caller wants, and not an error. */
  accepts?(status: number): boolean;
  /** Words the error for a reply, or for the lack of one. */
  explain(reply?: Reply): HttpError;
}

export interface ServiceOptions {
  retries: number;
  /** A service that asks for a longer wait is not called again. */
  longestWaitMs: number;
  /** How long a 429 is retried for, even when the retries are used up. */
  rateLimitTimeoutMs?: number;
  /** Returns the wait that a 429 without Retry-After asks for. */
  resetMs?(headers: Headers): number;
  /** Whether an error other than a 429 also means "not carried out, try again". */
  isTransient?(error: HttpError): boolean;
  /** The time limit for one attempt, including the reply's body. */
  timeoutMs?: number;
  dispatcher?: Dispatcher;
  /** Where a person names a private certificate authority. */
  caSetting: string;
}

/** Sends a request with retries. It follows no redirect, and never repeats a request that is unsafe to repeat. */
export function sendRequest(request: HttpRequest, service: ServiceOptions): Promise<Reply> {
  const { signal, idempotent = request.method !== 'POST' } = request;
  const rateLimitDeadline = Date.now() + (service.rateLimitTimeoutMs ?? 0);
  let notBefore = 0;

  async function attempt(): Promise<Reply> {
    // p-retry has already paused, so only the rest of the wait that the service asked for is left.
    if (notBefore > Date.now()) await sleep(notBefore - Date.now(), undefined, { signal });
    const reply = await sendOnce(request, service);
    if (reply.status < 300 || request.accepts?.(reply.status)) return reply;
    notBefore = Date.now() + askedWaitMs(reply, service);
    throw request.explain(reply);
  }

  function shouldRetry({ error, attemptNumber }: { error: Error; attemptNumber: number }): boolean {
    if (!(error instanceof HttpError) || notBefore - Date.now() > service.longestWaitMs) return false;
    if (attemptNumber > service.retries) return error.status === 429 && Date.now() < rateLimitDeadline;
    return error.status === 429 || service.isTransient?.(error) || (idempotent && (error.status ?? 500) >= 500);
  }

  return pRetry(attempt, { retries: Infinity, minTimeout: 250, maxTimeout: 8000, shouldRetry, signal });
}

/** Retry-After is a number of seconds, or a date. */
export function askedWaitMs({ status, headers }: Omit<Reply, 'body'>, { resetMs }: Partial<ServiceOptions>): number {
  const after = headers.get('retry-after');
  if (after) return Math.max(0, /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0;
  return (status === 429 && resetMs?.(headers)) || 0;
}

async function sendOnce(request: HttpRequest, { timeoutMs, dispatcher, caSetting }: ServiceOptions): Promise<Reply> {
  const { method, url, body, signal } = request;
  // A failed request for a token has had retries of its own.
  const given = await request.headers().catch((error) => Promise.reject(new AbortError(error)));
  const headers = { 'user-agent': 'muster', ...given };
  const limit = new AbortController();
  // A bare AbortSignal.timeout inside AbortSignal.any can be collected before it fires.
  const timer = timeoutMs && setTimeout(() => limit.abort(), timeoutMs);
  try {
    const either = signal ? AbortSignal.any([signal, limit.signal]) : limit.signal;
    const init = { method, headers, body, redirect: 'manual', signal: either, ...(dispatcher && { dispatcher }) };
    const response = await fetch(url, init as RequestInit);
    return { status: response.status, headers: response.headers, body: Buffer.from(await response.arrayBuffer()) };
  } catch (error) {
    // The error from fetch is not passed on, because it may quote headers or a signed URL.
    signal?.throwIfAborted();
    const proxy = proxyErrorIn(error);
    if (proxy) throw new HttpError(undefined, proxy.problem, proxy.nextStep);
    throw untrustedCertificate(error, url, caSetting) ?? request.explain();
  } finally {
    clearTimeout(timer);
  }
}

/** Words the error of a request that failed because of the server's certificate. */
export function untrustedCertificate(error: unknown, url: URL, caSetting: string): UserError | undefined {
  const code = certificateErrorIn(error);
  const nextStep = `If a private authority issued it, name the PEM file of that authority in ${caSetting}.`;
  return code ? new UserError(`The certificate of ${url.host} cannot be trusted (${code}).`, nextStep) : undefined;
}
