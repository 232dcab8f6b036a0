import { z } from 'zod';
import { duration, flag, names, text } from '../values.ts';
import { ROLES } from './access.ts';
import { declaredVariables } from './input-spec.ts';

export const DEFAULT_TIMEOUT_MS = 300_000;
const LONGEST_TIMEOUT_MS = 86_400_000;

/** The arguments of `exec`. */
const ARGUMENTS = /^(task|command|limit|batch|variables|reason)$/i;

/** The prefix keeps a variable from setting one that the shell or a program obeys, such as PATH or http_proxy. */
export const environmentName = (variable: string): string => `MUSTER_VAR_${variable.toUpperCase()}`;

/** Returns what is wrong with how a task's command uses one of its variables. */
function misuseOf(variable: string, command: string): string | undefined {
  if (ARGUMENTS.test(variable)) return 'is the name of an argument of exec. Rename it';
  const isMisnamed = new RegExp(`(\\$\\{?|\\{\\{ *)${variable}\\b`, 'i').test(command);
  const name = environmentName(variable);
  return isMisnamed && !command.includes(name) ? `reaches the command as "$${name}". Write that there` : undefined;
}

/** A named command that `exec` may run. */
export const task = z
  .strictObject({
    command: text.regex(/\S/, 'is empty'),
    description: text.optional(),
    variables: declaredVariables,
    role: z.enum(ROLES).exclude(['viewer']).default('operator'),
    timeout: duration
      .pipe(z.number().min(1000, 'must be 1s or more').max(LONGEST_TIMEOUT_MS, 'must be 24h or less'))
      .default(DEFAULT_TIMEOUT_MS),
    approval: flag.default(false),
    /** Declares that the command changes nothing. Muster cannot check that. */
    readOnly: flag.default(false),
    become: flag.default(false),
    /** Names or patterns. If unset, the task may run on all. */
    deployments: names.optional(),
    brokers: names.optional(),
  })
  .superRefine(({ command, variables }, context) => {
    for (const variable of Object.keys(variables)) {
      const message = misuseOf(variable, command);
      if (message) context.addIssue({ code: 'custom', path: ['variables', variable], input: variable, message });
    }
  });
export type Task = z.infer<typeof task>;
