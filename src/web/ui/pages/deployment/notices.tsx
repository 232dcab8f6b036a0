import type { DeploymentBody } from '../../../api/deployment/schema.ts';
import { Freezes } from '../../components/freezes.tsx';
import { Notice } from '../../components/layout.tsx';

const RunLink = ({ id }: { id: string }) => <a href={`/runs/${id}`}>{id}</a>;

const Addresses = ({ title, total, first }: { title: string; total: number; first: string[] }) =>
  total > 0 ? (
    <p class="small">
      {title}: <span class="mono">{first.join(', ')}</span>
      {total > first.length && ` and ${total - first.length} more`}
    </p>
  ) : null;

/** What a person should know before they act, on whichever tab they are. */
export function Notices({ deployment }: { deployment: DeploymentBody }) {
  const { name, needsRecovery, unfinished, freezes, openRuns, drift, tracking, actions } = deployment;
  const next = actions.find(({ group }) => group === 'next');
  return (
    <div class="deployment-notices stack tight">
      {needsRecovery && (
        <Notice tone="failure">
          <strong>
            The apply of <RunLink id={needsRecovery} /> was cut off.
          </strong>{' '}
          Changes are refused until an operator sends <code>recover {name}</code>.
        </Notice>
      )}
      {unfinished && !openRuns.some(({ id }) => id === unfinished.run) && (
        <Notice tone="warning">
          <strong>
            Run <RunLink id={unfinished.run} /> did not finish.
          </strong>{' '}
          {next ? `To finish it, choose ${next.label}.` : 'Its page says how to finish it.'}
          <Addresses title="Missing" {...unfinished.missing} />
          <Addresses title="Still to be changed" {...unfinished.outdated} />
        </Notice>
      )}
      <Freezes freezes={freezes} />
      {openRuns.map(({ id, command, status, by }) => (
        <Notice key={id} tone={status === 'awaiting-approval' ? 'waiting' : 'working'}>
          Run <RunLink id={id} /> by <bdi>{by ?? 'Muster'}</bdi> is {status.replace('-', ' ')}: <code>{command}</code>
        </Notice>
      ))}
      {drift.error && (
        <Notice tone="warning">
          <strong>The last drift check failed.</strong> {drift.error} Fix that, and check again.
        </Notice>
      )}
      {tracking?.problem && (
        <Notice tone="warning">
          <strong>The tracked branch cannot be read.</strong> {tracking.problem}
        </Notice>
      )}
    </div>
  );
}
