import { History, SearchX } from 'lucide-preact';
import { useLocation } from 'preact-iso/router';
import { STATUSES } from '../../components/badge.tsx';
import { FilterBar, SelectFilter, TextFilter, useFilters, withQuery } from '../../components/filters.tsx';
import { PageHeader, Panel } from '../../components/layout.tsx';
import { Empty } from '../../components/states.tsx';
import { useMe } from '../../me.ts';
import { PageOfOtherChanges } from './other-changes.tsx';
import { PageOfRuns } from './run-list.tsx';

const PERIODS = [
  ['', 'Any time'],
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
];
const RUN_STATUSES = [['', 'Any status'], ...Object.entries(STATUSES).map(([status, [, label]]) => [status, label])];

export function HistoryPage() {
  const { role, root } = useMe();
  const { query } = useLocation();
  const { values, set, bind } = useFilters(['show', 'deployment', 'by', 'since', 'status']);
  const { show, status, ...filter } = values;
  const isOther = show === 'other';
  const isFiltered = Object.values(filter).some(Boolean) || Boolean(status);

  const tabs = role === 'admin' && (
    <nav class="history-tabs" aria-label="Kind of change">
      <a href={withQuery('/history', filter)} aria-current={!isOther && 'true'}>
        Runs
      </a>
      <a href={withQuery('/history', { show: 'other', ...filter })} aria-current={isOther && 'true'}>
        Other changes
      </a>
    </nav>
  );
  const clear = isFiltered && (
    <a class="button quiet" href={withQuery('/history', { show })}>
      Clear filters
    </a>
  );
  const empty = isFiltered ? (
    <Empty icon={SearchX} title="No run matches">
      Check the names, or <a href="/history">see all runs</a>.
    </Empty>
  ) : (
    <Empty icon={History} title="Nothing has run yet">
      Each change is listed here, with who asked and who approved. Start one in chat or in the{' '}
      <a href="/console">console</a>, such as <code>/{root} create web count=2</code>
    </Empty>
  );

  return (
    <div class="stack">
      <PageHeader title="History" actions={tabs}>
        Who changed what, who approved it and why.
      </PageHeader>
      <Panel title={isOther ? 'Changes that were not runs' : 'Runs'} actions={clear} flush>
        <FilterBar label="Filter the history">
          <TextFilter label="Deployment" placeholder="Its whole name" {...bind('deployment')} />
          <TextFilter label={isOther ? 'By' : 'Asked by'} placeholder="A name, or me" {...bind('by')} />
          <SelectFilter label="When" choices={PERIODS} {...bind('since')} />
          {!isOther && <SelectFilter label="Status" choices={RUN_STATUSES} {...bind('status')} />}
        </FilterBar>
        {isOther ? (
          <PageOfOtherChanges filter={filter} before={query.before} onPage={(before) => set({ before })} />
        ) : (
          <PageOfRuns
            filter={{ ...filter, status }}
            page={Number(query.page) || 1}
            onPage={(page) => set({ page: page > 1 ? page : undefined })}
            showsDeployment
            empty={empty}
          />
        )}
      </Panel>
    </div>
  );
}
