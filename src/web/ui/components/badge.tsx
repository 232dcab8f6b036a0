import { CircleCheck, CircleX, Hand, Info, LoaderCircle, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { Tone } from '../../../cards/card.ts';
import type { RunStatus } from '../../../runs/status.ts';

/** Each tone has a shape of its own, so that nothing relies on colour. */
const ICONS = {
  info: Info,
  working: LoaderCircle,
  waiting: Hand,
  success: CircleCheck,
  warning: TriangleAlert,
  failure: CircleX,
};

export function ToneIcon({ tone }: { tone: Tone }) {
  const Icon = ICONS[tone];
  return <Icon aria-hidden class={tone === 'working' ? 'spin' : undefined} />;
}

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <span class={`badge tone-${tone}`}>
    <ToneIcon tone={tone} />
    {children}
  </span>
);

export const STATUSES: Record<RunStatus, [Tone, string]> = {
  queued: ['working', 'Queued'],
  running: ['working', 'Running'],
  'awaiting-approval': ['waiting', 'Needs approval'],
  succeeded: ['success', 'Succeeded'],
  failed: ['failure', 'Failed'],
  interrupted: ['failure', 'Interrupted'],
  refused: ['failure', 'Refused'],
  cancelled: ['warning', 'Cancelled'],
  rejected: ['info', 'Rejected'],
  superseded: ['info', 'Superseded'],
  expired: ['info', 'Expired'],
};

export function RunBadge({ status }: { status: RunStatus }) {
  const [tone, label] = STATUSES[status];
  return <Badge tone={tone}>{label}</Badge>;
}
