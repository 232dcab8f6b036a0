import { STATUS_CODES } from 'node:http';
import { z } from '@hono/zod-openapi';
import type { ErrorHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Logger } from 'pino';
import { internalError } from '../bot/internal-error.ts';
import { NotFound, Refusal, UserError } from '../lib/user-error.ts';
import { OverLimit } from '../policy/run-limits.ts';
import { RedisUnavailable } from '../store/connection.ts';

export const errorBody = z.object({ problem: z.string(), nextStep: z.string() }).openapi('Error');

export const SEE_ROUTES = 'See /api/v1/openapi.json for what this route takes.';

/** A request that is turned away before it reaches a command. */
export class HttpError extends UserError {
  constructor(
    readonly status: ContentfulStatusCode,
    problem: string,
    nextStep: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(problem, nextStep);
  }
}

function httpErrorOf(error: Error, log: Logger): HttpError {
  if (error instanceof HttpError) return error;
  if (error instanceof HTTPException) {
    const problem = `${(error.message || STATUS_CODES[error.status])?.replace(/\.$/, '')}.`;
    return new HttpError(error.status, problem, SEE_ROUTES);
  }
  if (!(error instanceof UserError)) {
    const { problem, nextStep } = internalError(error, log, 'A web request broke');
    return new HttpError(500, problem, nextStep);
  }
  const { problem, nextStep } = error;
  if (error instanceof RedisUnavailable) return new HttpError(503, problem, nextStep, { 'Retry-After': '2' });
  if (error instanceof OverLimit)
    return new HttpError(429, problem, nextStep, { 'Retry-After': String(error.retryAfterSeconds) });
  return new HttpError(error instanceof NotFound ? 404 : error instanceof Refusal ? 403 : 400, problem, nextStep);
}

export const errorHandler =
  (log: Logger): ErrorHandler =>
  (err, c) => {
    const { status, problem, nextStep, headers } = httpErrorOf(err, log);
    const challenge: Record<string, string> = status === 401 ? { 'WWW-Authenticate': 'Bearer realm="muster"' } : {};
    return c.json({ problem, nextStep }, status, { ...challenge, ...headers });
  };
