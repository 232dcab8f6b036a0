import { statusButton, textBlocks } from '../../cards/blocks.ts';
import type { Card, Text } from '../../cards/card.ts';
import type { Tracking } from '../../deployments/tracking.ts';
import { someOf } from '../../lib/words.ts';
import type { NoticeBody } from '../../notifications/notices.ts';

export const trackingText = ({ branch, by, fault }: Tracking): Text => [
  { code: branch },
  `, set by ${by.name}${fault ? `, but it cannot be read. ${fault.problem}` : ''}`,
];

export function trackingCard(name: string, tracking?: Tracking): Card {
  const text = tracking
    ? [
        'A push to ',
        { code: tracking.repository },
        ` that touches the files of ${name} posts a preview in its channel.`,
      ]
    : 'A push no longer posts a preview.';
  return {
    tone: 'success',
    title: tracking ? `${name} tracks ${tracking.branch}` : `${name} tracks no branch`,
    blocks: textBlocks(text),
    buttons: [statusButton(name)],
  };
}

export function trackingFaultCard(fault: Extract<NoticeBody, { kind: 'tracking' }>): Card {
  const { repository, deployments, problem, nextStep, resolvedAt } = fault;
  const subject = `tracking for ${someOf(deployments)}`;
  if (resolvedAt) {
    const blocks = textBlocks(['Until ', { time: resolvedAt }, `: ${problem}`]);
    return { tone: 'info', title: `Resolved: ${subject}`, blocks };
  }
  return {
    tone: 'warning',
    title: `Paused: ${subject}`,
    blocks: [
      ...textBlocks(`${problem} ${nextStep}`.trim()),
      ...textBlocks([
        'Nothing was changed. Muster keeps polling ',
        { code: repository },
        ', and will update this card.',
      ]),
    ],
  };
}
