import { z } from 'zod';
import { flag, listOf, text, variableName } from '../../config/values.ts';

const backendArguments = z.record(
  variableName,
  z.union([z.string(), z.array(z.string()), z.record(text, z.unknown())]),
);

/** The keys of a `terraform` node that say how its folder is run. */
export const rootKeys = z
  .object({
    root: flag,
    workspace: text,
    varFiles: listOf(text),
    backend: z.literal('own', { error: 'can only be own' }),
    /** Files and arguments, as for `-backend-config`. */
    backendConfig: listOf(z.union([text, backendArguments], { error: "must be a file's path or a map of arguments" })),
  })
  .partial();
export type RootKeys = z.infer<typeof rootKeys>;
