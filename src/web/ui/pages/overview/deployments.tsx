import { SearchX, Shield, Snowflake } from 'lucide-preact';
import type { DeploymentListBody, ListedDeployment, Overview } from '../../../api/overview-schema.ts';
import type { Resource } from '../../api.ts';
import { Badge } from '../../components/badge.tsx';
import { DeploymentLink } from '../../components/deployment-link.tsx';
import { FilterBar, Pager, SelectFilter, TextFilter, useFilters } from '../../components/filters.tsx';
import { Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { money } from '../../numbers.ts';

export const FILTERS = ['search', 'status', 'broker', 'stack', 'owner', 'only'] as const;
export const PAGE_SIZE = 25;

const titled = (words: string) => words.replaceAll('-', ' ').replace(/^./, (first) => first.toUpperCase());

function DeploymentRow({ of }: { of: ListedDeployment }) {
  const kind = of.stack ? `${of.stack} ${of.version}` : of.size;
  return (
    <tr>
      <td class="deployment-name">
        <DeploymentLink name={of.name} />
        <div class="facts">
          {kind && <span>{kind}</span>}
          {of.frozen && (
            <span>
              <Snowflake aria-hidden />
              Frozen
            </span>
          )}
          {of.protected && (
            <span>
              <Shield aria-hidden />
              Protected
            </span>
          )}
        </div>
      </td>
      <td class="deployment-status">
        <Badge tone={of.tone}>{titled(of.status)}</Badge>
      </td>
      <td data-label="Broker">{of.broker}</td>
      <td data-label="Created by">{of.owner ? <bdi>{of.owner}</bdi> : undefined}</td>
      <td data-label="Ends">{of.endsAt && !of.protected ? <Time at={of.endsAt} /> : undefined}</td>
      <td data-label="Machines" class="number">
        {of.machines ?? undefined}
      </td>
      <td data-label="Monthly" class="number">
        {of.monthly ? money(of.monthly) : <span class="muted">Unpriced</span>}
      </td>
    </tr>
  );
}

interface DeploymentsProps {
  list: Resource<DeploymentListBody>;
  page: number;
  overview: Overview;
}

export function DeploymentsPanel({ list, page, overview: { statuses, brokers, stacks } }: DeploymentsProps) {
  const { values, isSet, set, bind } = useFilters(FILTERS);
  const { total = null, nextPage, deployments = [] } = list.data ?? {};
  const turnTo = (number: number) => () => set({ page: number > 1 ? number : undefined });
  const before = (page - 1) * PAGE_SIZE;
  const choices = (any: string, names: string[], label = String as (name: string) => string) => [
    ['', any],
    ...names.map((name) => [name, label(name)]),
  ];
  const clear = isSet && (
    <a class="button quiet" href="/">
      Clear filters
    </a>
  );

  return (
    <Panel
      title={values.only ? `${titled(values.only)} deployments` : 'Deployments'}
      count={total ?? undefined}
      actions={clear}
      flush
    >
      <FilterBar label="Filter the deployments">
        <TextFilter label="Name" placeholder="Search" asTyped {...bind('search')} />
        <SelectFilter label="Status" choices={choices('Any status', statuses, titled)} {...bind('status')} />
        <SelectFilter label="Broker" choices={choices('Any broker', brokers)} {...bind('broker')} />
        {(stacks.length > 0 || values.stack) && (
          <SelectFilter label="Stack" choices={choices('Any stack', stacks)} {...bind('stack')} />
        )}
        <TextFilter label="Created by" placeholder="A name, or me" {...bind('owner')} />
      </FilterBar>
      <Loaded resource={list} what="the deployments">
        {() =>
          deployments.length === 0 ? (
            <Empty icon={SearchX} title="No deployment matches">
              Change a filter, or <a href="/">see all deployments</a>.
            </Empty>
          ) : (
            <table class="table deployments">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>Status</th>
                  <th>Broker</th>
                  <th>Created by</th>
                  <th>Ends</th>
                  <th class="number">Machines</th>
                  <th class="number">Monthly</th>
                </tr>
              </thead>
              <tbody>
                {deployments.map((each) => (
                  <DeploymentRow key={each.name} of={each} />
                ))}
              </tbody>
            </table>
          )
        }
      </Loaded>
      <Pager onBack={page > 1 && turnTo(list.error ? 1 : page - 1)} onForward={nextPage ? turnTo(nextPage) : false}>
        {deployments.length > 0 &&
          `${before + 1}–${before + deployments.length}${total ? ` of ${total.toLocaleString('en')}` : ''}`}
      </Pager>
    </Panel>
  );
}
