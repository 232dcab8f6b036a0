import { z } from '@hono/zod-openapi';
import { runStatus } from '../../runs/status.ts';

export const time = z.iso.datetime();
export const filterText = (description: string) => z.string().trim().max(200).optional().describe(description);

const wholeNumber = (least: number, most: number) => {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.coerce.number({ error }).int(error).min(least, error).max(most, error);
};
export const paging = {
  page: wholeNumber(1, 10_000).default(1).describe('Which page to return'),
  limit: wholeNumber(1, 100).default(25).describe('How many entries a page holds'),
};
export const nextPage = z.number().nullable().describe('The next value of `page`, or null on the last page');

const historyFilter = {
  deployment: filterText("A deployment's name. It may have been destroyed."),
  since: filterText('A length of time such as 8h or 2d, a date in UTC such as 2026-01-31, or an ISO 8601 time'),
  by: filterText("An account's id or name, a name under `people`, or `me`"),
};
export const runsQuery = z.object({ ...historyFilter, status: runStatus.optional(), ...paging });

const decision = z.object({ by: z.string(), reason: z.string().nullable() });

export const listedRun = z
  .object({
    id: z.string(),
    deployment: z.string(),
    command: z.string(),
    status: runStatus,
    preview: z.boolean(),
    by: z.string().nullable().describe('Who asked for it, or null if Muster started it'),
    reason: z.string().nullable().describe("The requester's reason"),
    approvers: z.array(z.string()),
    approvals: z.array(decision).describe('The approvers, with their reasons'),
    endedBy: decision.nullable().describe('Who rejected or cancelled it'),
    plan: z.string().nullable().describe('What the plan did, or would do, such as `1 deleted, 2 created`'),
    commit: z.string().nullable().describe('The whole commit id'),
    at: time.describe('When it was asked for'),
  })
  .openapi('ListedRun');
export type ListedRun = z.infer<typeof listedRun>;

export const runList = z.object({ runs: z.array(listedRun), nextPage }).openapi('RunList');
export type RunListBody = z.infer<typeof runList>;

export const otherChangesQuery = z.object({
  ...historyFilter,
  before: wholeNumber(0, Number.MAX_SAFE_INTEGER).optional().describe('The `next` of the page before'),
  limit: paging.limit,
});

export const otherChanges = z
  .object({
    entries: z.array(
      z.object({
        position: z.number().describe('Its place in the audit log'),
        at: time,
        event: z.string().describe('Such as `froze` or `extended`'),
        command: z.string(),
        by: z.string().nullable().describe('Null if Muster acted by itself'),
        reason: z.string().nullable(),
        deployment: z.string().nullable(),
        detail: z.string().nullable(),
      }),
    ),
    next: z.number().nullable().describe('The `before` of older entries. A short or empty page may have one too.'),
  })
  .openapi('OtherChanges');
export type OtherChanges = z.infer<typeof otherChanges>;
