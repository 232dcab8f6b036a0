import { z } from 'zod';
import { HttpError, type Reply, type ServiceOptions, sendRequest } from '../../http/client.ts';
import { parseJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { permittedUrl, redactAndTruncate } from './account.ts';
import type { CloudAccount } from './api.ts';
import { cloudHttpError } from './replies.ts';

const LIMITS: ServiceOptions = {
  retries: 3,
  timeoutMs: 30_000,
  // A longer wait is pointless, because the next check is due by then.
  longestWaitMs: 60_000,
  caSetting: "the worker's NODE_EXTRA_CA_CERTS",
};

interface Call {
  method: 'GET' | 'POST' | 'PATCH';
  url: URL;
  body?: string;
}

/** Returns the authentication headers. It is called again for every attempt. */
export type Authorize = (call: Call) => Promise<Record<string, string>>;

interface Service extends Pick<ServiceOptions, 'isTransient'> {
  title: string;
  /** Paths are relative to it. */
  address: string;
  authorize?: Authorize;
  /** The header that says when a rate limit ends, in seconds since 1970, for a 429 that has no Retry-After. */
  resetHeader?: string;
}

export const bearer = (token: string) => async () => ({ authorization: `Bearer ${token}` });

/**
 * An HTTP client for one service. It follows no link to another origin and no redirect, which would leak credentials.
 */
export class Http {
  private readonly base: URL;

  constructor(
    private readonly account: CloudAccount,
    private readonly service: Service,
  ) {
    this.base = permittedUrl(account, service.title, service.address.replace(/\/*$/, '/'));
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.read(await this.send('GET', path), schema).body;
  }

  /** Like `get`, but returns undefined on a 404. */
  async find<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const reply = await this.send('GET', path, undefined, (status) => status === 404);
    return reply.status === 404 ? undefined : this.read(reply, schema).body;
  }

  async post<T>(path: string, schema: z.ZodType<T>, content?: object): Promise<T> {
    return this.read(await this.send('POST', path, content), schema).body;
  }

  /** Sends a request and returns the reply's body and headers, for an API that puts part of its answer in headers. */
  async exchange<T>(method: Call['method'], path: string, schema: z.ZodType<T>, content?: object) {
    return this.read(await this.send(method, path, content), schema);
  }

  private read<T>(reply: Reply, schema: z.ZodType<T>): { body: T; headers: Headers } {
    const parsed = schema.safeParse(parseJson(new TextDecoder().decode(reply.body)));
    if (parsed.success) return { body: parsed.data, headers: reply.headers };
    throw new UserError(
      `${this.service.title} sent a reply that Muster cannot read.`,
      "Check any address in the broker's env, and try again.",
      redactAndTruncate(z.prettifyError(parsed.error), []),
    );
  }

  private async send(method: Call['method'], path: string, content?: object, accepts?: (status: number) => boolean) {
    const { title, authorize, isTransient, resetHeader } = this.service;
    const { env, signal } = this.account;
    const url = URL.canParse(path, this.base.href) ? new URL(path, this.base) : undefined;
    if (url?.origin !== this.base.origin) {
      throw new UserError(
        `${title} sent a link that leads away from ${this.base.host}, which Muster does not follow.`,
        "Check any address in the broker's env.",
      );
    }

    const isForm = content instanceof URLSearchParams;
    const body = isForm ? String(content) : content && JSON.stringify(content);
    const secrets = [
      ...(isForm ? [body, content.get('client_assertion')] : []),
      ...Object.entries(env).flatMap(([name, value]) => (/(TOKEN|SECRET|PASSWORD)$/.test(name) ? [value] : [])),
    ];
    const headers = async () => {
      const signed = await authorize?.({ method, url, body });
      secrets.unshift(signed?.authorization?.replace(/^\w+ /, ''));
      const type = isForm ? 'application/x-www-form-urlencoded' : 'application/json';
      return { accept: 'application/json', ...(body && { 'content-type': type }), ...signed };
    };
    const explain = (reply?: Reply) => {
      if (reply) return cloudHttpError(title, reply.status, redactAndTruncate(String(reply.body), secrets));
      const problem = `${title} does not answer at ${url.host}.`;
      return new HttpError(undefined, problem, 'Check that the worker can reach it, and try again.');
    };
    const resetMs = (given: Headers) => (resetHeader ? Number(given.get(resetHeader)) * 1000 - Date.now() : 0);
    // Every POST here asks for a token, a what-if, prices or a power state, so a repeat does no harm.
    const request = { method, url, headers, body, signal, accepts, explain, idempotent: true };
    return sendRequest(request, { ...LIMITS, isTransient, resetMs });
  }
}
