import { createRoute } from '@hono/zod-openapi';
import { pageOfOtherChanges, pageOfRuns, sinceText } from '../../bot/lists/history.ts';
import { historyData, planText } from '../../bot/views/history.ts';
import type { Actor } from '../../config/sections/account.ts';
import { withStandingVotes } from '../../policy/votes.ts';
import type { Run } from '../../runs/run.ts';
import { accessOf, type WebParts } from '../caller.ts';
import { type ListedRun, otherChanges, otherChangesQuery, runList, runsQuery } from './history-schema.ts';
import { apiRoutes, responses } from './route.ts';

const since = sinceText.optional().describe(runsQuery.shape.since.description ?? '');

const runsRoute = createRoute({
  method: 'get',
  path: '/runs',
  summary: 'List runs, newest first',
  description: 'The runs that `history` shows to the caller.',
  request: { query: runsQuery.extend({ since }) },
  responses: responses('One page of runs', runList),
});

const otherChangesRoute = createRoute({
  method: 'get',
  path: '/audit/changes',
  summary: 'List the changes that were not runs, newest first',
  description: 'Freezes, protection, lifetimes, keys and tokens, from the audit log. It needs the admin role.',
  request: { query: otherChangesQuery.extend({ since }) },
  responses: responses('One page of audit entries', otherChanges),
});

const decisionOf = ({ name, reason }: Actor) => ({ by: name, reason: reason ?? null });

export const listedRunOf = (run: Run): ListedRun => ({
  ...historyData(run),
  preview: run.preview,
  approvals: run.gate?.approvals.map(decisionOf) ?? [],
  endedBy: run.outcome.endedBy ? decisionOf(run.outcome.endedBy) : null,
  plan: planText(run) ?? null,
});

export const historyRoutes = (parts: WebParts) =>
  apiRoutes()
    .openapi(runsRoute, async (c) => {
      const { page, limit, deployment, ...filter } = c.req.valid('query');
      const wanted = { ...filter, deployment: deployment || undefined };
      const context = accessOf(parts, c.var.caller);
      const { runs, nextPage } = await pageOfRuns(context, wanted, page, limit);
      return c.json({ runs: runs.map((run) => listedRunOf(withStandingVotes(context.config, run))), nextPage }, 200);
    })
    .openapi(otherChangesRoute, async (c) => {
      const { limit, deployment, ...filter } = c.req.valid('query');
      const wanted = { ...filter, deployment: deployment || undefined };
      const found = await pageOfOtherChanges(accessOf(parts, c.var.caller), wanted, limit);
      const entries = found.entries.map(({ position, at, event, command, by, reason, deployment, detail }) => ({
        position,
        at: new Date(at).toISOString(),
        event,
        command,
        by: by?.name ?? null,
        reason: reason ?? null,
        deployment: deployment ?? null,
        detail: detail ?? null,
      }));
      return c.json({ entries, next: found.next }, 200);
    });
