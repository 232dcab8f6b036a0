import { Activity, GitCompareArrows, Hand, Hourglass, Wallet } from 'lucide-preact';
import type { Overview } from '../../../api/overview-schema.ts';
import { money } from '../../numbers.ts';

export function Figures({ overview: { toApprove, active, drifted, expiring, cost } }: { overview: Overview }) {
  const counts = [
    ['To approve', toApprove, Hand, 'waiting'],
    ['In progress', active, Activity, 'working'],
    ['Drifted', drifted, GitCompareArrows, 'warning'],
    ['Expiring soon', expiring, Hourglass, 'warning'],
  ] as const;
  const amount = money(cost.monthly);
  return (
    <dl class="figures">
      {counts.map(([label, { total }, Icon, tone]) => (
        <div key={label} class={total > 0 ? `panel tone-${tone}` : 'panel'}>
          <dt>
            <Icon aria-hidden />
            {label}
          </dt>
          <dd>{total.toLocaleString('en')}</dd>
        </div>
      ))}
      <div class="panel">
        <dt>
          <Wallet aria-hidden />
          Estimated a month
        </dt>
        <dd>
          {amount || 'Unpriced'} {amount && !cost.complete && <small>+ unpriced</small>}
        </dd>
      </div>
    </dl>
  );
}
