import { TriangleAlert } from 'lucide-preact';
import type { Overview, WaitingRun } from '../../../api/overview-schema.ts';
import { Time } from '../../components/time.tsx';
import { counted } from '../../numbers.ts';
import { ListPanel } from './panels.tsx';

function WaitingRow({ run, mayApprove }: { run: WaitingRun; mayApprove?: boolean }) {
  const { id, command, by, reason, plan, why, losses, approvers, approvalsNeeded } = run;
  const unlisted = losses.total - losses.first.length;
  return (
    <li>
      <div class="waiting">
        <a class="plain mono" href={`/runs/${id}`}>
          {command}
        </a>
        <p>
          <bdi>{by ?? 'Muster'}</bdi> asked <Time at={run.at} />
          {reason && (
            <>
              : <q dir="auto">{reason}</q>
            </>
          )}
        </p>
        {losses.total > 0 ? (
          <div class="losses tone-failure">
            <strong>
              <TriangleAlert aria-hidden /> It would
            </strong>
            {losses.first.map((loss) => (
              <code key={loss}>{loss}</code>
            ))}
            {unlisted > 0 && <strong>and {unlisted.toLocaleString('en')} more</strong>}
          </div>
        ) : (
          why.length > 0 && <p>It waits because {why.join(', and ')}.</p>
        )}
        <div class="facts">
          {plan && <span>Plan: {plan}</span>}
          <span>
            {approvers.length} of {counted(approvalsNeeded, 'approval')}
          </span>
          <span>
            Expires <Time at={run.expiresAt} />
          </span>
        </div>
      </div>
      <a class={mayApprove ? 'button primary' : 'button'} href={`/runs/${id}`}>
        {mayApprove ? 'Review' : 'Open'} <span class="visually-hidden">{command}</span>
      </a>
    </li>
  );
}

interface WaitingProps {
  title: string;
  runs: Overview['toApprove'];
  mayApprove?: boolean;
}

export const WaitingPanel = ({ title, runs, mayApprove }: WaitingProps) => (
  <ListPanel
    title={title}
    list={runs}
    more={<a href={`/history?status=awaiting-approval${mayApprove ? '' : '&by=me'}`}>See all that wait</a>}
  >
    {(run) => <WaitingRow key={run.id} run={run} mayApprove={mayApprove} />}
  </ListPanel>
);
