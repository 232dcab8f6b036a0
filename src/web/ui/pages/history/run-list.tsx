import './history.css';
import { Check, GitCommitHorizontal, History, X } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { ListedRun, RunListBody } from '../../../api/history-schema.ts';
import { useApi } from '../../api.ts';
import { Badge, RunBadge } from '../../components/badge.tsx';
import { DeploymentLink } from '../../components/deployment-link.tsx';
import { Pager, withQuery } from '../../components/filters.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';

/** A person's name, and under it the reason that they gave. */
export const Person = (props: { by: string | null; reason: string | null; children?: ComponentChildren }) => (
  <div class="person">
    <span>
      {props.children}
      <bdi>{props.by ?? 'Muster'}</bdi>
    </span>
    {props.reason && <q dir="auto">{props.reason}</q>}
  </div>
);

function RunRow({ run, showsDeployment }: { run: ListedRun; showsDeployment: boolean }) {
  const { id, command, status, plan, commit, approvals, endedBy } = run;
  return (
    <tr>
      <td class="history-command">
        <a class="plain mono" href={`/runs/${id}`}>
          {command}
        </a>
        <div class="facts">
          <span>{id}</span>
          {commit && (
            <span title={commit}>
              <GitCommitHorizontal aria-hidden />
              <span class="visually-hidden">commit </span>
              {commit.slice(0, 7)}
            </span>
          )}
          {plan && <span>{plan}</span>}
        </div>
      </td>
      {showsDeployment && (
        <td data-label="Deployment" class="history-deployment">
          <DeploymentLink name={run.deployment} />
        </td>
      )}
      <td data-label="Status">
        {run.preview && status === 'succeeded' ? <Badge tone="info">Previewed</Badge> : <RunBadge status={status} />}
      </td>
      <td data-label="Asked by">
        <Person by={run.by} reason={run.reason} />
      </td>
      <td data-label="Decision">
        {approvals.map((approval, at) => (
          <Person key={at} {...approval}>
            <Check aria-hidden class="tone-success" /> Approved by{' '}
          </Person>
        ))}
        {endedBy && (
          <Person {...endedBy}>
            <X aria-hidden class="tone-failure" /> {status === 'rejected' ? 'Rejected' : 'Stopped'} by{' '}
          </Person>
        )}
      </td>
      <td data-label="When" class="history-time">
        <Time at={run.at} />
      </td>
    </tr>
  );
}

interface RunPageProps {
  filter: Partial<Record<'deployment' | 'since' | 'by' | 'status' | 'limit', string>>;
  page: number;
  onPage(page: number): void;
  showsDeployment?: boolean;
  /** What to show when there is no run. */
  empty: ComponentChildren;
}

/** One page of runs, kept up to date. */
export function PageOfRuns({ filter, page, onPage, showsDeployment = false, empty }: RunPageProps) {
  const live = { deployment: filter.deployment || undefined };
  const resource = useApi<RunListBody>(withQuery('/runs', { ...filter, page }), { live, keep: true });
  const nextPage = resource.data?.nextPage;
  const none = nextPage ? <Empty title="No run on this page is yours to see">Try the older runs.</Empty> : empty;
  return (
    <>
      <Loaded resource={resource} what="the runs">
        {({ runs }) =>
          runs.length === 0 ? (
            none
          ) : (
            <table class="table history">
              <thead>
                <tr>
                  <th>Run</th>
                  {showsDeployment && <th>Deployment</th>}
                  <th>Status</th>
                  <th>Asked by</th>
                  <th>Decision</th>
                  <th>When</th>
                </tr>
              </thead>
              <tbody>
                {runs.map((run) => (
                  <RunRow key={run.id} run={run} showsDeployment={showsDeployment} />
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
      <Pager
        labels={['Newer', 'Older']}
        onBack={page > 1 && (() => onPage(resource.error ? 1 : page - 1))}
        onForward={nextPage ? () => onPage(nextPage) : false}
      >
        Page {page}
      </Pager>
    </>
  );
}

/** A deployment's runs, newest first. It belongs in a `flush` panel. */
export function RunList({ deployment }: { deployment: string }) {
  const [page, setPage] = useState(1);
  const empty = (
    <Empty icon={History} title="No runs are kept">
      The next change to {deployment} will be listed here.
    </Empty>
  );
  return <PageOfRuns filter={{ deployment, limit: '10' }} page={page} onPage={setPage} empty={empty} />;
}
