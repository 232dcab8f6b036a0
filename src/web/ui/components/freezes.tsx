import type { Overview } from '../../api/overview-schema.ts';
import { Notice } from './layout.tsx';
import { Time } from './time.tsx';

export const Freezes = ({ freezes }: Pick<Overview, 'freezes'>) =>
  freezes.map(({ deployment, broker, by, reason, endsAt }, at) => (
    <Notice key={at} tone="warning">
      <strong>{deployment ?? (broker ? `The broker ${broker}` : 'Everything')} is frozen.</strong>{' '}
      <q dir="auto">{reason}</q>
      <p class="muted small">
        Set by <bdi>{by}</bdi>.{' '}
        {endsAt ? (
          <>
            Ends <Time at={endsAt} />.
          </>
        ) : (
          'Lasts until an approver lifts it.'
        )}
      </p>
    </Notice>
  ));
