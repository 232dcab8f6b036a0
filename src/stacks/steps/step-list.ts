import { z } from 'zod';
import { secretRef, textOrSecret } from '../../config/secret.ts';
import { pinnedPlaybook } from '../playbooks/play.ts';

const login = { port: z.number(), user: z.string() };

export const storedBastion = z.object({ ...login, host: z.string(), key: secretRef, hostKey: z.string().optional() });

const connection = z
  .object({
    ...login,
    key: secretRef,
    password: secretRef,
    bastion: storedBastion,
    timeout: z.number(),
    become: z.boolean(),
  })
  .partial();
export type StepConnection = z.infer<typeof connection>;

/** What a step does. Paths are relative to the revision's tree. Strings may hold references. */
const action = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('file'),
    source: z.string().optional(),
    content: z.string().optional(),
    template: z.boolean(),
    destination: z.string(),
    owner: z.string().optional(),
    mode: z.string().optional(),
  }),
  z.object({ kind: z.literal('remote'), inline: z.array(z.string()), scripts: z.array(z.string()) }),
  z.object({ kind: z.literal('local'), command: z.string(), folder: z.string() }),
  z.object({ kind: z.literal('playbook'), playbook: pinnedPlaybook }),
]);
export type Action = z.infer<typeof action>;
export type ActionOf<Kind> = Extract<Action, { kind: Kind }>;

const pinnedStep = z.object({
  /** The id under which a machine records that the step has run. */
  id: z.string(),
  title: z.string(),
  action,
  env: z.record(z.string(), textOrSecret),
  when: z.enum(['create', 'destroy', 'health']),
  goesOn: z.boolean(),
  timeout: z.number().optional(),
  retries: z.number(),
  once: z.boolean(),
  /** `pinned` holds the digests of the trigger files, and the commit of a playbook in git. */
  triggers: z.object({
    membership: z.boolean(),
    values: z.record(z.string(), z.unknown()),
    pinned: z.array(z.string()),
  }),
  connection,
});
export type PinnedStep = z.infer<typeof pinnedStep>;

/** The steps of a cluster, or of one node of a stack. */
export const stepListSchema = z.object({
  node: z.string().optional(),
  /** The paths of the nodes whose machines run the steps. Absent for a standalone cluster, where all machines do. */
  hosts: z.array(z.string()).optional(),
  steps: z.array(pinnedStep),
});
export type StepList = z.infer<typeof stepListSchema>;

export const machinesOf = <T extends { node?: string }>({ hosts }: StepList, machines: T[]): T[] =>
  machines.filter(({ node = '' }) => hosts?.includes(node) ?? true);

/** Returns the key under which a deployment records that a `once` step has run. */
export const onceKey = ({ node = '' }: StepList, { id }: PinnedStep): string => `${node}/${id}`;

/** Returns the name of the shared value that holds the result of a reference in a node's steps. */
export const referenceKey = (written: string): string => `step:${written}`;
