import { ScrollText } from 'lucide-preact';
import type { OtherChanges } from '../../../api/history-schema.ts';
import { useApi } from '../../api.ts';
import { DeploymentLink } from '../../components/deployment-link.tsx';
import { Pager, withQuery } from '../../components/filters.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { useEveryMinute } from '../../every-minute.ts';
import { Person } from './run-list.tsx';

const ChangeRow = ({ entry }: { entry: OtherChanges['entries'][number] }) => (
  <tr>
    <td class="history-command">
      <strong class="mono">{entry.command}</strong>
      <div class="facts">
        <span>{entry.event}</span>
        {entry.detail && <span>{entry.detail}</span>}
      </div>
    </td>
    <td data-label="Deployment" class="history-deployment">
      {entry.deployment ? <DeploymentLink name={entry.deployment} /> : undefined}
    </td>
    <td data-label="By">
      <Person by={entry.by} reason={entry.reason} />
    </td>
    <td data-label="When" class="history-time">
      <Time at={entry.at} />
    </td>
  </tr>
);

interface OtherChangesProps {
  filter: Record<'deployment' | 'since' | 'by', string>;
  before?: string;
  onPage(before?: number): void;
}

/** One page of the audit log's changes that were not runs. */
export function PageOfOtherChanges({ filter, before, onPage }: OtherChangesProps) {
  const resource = useApi<OtherChanges>(withQuery('/audit/changes', { ...filter, before }), { live: true, keep: true });
  useEveryMinute(resource.reload);
  const next = resource.data?.next;
  return (
    <>
      <Loaded resource={resource} what="the audit log">
        {({ entries }) =>
          entries.length === 0 ? (
            <Empty icon={ScrollText} title={next ? 'No such change in this part of the audit log' : 'No such changes'}>
              {next
                ? 'Try the older entries.'
                : 'Freezes, protection, lifetimes, keys and tokens are listed here. If you expected one, widen the filters.'}
            </Empty>
          ) : (
            <table class="table history">
              <thead>
                <tr>
                  <th>Change</th>
                  <th>Deployment</th>
                  <th>By</th>
                  <th>When</th>
                </tr>
              </thead>
              <tbody>
                {entries.map((entry) => (
                  <ChangeRow key={entry.position} entry={entry} />
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
      <Pager
        labels={['Newest', 'Older']}
        onBack={Boolean(before) && (() => onPage())}
        onForward={next ? () => onPage(next) : false}
      />
    </>
  );
}
