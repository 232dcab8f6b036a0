import { z } from 'zod';
import { shown } from '../secrets/shown.ts';

/** A roll that has stored its revision, and has not brought every machine to that revision. */
export const unfinishedRoll = z.object({
  run: z.string(),
  /** The command that carries on. */
  command: z.string(),
  /** The instance ids of the machines that it has not reached. */
  untouched: z.array(z.string()),
  /** For each instance that it has not finished, the id of the revision whose destroy steps that instance gets. */
  revisions: z.record(z.string(), z.number()).optional(),
  /** The names of the machines that it began with, and that have not passed their health check. */
  unverified: z.array(z.string()),
  /** What `replace_triggered_by` was to replace. The first batch applies the trigger, so no later plan shows these. */
  triggered: shown(z.array(z.object({ address: z.string(), id: z.string().optional() }))),
});
export type UnfinishedRoll = z.infer<typeof unfinishedRoll>;
