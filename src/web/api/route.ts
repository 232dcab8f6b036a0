import { OpenAPIHono, type z } from '@hono/zod-openapi';
import { UserError } from '../../lib/user-error.ts';
import type { WebEnv } from '../caller.ts';
import { errorBody, SEE_ROUTES } from '../errors.ts';

/** A group of routes under /api/v1. Each request is checked against its route's schemas. */
export const apiRoutes = () =>
  new OpenAPIHono<WebEnv>({
    defaultHook(result) {
      const [issue] = result.success ? [] : result.error.issues;
      if (!issue) return;
      const problem = `${issue.path.join('.') || 'The request'}: ${issue.message}.`;
      throw new UserError(problem, SEE_ROUTES);
    },
  });

export const json = <Schema extends z.ZodType>(description: string, schema: Schema) => ({
  description,
  content: { 'application/json': { schema } },
});

/** A route's responses: this one, or an error. */
export const responses = <Schema extends z.ZodType>(description: string, schema: Schema) => ({
  200: json(description, schema),
  default: json('What is wrong, and what to do next', errorBody),
});
