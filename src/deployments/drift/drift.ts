import { z } from 'zod';
import { shown } from '../../secrets/shown.ts';
import { type Finding, finding, keyOf } from './findings.ts';

/** Each difference is reported by one check only, so that it is one finding although several could see it. */
const source = z.enum(['listing', 'plan', 'contents']);
export type FindingSource = z.infer<typeof source>;

const trackedFinding = finding.extend({
  source,
  /** The ids of the alerts that show the finding. */
  notices: z.array(z.string()),
  /** The finding is new, or is to be reported again when its snooze ends. */
  unsaid: z.boolean(),
});
export type TrackedFinding = z.infer<typeof trackedFinding>;

/** A template whose contents the last check could not inspect. This does not count as a finding. */
export const unchecked = z.object({ resource: z.string(), reason: z.string() });
export type Unchecked = z.infer<typeof unchecked>;

/** What the checks know of a deployment. */
export const drift = z.object({
  /** When a plan last checked the deployment. */
  checkedAt: z.number().optional(),
  findings: z.array(trackedFinding),
  unchecked: shown(z.array(unchecked)).optional(),
  /** When each snooze ends, by finding key. A snooze outlasts its finding, so a flapping finding stays silent. */
  snoozed: z.record(z.string(), z.number()),
  /** Why the last plan could not run, and the alerts that say so. */
  error: z.object({ problem: shown(z.string()), notices: z.array(z.string()) }).optional(),
});
export type Drift = z.infer<typeof drift>;

export const NO_DRIFT: Drift = { findings: [], snoozed: {} };

export interface Reconciled {
  findings: TrackedFinding[];
  snoozed: Drift['snoozed'];
  /** The entries of `findings` to report now. */
  news: TrackedFinding[];
  resolved: TrackedFinding[];
}

/** Merges one check's findings into the known drift. Findings from the other checks are kept. */
export function reconcile(known: Drift, from: FindingSource, seen: Finding[], now: number): Reconciled {
  const fresh = new Map(seen.map((each) => [keyOf(each), each]));
  const stands = (each: TrackedFinding) => each.source !== from || fresh.has(keyOf(each));
  const kept = known.findings.filter(stands);
  const keptKeys = new Set(kept.map(keyOf));
  const added = [...fresh].flatMap(([key, each]) =>
    keptKeys.has(key) ? [] : [{ ...each, source: from, notices: [], unsaid: true }],
  );

  const findings: TrackedFinding[] = [...kept, ...added];
  const snoozed = Object.fromEntries(Object.entries(known.snoozed).filter(([, until]) => until > now));
  return {
    findings,
    snoozed,
    news: findings.filter((each) => each.unsaid && !snoozed[keyOf(each)]),
    resolved: known.findings.filter((each) => !stands(each)),
  };
}
