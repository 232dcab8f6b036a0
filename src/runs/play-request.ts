import { z } from 'zod';
import { secretRef } from '../config/secret.ts';
import { shown } from '../secrets/shown.ts';
import { storedPlaybook } from '../stacks/playbooks/play.ts';
import { batchSize } from './roll.ts';

/** What someone asked of `play`. */
export const playRequest = z.object({
  action: z.literal('play'),
  playbook: z.string(),
  limit: z.string().optional(),
  tags: z.array(z.string()).optional(),
  check: z.boolean().optional(),
  version: z.string().optional(),
  batch: batchSize.optional(),
  /** As they were typed. */
  variables: z.record(z.string(), z.string()),
});
export type PlayRequest = z.infer<typeof playRequest>;

/** Everything that a play will use. It is resolved before approval, so that nothing can change afterwards. */
export const resolvedPlay = storedPlaybook.extend({
  machines: z.array(z.string()),
  values: z.record(z.string(), z.unknown()),
  secrets: z.record(z.string(), secretRef),
  /** The commit that the deployment was pinned to at the time. */
  heldTo: z.string().optional(),
});
export type ResolvedPlay = z.infer<typeof resolvedPlay>;

/** The parts of a resolved play that an approver is shown. */
export const playProposal = resolvedPlay.pick({ playbook: true, machines: true, heldTo: true }).extend({
  values: shown(resolvedPlay.shape.values),
  digest: z.string(),
  secrets: z.array(z.string()),
});
export type PlayProposal = z.infer<typeof playProposal>;
