import { createRoute, z } from '@hono/zod-openapi';
import { subjectOf } from '../../../bot/context.ts';
import { logSince } from '../../../jobs/run-log.ts';
import { isFinal } from '../../../runs/status.ts';
import type { Change } from '../../../store/changes.ts';
import { accessOf, type WebParts } from '../../caller.ts';
import { type ServerEvent, streamEvents } from '../../stream.ts';
import { apiRoutes, responses } from '../route.ts';
import { planRoutes } from './plan.ts';
import { runBodyOf } from './run-body.ts';
import { logBody, runBody, runParams } from './schema.ts';

const toggle = (description: string) => z.enum(['true', 'false']).default('true').describe(description);
const diff = toggle("`false` leaves the plan's diff, which may be large, out of `attachment`");
const after = z.string().max(100).optional().describe("A log's `cursor`, to read only what follows it");

const runRoute = createRoute({
  method: 'get',
  path: '/runs/{id}',
  summary: 'A run, as `status RUN` shows it',
  request: { params: runParams, query: z.object({ diff }) },
  responses: responses('The run', runBody),
});

const logRoute = createRoute({
  method: 'get',
  path: '/runs/{id}/log',
  summary: 'What Terraform and Ansible said in a run',
  request: { params: runParams, query: z.object({ after }) },
  responses: responses('The log. It is empty before the run starts, and once it is no longer kept', logBody),
});

const eventsRoute = createRoute({
  method: 'get',
  path: '/runs/{id}/events',
  summary: 'Follow a run until it ends',
  description:
    'Server-sent events. A `run` event comes at once and at each change, and a `log` event has what the log has gained. ' +
    "The stream stays open through an approval, and closes after the `run` event of a final status. A `log` event's id " +
    'is its cursor, so `Last-Event-ID` resumes the log. A `closed` event says why a stream ends early.',
  request: { params: runParams, query: z.object({ diff, after, log: toggle('`false` sends no `log` events') }) },
  responses: {
    ...responses('', runBody),
    200: {
      description: 'The data of each `run` and `log` event',
      content: { 'text/event-stream': { schema: z.union([runBody, logBody]) } },
    },
  },
});

export const runRoutes = (parts: WebParts) =>
  apiRoutes()
    .openapi(runRoute, async (c) => {
      const access = accessOf(parts, c.var.caller);
      const run = await access.run(c.req.valid('param').id);
      return c.json(await runBodyOf(access, run, c.req.valid('query').diff === 'true'), 200);
    })
    .openapi(logRoute, async (c) => {
      const { id } = await accessOf(parts, c.var.caller).run(c.req.valid('param').id);
      const log = await parts.services.artifacts.logs.get(id);
      return c.json(logSince(log ?? '', c.req.valid('query').after), 200);
    })
    .openapi(eventsRoute, async (c) => {
      const query = c.req.valid('query');
      let run = await accessOf(parts, c.var.caller).run(c.req.valid('param').id);
      let cursor = c.req.header('Last-Event-ID') ?? query.after;
      let sent: string | undefined;

      async function logEvents(): Promise<ServerEvent[]> {
        const data = logSince((await parts.services.artifacts.logs.get(run.id)) ?? '', cursor);
        if (data.cursor === cursor) return [];
        cursor = data.cursor;
        return [{ event: 'log', data, id: cursor }];
      }
      // A freeze or the deployment's protection changes whether an approval would count.
      const bearsOnVote = ({ kind, deployment }: Change) =>
        kind === 'freeze' || (kind === 'deployment' && deployment === run.deployment);

      return streamEvents(c, parts, {
        require: (access) => access.require(subjectOf(run)),
        wants: (change) => change.run === run.id || (run.status === 'awaiting-approval' && bearsOnVote(change)),
        async events(access, changes) {
          run = await access.run(run.id);
          const last = isFinal(run.status);
          const mayHaveLog = !sent || last || changes.some(({ kind }) => kind === 'log' || kind === 'unknown');
          const log = query.log === 'true' && mayHaveLog ? await logEvents() : [];
          if (sent && !last && changes.every(({ kind }) => kind === 'log')) return log;

          const data = await runBodyOf(access, run, query.diff === 'true');
          const [before, text] = [sent, JSON.stringify(data)];
          sent = text;
          if (last) return [...log, { event: 'run', data, last }];
          return text === before ? log : [{ event: 'run', data }, ...log];
        },
      });
    })
    .route('/', planRoutes(parts));
