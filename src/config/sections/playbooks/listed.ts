import { z } from 'zod';
import { duration, flag, names, text } from '../../values.ts';
import { declaredVariables } from '../input-spec.ts';
import { playbookSource } from './source.ts';

/** A playbook that `play` may run. */
export const listedPlaybook = z.strictObject({
  source: playbookSource.refine(({ listed }) => !listed, 'cannot be another listed playbook'),
  description: text.optional(),
  variables: declaredVariables,
  /** Names or patterns. If unset, the playbook may run on all. */
  deployments: names.optional(),
  brokers: names.optional(),
  approval: flag.default(false),
  /** Declares that the playbook changes nothing in check mode, so a check needs no approval. */
  safeCheck: flag.default(false),
  timeout: duration.optional(),
});
export type ListedPlaybook = z.infer<typeof listedPlaybook>;
