import './overview.css';
import { Rocket } from 'lucide-preact';
import { useEffect, useRef } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import type { DeploymentListBody, Overview } from '../../../api/overview-schema.ts';
import { useApi } from '../../api.ts';
import { showPanel, useFilters, withQuery } from '../../components/filters.tsx';
import { Freezes } from '../../components/freezes.tsx';
import { PageHeader } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { useEveryMinute } from '../../every-minute.ts';
import { useMe } from '../../me.ts';
import { counted } from '../../numbers.ts';
import { DeploymentsPanel, FILTERS, PAGE_SIZE } from './deployments.tsx';
import { Figures } from './figures.tsx';
import { ActivePanel, CostPanel, DriftPanel, ExpiringPanel } from './panels.tsx';
import { WaitingPanel } from './waiting.tsx';

function FirstSteps({ mayCreate }: Pick<Overview, 'mayCreate'>) {
  const { root } = useMe();
  return (
    <div class="panel">
      {mayCreate ? (
        <Empty icon={Rocket} title="No deployments yet">
          <div class="stack tight first-steps">
            <p>Type one of these in chat or in the console.</p>
            <dl>
              <dt>
                <code>/{root} catalog</code>
              </dt>
              <dd>See the brokers and stacks that you can use.</dd>
              <dt>
                <code>/{root} create web count=2 preview=true</code>
              </dt>
              <dd>See the plan for two machines, and change nothing.</dd>
              <dt>
                <code>/{root} create web count=2</code>
              </dt>
              <dd>Make them.</dd>
            </dl>
            <a class="button primary" href="/console">
              Open the console
            </a>
          </div>
        </Empty>
      ) : (
        <Empty title="No deployments that you may see">
          An operator can make one with <code>/{root} create web count=2</code>. If you expected some, ask an admin
          about your role.
        </Empty>
      )}
    </div>
  );
}

export function OverviewPage() {
  const { values, isSet } = useFilters(FILTERS);
  const page = Number(useLocation().query.page) || 1;
  const overview = useApi<Overview>('/overview', { live: true });
  const path = withQuery('/deployments', { ...values, page, limit: PAGE_SIZE });
  const list = useApi<DeploymentListBody>(path, { live: true, keep: true });
  useEveryMinute(overview.reload);
  useEveryMinute(list.reload);

  const listRef = useRef<HTMLDivElement>(null);
  const showList = () => showPanel(listRef.current?.querySelector('section'));
  // Whoever opens an address with a filter has come for the list.
  const isLoaded = Boolean(overview.data && list.data);
  useEffect(() => {
    if (isLoaded && (isSet || page > 1)) showList();
  }, [isLoaded]);

  const { deployments, cost } = overview.data ?? {};
  return (
    <div class="stack">
      <PageHeader title="Overview">
        {deployments && cost ? `${counted(deployments, 'deployment')}, with ${counted(cost.machines, 'machine')}.` : ''}
      </PageHeader>
      <Loaded resource={overview} what="the overview">
        {(data) => (
          <>
            {data.freezes.length > 0 && (
              <div class="stack tight">
                <Freezes freezes={data.freezes} />
              </div>
            )}
            {data.deployments > 0 && <Figures overview={data} />}
            <WaitingPanel title="Waiting for your approval" runs={data.toApprove} mayApprove />
            <WaitingPanel title="Your runs that wait for others" runs={data.ownWaiting} />
            {data.deployments === 0 ? (
              <FirstSteps mayCreate={data.mayCreate} />
            ) : (
              <>
                <div class="overview-panels">
                  <ActivePanel active={data.active} />
                  <DriftPanel drifted={data.drifted} onSeeAll={showList} />
                  <ExpiringPanel expiring={data.expiring} onSeeAll={showList} onExtended={overview.reload} />
                  <CostPanel cost={data.cost} />
                </div>
                <div ref={listRef}>
                  <DeploymentsPanel list={list} page={page} overview={data} />
                </div>
              </>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
