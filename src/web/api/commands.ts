import { randomUUID } from 'node:crypto';
import { createRoute } from '@hono/zod-openapi';
import type { Reply } from '../../chat/platform.ts';
import { terminalCardOf } from '../../chat/terminal/store.ts';
import { OverLimit } from '../../policy/run-limits.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import type { WebParts } from '../caller.ts';
import { HttpError } from '../errors.ts';
import { requireJson } from '../limits.ts';
import { type CommandAnswer, commandAnswer, commandHeaders, commandRequest } from './commands-schema.ts';
import { answerOnce, type KeepAnswer } from './idempotency.ts';
import { apiRoutes, json, responses } from './route.ts';

/** A page has room for a whole form. */
const FORM_FIELDS = 100;

const route = createRoute({
  method: 'post',
  path: '/commands',
  operationId: 'sendCommand',
  summary: 'Send a chat command',
  description: 'It answers at once, and does not wait for a run. A refused command is 200, with the status `refused`.',
  middleware: requireJson,
  request: { headers: commandHeaders, body: { ...json('The command', commandRequest), required: true } },
  responses: responses("The command's answer", commandAnswer),
});

/** Throws for a command that was not judged, and may succeed if it is sent again. */
function answerOf({ status, run, data, card, form, error }: Reply): CommandAnswer {
  if (error instanceof RedisUnavailable || error instanceof OverLimit || error instanceof HttpError) throw error;
  if (error && status === 'failed') throw new HttpError(500, error.problem, error.nextStep);
  return { status: commandAnswer.shape.status.parse(status), run, ...terminalCardOf(card), data, card, form };
}

export const commandRoutes = ({ listener, services }: WebParts) =>
  apiRoutes().openapi(route, async (c) => {
    const { caller } = c.var;
    const [body, { 'idempotency-key': key }] = [c.req.valid('json'), c.req.valid('header')];
    const handle = async (keep?: KeepAnswer) =>
      answerOf(
        await listener.handle({
          ...caller,
          id: randomUUID(),
          input: 'text' in body ? body.text : body,
          formFields: caller.via === 'web' ? FORM_FIELDS : undefined,
          keepAnswer: keep && ((tx, reply) => keep(tx, answerOf(reply))),
          replyTo: '',
        }),
      );
    if (key === undefined) return c.json(await handle(), 200);
    const { answer, isReplay } = await answerOnce(services, { account: caller.sender, key, body }, handle);
    return c.json(answer, 200, { 'Idempotent-Replayed': String(isReplay) });
  });
