import { z } from '@hono/zod-openapi';
import { button, card } from './card.ts';
import { filterText, listedRun, nextPage, paging, time } from './history-schema.ts';

const firstOf = <Item extends z.ZodType>(item: Item, description: string) =>
  z.object({ total: z.number().describe('How many there are'), first: z.array(item) }).describe(description);

const waitingRun = listedRun
  .extend({
    why: z.array(z.string()).describe('Why it needs approval'),
    losses: firstOf(z.string(), 'What it deletes, replaces, erases, forgets or stops, such as `delete web-1`'),
    approvalsNeeded: z.number(),
    expiresAt: time,
  })
  .openapi('WaitingRun');
export type WaitingRun = z.infer<typeof waitingRun>;

const activeRun = listedRun.extend({ progress: z.object({ done: z.number(), total: z.number() }).nullable() });

const amounts = z.record(z.string(), z.number()).describe('By currency. Empty if nothing has a price.');
const complete = z.boolean().describe('False if a machine, a resource or a deployment has no price');

export const overview = z
  .object({
    deployments: z.number().describe('How many deployments the caller may see'),
    brokers: z.array(z.string()).describe('The brokers that those are on'),
    stacks: z.array(z.string()).describe('The stacks that those are made from'),
    statuses: z.array(z.string()).describe('The values of `status` in /deployments'),
    mayCreate: z.boolean(),
    toApprove: firstOf(waitingRun, 'Runs that the caller can approve, the oldest first'),
    ownWaiting: firstOf(waitingRun, "The caller's runs that wait for others, the oldest first"),
    active: firstOf(activeRun, 'Running runs, and then queued ones'),
    freezes: z.array(
      z.object({
        deployment: z.string().nullable(),
        broker: z.string().nullable(),
        reason: z.string(),
        by: z.string(),
        endsAt: time.nullable(),
      }),
    ),
    drifted: firstOf(
      z.object({ name: z.string(), findings: z.number(), resources: firstOf(z.string(), 'What has drifted') }),
      'Deployments with open findings, the most findings first',
    ),
    expiring: firstOf(
      z.object({
        name: z.string(),
        endsAt: time,
        extend: z.union([button, z.null()]).describe('Null if the role forbids it'),
      }),
      'Unprotected deployments whose lifetimes have ended or end within 3 days, the earliest first',
    ),
    cost: z
      .object({
        monthly: amounts,
        complete,
        machines: z.number(),
        brokers: z.array(z.object({ name: z.string(), machines: z.number(), monthly: amounts, complete })),
        unpriced: z.array(z.string()).describe('What the total leaves out'),
        problems: z.array(z.string()).describe('Prices that could not be refreshed'),
      })
      .describe('The estimate that `cost` gives'),
  })
  .openapi('Overview');
export type Overview = z.infer<typeof overview>;

export const deploymentsQuery = z.object({
  search: filterText('A part of the name'),
  prefix: filterText('The start of the name'),
  broker: filterText("A broker's name"),
  stack: filterText("A stack's name"),
  status: filterText('Such as `ready`, `drifted` or `awaiting-approval`'),
  owner: filterText("The creator's id or name, a name under `people`, or `me`"),
  only: z.enum(['drifted', 'expiring']).optional().describe('Only those that /overview counts under this name'),
  ...paging,
});

const listedDeployment = z
  .object({
    name: z.string(),
    broker: z.string(),
    status: z.string(),
    tone: card.shape.tone,
    frozen: z.boolean(),
    protected: z.boolean(),
    machines: z.number().nullable().describe('Null if the record cannot be read'),
    size: z.string().nullable(),
    stack: z.string().optional(),
    version: z.string().optional(),
    owner: z.string().nullable(),
    monthlyCost: z.number().nullable().describe("The machines' cost in US dollars, or null if it is not known in them"),
    monthly: amounts.nullable().describe("The machines' cost by currency, or null if one has no price"),
    endsAt: time.nullable().describe('The end of its lifetime'),
  })
  .openapi('ListedDeployment');
export type ListedDeployment = z.infer<typeof listedDeployment>;

export const deploymentList = z
  .object({
    deployments: z.array(listedDeployment),
    total: z.number().nullable().describe('How many match. With `status` or `owner`, null until the last page.'),
    nextPage,
  })
  .openapi('DeploymentList');
export type DeploymentListBody = z.infer<typeof deploymentList>;
