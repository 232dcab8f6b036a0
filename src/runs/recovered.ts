import { z } from 'zod';

/** What `recover` changes in a state, by resource. */
export const recovered = z.array(
  z.object({
    resource: z.string(),
    edit: z.enum(['imported', 'removed', 'updated', 'tainted', 'untainted']),
    /** For an update: the attributes that were read from the cloud. */
    attributes: z.array(z.string()).optional(),
  }),
);
export type Recovered = z.infer<typeof recovered>;
