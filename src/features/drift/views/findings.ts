import { listBlocks } from '../../../cards/blocks.ts';
import type { Block, Button, Span } from '../../../cards/card.ts';
import type { Finding } from '../../../deployments/drift/findings.ts';

const VERBS: Record<Finding['kind'], string> = {
  gone: ' is gone: ',
  stopped: ' is stopped: ',
  started: ' was started: ',
  rules: ' ',
  regrouped: ' has other security groups: ',
  resized: ' was resized: ',
  readdressed: ' has another address: ',
  retagged: ' was retagged: ',
  changed: ' changed: ',
  stray: ': ',
};

/** VERBS is ordered by severity, most severe first. */
export const severityRank = ({ kind }: Finding) => Object.keys(VERBS).indexOf(kind);

export type ShownFinding = Finding & { resolvedAt?: number; snoozedUntil?: number };

function statusSuffix({ resolvedAt, snoozedUntil }: ShownFinding): Span[] {
  if (resolvedAt) return [' (resolved ', { time: resolvedAt }, ')'];
  return snoozedUntil ? [' (snoozed until ', { time: snoozedUntil }, ')'] : [];
}

/**
 * Lists findings, open ones first, then by severity. `prefix` names a finding's owner on a card with several owners.
 */
export function findingBlocks<T extends ShownFinding>(
  findings: T[],
  prefix: (finding: T) => string = () => '',
): Block[] {
  const items = findings
    .toSorted((a, b) => statusSuffix(a).length - statusSuffix(b).length || severityRank(a) - severityRank(b))
    .map((each) => [prefix(each), { code: each.resource }, VERBS[each.kind] + each.detail, ...statusSuffix(each)]);
  return listBlocks(items);
}

/** `alert` narrows the snooze to the findings of that alert. */
export const driftButtons = (name: string, alert?: string): Button[] => [
  { label: 'Revert', command: `drift revert ${name}`, style: 'primary' },
  { label: 'Accept', command: `drift accept ${name}` },
  { label: 'Snooze', command: `drift snooze ${name}${alert ? ` alert=${alert}` : ''}` },
];
