import { z } from 'zod';
import { duration, integer } from '../values.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** A run's record must outlast the delivery of its card. A cached commit must outlast the run that reads it. */
const anHourOrMore = duration.pipe(z.number().min(HOUR_MS, 'must be 1h or more'));

/** Lengths of time count from the end of a run. No limit here applies to a state. */
export const retention = z.strictObject({
  runs: anHourOrMore.default(90 * DAY_MS),
  checks: anHourOrMore.default(DAY_MS),
  /** How many of the newest runs keep their logs and plan diffs. */
  loggedRuns: integer(1).default(1000),
  logs: duration.optional(),
  plans: duration.optional(),
  /** For how long a preview can be applied, and how many of the newest previews can. */
  previews: duration.default(DAY_MS),
  savedPreviews: integer(1).default(500),
  /** How many earlier revisions each deployment keeps for `rollback`. */
  revisions: integer(1, 100).default(10),
  /** If unset, a work folder is deleted as soon as its run has ended and its state is stored. */
  workFolders: duration.optional(),
  /** Counted from when a cached commit was last used. */
  gitCache: anHourOrMore.optional(),
});
export type Retention = z.infer<typeof retention>;
