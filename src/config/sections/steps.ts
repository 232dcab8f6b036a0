import { z } from 'zod';
import { secretRef, textOrSecret } from '../secret.ts';
import { duration, flag, integer, listOf, port, text, variableName } from '../values.ts';
import { playbookSource } from './playbooks/source.ts';
import { bastion, userName } from './ssh.ts';

/** The SSH settings for steps, where they differ from those of the join-up. */
const connection = z
  .strictObject({ user: userName, port, key: secretRef, password: secretRef, bastion, timeout: duration, become: flag })
  .partial()
  .refine(({ key, password }) => !(key && password), 'may have a key or a password, but not both');
export type Connection = z.infer<typeof connection>;

const exactlyOne = (...keys: string[]) =>
  [
    (value: object) =>
      Object.entries(value).filter(([key, item]) => keys.includes(key) && item !== undefined).length === 1,
    `must have exactly one of: ${keys.join(', ')}`,
  ] as const;

const file = z
  .strictObject({
    /** A file or a folder. */
    source: text.optional(),
    content: z.string().optional(),
    /** The content, or the file, is a Handlebars template. */
    template: flag.default(false),
    destination: text,
    owner: z
      .string()
      .regex(/^\w[\w.-]*(:\w[\w.-]*)?$/, 'must be USER or USER:GROUP')
      .optional(),
    mode: z
      .string()
      .regex(/^(0o)?[0-7]{3,4}$/, 'must be an octal mode, such as 0644')
      .optional(),
  })
  .refine(...exactlyOne('source', 'content'));

const some = listOf(text).refine((items) => items.length > 0, 'is an empty list');

const remote = z
  .strictObject({ inline: some.optional(), script: text.optional(), scripts: some.optional() })
  .refine(...exactlyOne('inline', 'script', 'scripts'));

const triggers = z.preprocess(
  (value) => {
    const [word, ...others] = [value].flat();
    return typeof word === 'string' && word && others.length === 0 ? { [word]: 'true' } : value;
  },
  z.strictObject(
    {
      membership: flag.default(false),
      values: z.record(text, z.unknown()).default({}),
      files: listOf(text).default([]),
    },
    {
      error: ({ code }) =>
        code === 'invalid_type' ? 'must be membership, or a group with membership, values or files' : undefined,
    },
  ),
);

const step = z
  .strictObject({
    name: text.optional(),
    file: file.optional(),
    remote: remote.optional(),
    local: z.strictObject({ command: text }).optional(),
    playbook: playbookSource.optional(),
    /** A command's environment, or a playbook's variables. */
    env: z.record(variableName, textOrSecret).default({}),
    when: z.enum(['create', 'destroy', 'health']).default('create'),
    on_failure: z.enum(['fail', 'continue']).default('fail'),
    timeout: duration.optional(),
    retries: integer(0, 100).default(0),
    triggers: triggers.optional(),
    once: flag.default(false),
    become: flag.optional(),
    connection: connection.optional(),
  })
  .refine(...exactlyOne('file', 'remote', 'local', 'playbook'))
  .refine(({ when, triggers }) => !(when === 'destroy' && triggers), 'runs at destroy, so it can have no triggers')
  .refine(
    ({ when, triggers, once }) => !(when === 'health' && (triggers || once)),
    'checks each machine of a batch, so it can have neither triggers nor once',
  );
export type Step = z.infer<typeof step>;

const steps = listOf(step).superRefine((all, context) => {
  for (const [index, { name }] of all.entries()) {
    if (!name || all.findIndex((other) => other.name === name) === index) continue;
    context.addIssue({ code: 'custom', path: [index, 'name'], input: name, message: 'is the name of an earlier step' });
  }
});

/** What a profile and a node can both say about steps. */
export const stepKeys = { steps: steps.default([]), connection: connection.optional() };
