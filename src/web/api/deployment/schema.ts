import { z } from '@hono/zod-openapi';
import { form } from '../../../cards/form.ts';
import { account } from '../../../config/sections/account.ts';
import { block, card } from '../card.ts';

export const PAGE_SIZE = 50;

const time = z.iso.datetime();
const maybe = z.string().nullable();
const nodePath = maybe.describe('The node that it belongs to');

const paged = <Item extends z.ZodType>(item: Item) =>
  z.object({
    total: z.number().describe('How many the deployment has'),
    matching: z.number().describe('How many of them match `node` and `search`'),
    page: z.number().describe('The page that was asked for, or the last page if there are fewer'),
    pages: z.number(),
    items: z.array(item).describe(`At most ${PAGE_SIZE}`),
  });

const action = z
  .object({
    label: z.string(),
    description: z.string(),
    command: z.string().describe('The chat command, with its values quoted'),
    fields: form.shape.fields.describe('The arguments that may be added to it, each as `name=value`'),
    group: z
      .enum(['next', 'main', 'drift', 'change', 'operate', 'guard', 'destructive'])
      .describe('`next` finishes what an earlier run left undone'),
  })
  .openapi('DeploymentAction');
export type Action = z.infer<typeof action>;

const actions = z.array(action).describe("The commands that the caller's role allows");

const machine = z.object({
  name: z.string(),
  node: nodePath,
  instanceId: z.string(),
  privateIp: maybe,
  publicIp: maybe,
  publicHostname: maybe,
  zone: maybe,
  size: maybe,
  power: z.enum(['running', 'stopped', 'gone']).describe('As Muster left it, or as the last drift check found it'),
  joined: z.boolean().nullable().describe("Null for a machine of the team's own module, which Muster does not join"),
  facts: z.record(z.string(), z.union([z.string(), z.number()])).describe('What join-up learned of it'),
  joinError: maybe,
  tainted: z.object({ step: z.string(), problem: z.string(), output: z.string() }).nullable(),
  lastSeenAt: time.nullable(),
  silent: z.boolean().describe('Its heartbeats have stopped'),
  drifted: z.boolean(),
  actions,
});
export type MachineRow = z.infer<typeof machine>;

const resource = z.object({
  address: z.string(),
  node: nodePath,
  id: maybe,
  tainted: z.boolean(),
  drifted: z.boolean(),
  items: z
    .array(z.object({ kind: z.string(), name: z.string(), fields: z.record(z.string(), z.unknown()) }))
    .describe('What mappers made of it'),
});
export type ResourceRow = z.infer<typeof resource>;

const finding = z.object({
  kind: z.string(),
  resource: z.string().describe("A machine's name or a resource's address"),
  node: nodePath,
  attribute: maybe,
  detail: z.string(),
  expected: maybe.describe('Null where the finding is not about one value'),
  actual: maybe,
  snoozedUntil: time.nullable(),
  actions,
});
export type FindingRow = z.infer<typeof finding>;

const node = z.object({
  path: z.string().describe("Its name, after the names of the components that hold it. A cluster's is its own name"),
  kind: z.string(),
  broker: z.string(),
  resources: z.number().describe("These three counts include a component's nodes"),
  machines: z.number(),
  findings: z.number(),
});
export type DiagramNode = z.infer<typeof node>;

const edge = z.object({
  from: z.string(),
  to: z.string().describe('The node that depends on `from`'),
  via: z.array(z.string()).describe('The outputs that it reads, and `depends_on` or `hosts`'),
});
export type DiagramEdge = z.infer<typeof edge>;

const someAddresses = z.object({ total: z.number(), first: z.array(z.string()) });

export const deploymentBody = z
  .object({
    name: z.string(),
    status: z.string().describe('As `status` gives it, such as `ready`, `drifted` or `needs recovery`'),
    tone: card.shape.tone,
    brokers: z.array(z.string()).describe('Its own broker first'),
    region: maybe,
    owner: account,
    createdAt: time,
    stack: z
      .object({ name: z.string(), version: z.string(), values: maybe, inputs: z.record(z.string(), z.string()) })
      .nullable()
      .describe('Null for a plain cluster'),
    commits: z.array(
      z.object({
        repository: z.string(),
        ref: z.string(),
        commit: z.string(),
        subject: z.string(),
        author: z.string(),
      }),
    ),
    tracking: z.object({ branch: z.string(), by: z.string(), problem: maybe }).nullable(),
    endsAt: time.nullable().describe('When its lifetime ends'),
    schedule: z
      .object({
        stop: z.string(),
        start: z.string(),
        zone: z.string(),
        next: z.object({ to: z.enum(['stop', 'start']), at: time }),
      })
      .nullable(),
    protectedBy: maybe,
    freezes: z.array(
      z.object({ deployment: maybe, broker: maybe, reason: z.string(), by: z.string(), endsAt: time.nullable() }),
    ),
    cost: z.object({
      monthly: z.record(z.string(), z.number()).describe("The priced machines' estimated cost, by currency"),
      complete: z.boolean().describe('False if a machine or a resource has no price'),
    }),
    wantedMachines: z.number().describe('How many machines its clusters should have'),
    profiles: z.array(z.string()),
    publicPorts: z.array(z.string()),
    uses: z.array(z.string()),
    usedBy: z.array(z.string()),
    openRuns: z.array(z.object({ id: z.string(), command: z.string(), status: z.string(), by: maybe })),
    needsRecovery: maybe.describe('The run whose apply was cut off. Most commands are refused until `recover`'),
    unfinished: z
      .object({ run: z.string(), missing: someAddresses, outdated: someAddresses })
      .nullable()
      .describe('What the last apply or roll left undone'),
    configuration: z.array(block).describe('Its playbooks, pinned steps and the fingerprints of personal keys'),
    outputs: z.record(
      z.string(),
      z.object({ value: z.unknown().describe('Null if it is sensitive'), sensitive: z.boolean() }),
    ),
    drift: z.object({
      plannedAt: time.nullable().describe('When a plan last checked it'),
      listedAt: time.nullable().describe("When the cloud's machines were last listed"),
      error: maybe.describe('Why the last check failed'),
      unchecked: z.array(z.object({ resource: z.string(), reason: z.string() })),
    }),
    machines: paged(machine),
    resources: paged(resource),
    findings: paged(finding),
    nodes: z.array(node),
    edges: z.array(edge).nullable().describe('Null if the stack was last applied before Muster kept its wiring'),
    actions,
  })
  .openapi('Deployment');
export type DeploymentBody = z.infer<typeof deploymentBody>;

export const listQuery = z.object({
  node: z.string().max(1000).optional().describe('Only the machines, resources and findings of this node'),
  search: z.string().max(200).optional().describe('Only those with this text in a name, an address or an id'),
  page: z.coerce.number().int().min(1).default(1).describe('The page of each of the three lists'),
});
export type ListQuery = z.infer<typeof listQuery>;
