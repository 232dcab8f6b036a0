import { createRoute } from '@hono/zod-openapi';
import type { Context } from '../../bot/context.ts';
import type { Change } from '../../store/changes.ts';
import type { WebParts } from '../caller.ts';
import { streamEvents } from '../stream.ts';
import { type ChangeEvent, changeEvent, eventsQuery } from './events-schema.ts';
import { apiRoutes, responses } from './route.ts';

const route = createRoute({
  method: 'get',
  path: '/events',
  operationId: 'followChanges',
  summary: 'Follow what changes',
  description:
    'Server-sent events. A `change` event names what to read again, among what the caller may see. ' +
    'A `closed` event says why the stream ends, as when a token is revoked.',
  request: { query: eventsQuery },
  responses: {
    ...responses('', changeEvent),
    200: { description: 'The data of each `change` event', content: { 'text/event-stream': { schema: changeEvent } } },
  },
});

/** Each event costs a check of the session, and a page reads again no more often than this. */
const PAUSE_MS = 1000;

const distinct = (names: (string | undefined)[]) => [...new Set(names.filter((name) => name !== undefined))];

export const eventRoutes = (parts: WebParts) =>
  apiRoutes().openapi(route, (c) => {
    const { deployment } = c.req.valid('query');
    const wants = (change: Change, access: Context) =>
      change.kind !== 'log' && (!deployment || (change.deployment ?? deployment) === deployment) && access.may(change);
    let isFirst = true;
    return streamEvents(c, parts, {
      require: (access) => access.require({ deployment }),
      wants,
      pauseMs: PAUSE_MS,
      events(access, changes) {
        const visible = changes.filter((change) => wants(change, access));
        const data: ChangeEvent = {
          all: isFirst || visible.some((change) => !change.deployment),
          deployments: distinct(visible.map((change) => change.deployment)),
          runs: distinct(visible.map((change) => change.run)),
        };
        isFirst = false;
        return data.all || visible.length > 0 ? [{ event: 'change', data }] : [];
      },
    });
  });
