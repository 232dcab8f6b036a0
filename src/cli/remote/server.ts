import { setTimeout as sleep } from 'node:timers/promises';
import pRetry from 'p-retry';
import { z } from 'zod';
import { askedWaitMs, untrustedCertificate } from '../../http/client.ts';
import { ProxyError, proxyErrorIn } from '../../http/proxy-error.ts';
import { parseJson } from '../../lib/json.ts';
import { errorCodeOf, NotFound, UserError } from '../../lib/user-error.ts';
import { oneLine } from '../../lib/words.ts';

const errorBody = z.object({ problem: z.string(), nextStep: z.string() });

/** These come before anything is sent. */
const NOT_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** A failure that may pass. */
export class Unavailable extends UserError {
  constructor(
    problem: string,
    readonly details: { notCarriedOut?: boolean; isSilent?: boolean; waitMs?: number } = {},
    nextStep = 'Check the address, and that the bot is running with web in its muster.yaml.',
  ) {
    super(problem, nextStep);
  }
}

export interface ServerOptions {
  origin: string;
  token: string;
  /** A connection that is silent for this long is taken to be dead. */
  silenceMs: number;
  warn(line: string): void;
}

/** Muster's HTTP API, as one token calls it. */
export class Server {
  /** Whether Muster has answered at this address. */
  isKnown = false;
  #failingSince?: number;

  constructor(private readonly options: ServerOptions) {}

  /** Repeats an attempt for as long as the server is unavailable, up to `patienceMs` for one outage. */
  retry<T>(attempt: () => Promise<T>, patienceMs: () => number, signal?: AbortSignal): Promise<T> {
    const shouldRetry = async ({ error }: { error: Error }) => {
      if (!(error instanceof Unavailable)) return false;
      if (!this.#failingSince) this.options.warn(`${oneLine(error.problem)} Trying again.`);
      this.#failingSince ??= Date.now();
      const { waitMs = 0 } = error.details;
      if (Date.now() + waitMs > this.#failingSince + patienceMs()) return false;
      return sleep(waitMs, true, { signal });
    };
    return pRetry(attempt, {
      retries: Infinity,
      minTimeout: 250,
      maxTimeout: 4000,
      randomize: true,
      shouldRetry,
      signal,
    });
  }

  async json<T>(path: string, schema: z.ZodType<T>, init: RequestInit): Promise<T> {
    let body = '';
    for await (const text of this.read(path, init)) body += text;
    return this.parse(body, schema);
  }

  parse<T>(json: string, schema: z.ZodType<T>): T {
    const { data } = schema.safeParse(parseJson(json));
    if (data === undefined) throw this.#notMuster(200);
    this.isKnown = true;
    this.#failingSince = undefined;
    return data;
  }

  /** Makes one request, and yields the text of its answer as it arrives. It follows no redirect. */
  async *read(path: string, init: RequestInit): AsyncGenerator<string> {
    const { origin, token, silenceMs } = this.options;
    const url = new URL(`/api/v1${path}`, origin);
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), silenceMs);
    try {
      const response = await fetch(url, {
        ...init,
        headers: { ...init.headers, authorization: `Bearer ${token}`, 'user-agent': 'muster' },
        redirect: 'manual',
        signal: init.signal ? AbortSignal.any([init.signal, silence.signal]) : silence.signal,
      });
      if (!response.ok) throw this.#errorOf(response, await response.text());
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
        timer.refresh();
        yield text;
      }
    } catch (error) {
      init.signal?.throwIfAborted();
      if (error instanceof UserError && !(error instanceof ProxyError)) throw error;
      if (silence.signal.aborted) throw new Unavailable(`${origin} has gone silent.`, { isSilent: true });
      throw this.#networkError(error, url);
    } finally {
      clearTimeout(timer);
    }
  }

  #networkError(error: unknown, url: URL): UserError {
    const proxy = proxyErrorIn(error);
    if (proxy) return new Unavailable(proxy.problem, { notCarriedOut: true }, proxy.nextStep);
    const certificate = untrustedCertificate(error, url, 'NODE_EXTRA_CA_CERTS');
    if (certificate) return certificate;
    // The error's message is not shown, because it may quote a header.
    const code = errorCodeOf(error instanceof Error && error.cause) ?? 'no answer';
    return new Unavailable(`${url.origin} cannot be reached (${code}).`, {
      notCarriedOut: NOT_CONNECTED.includes(code),
    });
  }

  #errorOf({ status, headers }: Response, body: string): UserError {
    const { origin } = this.options;
    const { data: said } = errorBody.safeParse(parseJson(body));
    if (status === 408 || status === 429 || status >= 500) {
      const details = { notCarriedOut: status < 500, waitMs: askedWaitMs({ status, headers }, {}) };
      return new Unavailable(said?.problem ?? `${origin} answers with HTTP ${status}.`, details, said?.nextStep);
    }
    if (said) return new (status === 404 ? NotFound : UserError)(said.problem, said.nextStep);
    const target = status < 400 && URL.parse(headers.get('location') ?? '')?.origin;
    if (!target || this.isKnown) return this.#notMuster(status);
    return new UserError(
      `${origin} redirects to ${target}, and the token is not sent on.`,
      'If Muster is there, name that address. If it is a sign-in page, let /api/v1 through the proxy.',
    );
  }

  /** While Muster restarts, some proxies answer with a 404 or a page of their own. */
  #notMuster(status: number): UserError {
    const problem = `${this.options.origin} answers with HTTP ${status}, but not as Muster does.`;
    if (this.isKnown || status === 404) return new Unavailable(problem, { notCarriedOut: status === 404 });
    return new UserError(problem, 'Name the address in web.url.');
  }
}
