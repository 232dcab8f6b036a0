import { Activity, GitCompareArrows, Hand, Hourglass, Wallet } from 'lucide-preact';
import type { Overview } from '../../../api/overview-schema.ts';
import { amount, money } from '../../numbers.ts';

export function Figures({ overview: { toApprove, active, drifted, expiring, cost } }: { overview: Overview }) {
  const counts = [
    ['To approve', toApprove, Hand, 'waiting'],
    ['In progress', active, Activity, 'working'],
    ['Drifted', drifted, GitCompareArrows, 'warning'],
    ['Expiring soon', expiring, Hourglass, 'warning'],
  ] as const;
  const monthly = money(cost.monthly);
  return (
    <dl class="figures">
      {counts.map(([label, { total }, Icon, tone]) => (
        <div key={label} class={total > 0 ? `panel tone-${tone}` : 'panel'}>
          <dt>
            <Icon aria-hidden />
            {label}
          </dt>
          <dd>{amount(total)}</dd>
        </div>
      ))}
      <div class="panel">
        <dt>
          <Wallet aria-hidden />
          Estimated a month
        </dt>
        <dd>
          {monthly || 'Unpriced'} {monthly && !cost.complete && <small>+ unpriced</small>}
        </dd>
      </div>
    </dl>
  );
}
