import { z } from 'zod';

/** Where an apply writes its state. A run has this from before Terraform starts until that state is stored. */
export const unstoredState = z.object({
  host: z.string(),
  /** The run's work folder. */
  path: z.string(),
  /** Set once a worker has found that the state file, named here by its path in the folder, is not a whole state. */
  flaw: z.object({ file: z.string(), is: z.enum(['empty', 'encrypted', 'incomplete']) }).optional(),
});
export type UnstoredState = z.infer<typeof unstoredState>;
export type StateFlaw = NonNullable<UnstoredState['flaw']>;
