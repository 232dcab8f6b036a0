import { z } from '@hono/zod-openapi';
import type { ErrorHandler } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Logger } from 'pino';
import { NotFound, Refusal, UserError } from '../lib/user-error.ts';
import { randomId } from '../lib/words.ts';
import { RedisUnavailable } from '../store/connection.ts';

export const errorBody = z.object({ problem: z.string(), nextStep: z.string() }).openapi('Error');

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

function statusOf(error: UserError): ContentfulStatusCode {
  if (error instanceof HttpError) return error.status;
  if (error instanceof RedisUnavailable) return 503;
  if (error instanceof NotFound) return 404;
  return error instanceof Refusal ? 403 : 400;
}

export const errorHandler =
  (log: Logger): ErrorHandler =>
  (err, c) => {
    if (err instanceof UserError) {
      const { problem, nextStep } = err;
      return c.json({ problem, nextStep }, statusOf(err), err instanceof HttpError ? err.headers : {});
    }
    const reference = randomId(8);
    log.error({ err, reference }, 'A web request broke');
    const nextStep = `Ask an admin to look for ${reference} in the bot's log.`;
    return c.json({ problem: 'Muster met a fault of its own.', nextStep }, 500);
  };
