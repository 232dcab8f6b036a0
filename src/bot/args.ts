import { z } from 'zod';
import { duration, flag, integer } from '../config/values.ts';
import { batchSize } from '../runs/roll.ts';
import { RUN_ID } from '../runs/run.ts';

export type Suggestion =
  | 'deployment'
  | 'run'
  | 'broker'
  | 'profile'
  | 'size'
  | 'command'
  | 'stack'
  | 'playbook'
  | 'task'
  /** A deployment or a machine. */
  | 'target'
  | 'version'
  | 'values'
  | 'node'
  | 'machine'
  | 'open run'
  | 'waiting run'
  /** A deployment, a run or a machine. */
  | 'anything';

/** One argument of a command. Parsing, help, forms and Discord's options all come from this. */
export interface Arg<T = unknown> {
  description: string;
  type: 'string' | 'integer' | 'boolean';
  schema: z.ZodType<T>;
  required: boolean;
  /** The label in a form. The default is made from the key. */
  label?: string;
  /** The name in usage text, for an argument that is written without `key=`. */
  placeholder?: string;
  /** The value may be several positional words. */
  greedy?: boolean;
  /** The value is the rest of the text, which is not split into words, and is left out of the command's plain form. */
  verbatim?: boolean;
  /** The value's unit may follow as a separate word, as in `ttl=2 days`. */
  hasUnit?: boolean;
  /** The argument collects every `key=value` that no other argument takes. Its schema receives them as a record. */
  gathers?: boolean;
  /** The argument is newer than `key=value` pairs, so a stack's input or a playbook's variable of its name wins. */
  yieldsToPair?: boolean;
  /** The value is refused if reading it would drop or replace a character, such as a line break. */
  exact?: boolean;
  suggests?: Suggestion;
}

export const optional = <T>(arg: Arg<T>): Arg<T | undefined> => ({ ...arg, required: false });

const PLAIN_TEXT = /^[^\p{Cc}\p{Cs}]*$/u;

const plain = z.string().max(200, 'must be at most 200 characters').regex(PLAIN_TEXT, 'must be plain text');

export const word = (description: string, suggests?: Suggestion): Arg<string> => ({
  description,
  type: 'string',
  schema: plain,
  required: true,
  suggests,
});

export const wholeNumber = (description: string, min: number, max: number): Arg<number> => ({
  description,
  type: 'integer',
  schema: integer(min, max),
  required: true,
});

/** A duration argument. The value keeps its typed spelling, so the normalized command text shows what was typed. */
export const lengthOfTime = (description: string): Arg<{ ms: number }> => ({
  ...word(description),
  label: 'Lifetime',
  hasUnit: true,
  schema: plain.transform((typed, context) => {
    const { data, error } = duration.safeParse(typed);
    if (error) context.addIssue({ code: 'custom', message: error.issues[0]?.message });
    return { ms: data ?? 0, toString: () => typed };
  }),
});

export const toggle = (description: string): Arg<boolean | undefined> => ({
  description,
  type: 'boolean',
  schema: flag,
  required: false,
});

/** With `-` and a machine's number, a name must suit every cloud: 50 characters at most, and no doubled hyphen. */
const clusterName = z
  .string()
  .max(40, 'must be at most 40 characters')
  .regex(/^[a-z](-?[a-z0-9])*$/, 'must start with a letter and hold only a-z, 0-9 and single hyphens, such as web-eu')
  .refine((name) => !RUN_ID.test(name), 'must not look like the id of a run');

export const newName: Arg<string> = { ...word('A name for it'), schema: clusterName, placeholder: 'NAME' };

export const deploymentName: Arg<string> = { ...word('The deployment', 'deployment'), placeholder: 'NAME' };

export const runId: Arg<string> = {
  ...word('The run', 'run'),
  schema: z.string().toLowerCase().regex(RUN_ID, "must be a run's id, such as r-4f9k2x"),
  placeholder: 'RUN',
};

/** Policy sets the real limit. This limit only stops a typo from being planned. */
export const machineCount = wholeNumber('How many machines', 1, 10_000);

export const preview = toggle('Show the plan and change nothing');

/** The description is short, since every command that changes something spends it from Discord's 8,000 characters. */
export const reason: Arg<string | undefined> = {
  ...optional(word('Why, for the audit log')),
  schema: z.string().max(500, 'must be at most 500 characters').regex(PLAIN_TEXT, 'must be plain text'),
  yieldsToPair: true,
};

export const batch: Arg<string | undefined> = {
  ...optional(word('Machines at a time, such as 2 or 25%')),
  schema: batchSize,
  yieldsToPair: true,
};

export const skipSteps = toggle('Delete machines without running their destroy steps');

export const machineSettings = {
  size: optional(word("small, medium, large, or the cloud's own name for a size", 'size')),
  disk: optional(wholeNumber('Disk size in GB', 1, 65_536)),
  image: optional(word("The cloud's name or id for an image")),
};

export const profiles: Arg<string[] | undefined> = {
  ...word('Profiles, joined by commas; later ones win', 'profile'),
  required: false,
  schema: plain
    .transform((names) => names.split(',').map((name) => name.trim()))
    .refine((names) => !names.includes(''), 'must be names joined by commas, such as web,large')
    // Later profiles win, so keep only the last occurrence of each name.
    .transform((names) => names.filter((name, at) => names.lastIndexOf(name) === at)),
};

/** An argument that collects `key=value` pairs. On a platform with fixed arguments, all pairs are written in it. */
export const pairs = (description: string): Arg<Record<string, string> | undefined> => ({
  description,
  type: 'string',
  schema: z.record(z.string(), z.string().regex(PLAIN_TEXT, 'must be plain text')),
  required: false,
  gathers: true,
});

/** The settings that were given, as a cluster's spec holds them. */
export const givenSettings = (args: Record<string, string | number | undefined>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(args).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
  );
