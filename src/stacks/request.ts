import { z } from 'zod';
import { refChoice } from './sources/commits.ts';

/** The user's request. The rest of a deployment comes from the stack and the configuration. */
export const stackRequest = z.object({
  name: z.string(),
  version: z.string(),
  /** The named set of values. */
  values: z.string().optional(),
  /** The inputs as the user typed them. */
  inputs: z.record(z.string(), z.string()),
  refs: z.array(refChoice).optional(),
});
export type StackRequest = z.infer<typeof stackRequest>;

/** The changes that one `deploy` asks for. Anything that it does not mention stays the same. */
export const stackRequestChange = stackRequest.partial({ name: true, version: true }).extend({
  /** As it was typed: `REF` or `NODE:REF`. */
  ref: z.string().optional(),
});
export type StackRequestChange = z.infer<typeof stackRequestChange>;
