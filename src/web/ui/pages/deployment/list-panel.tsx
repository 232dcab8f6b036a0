import type { ComponentChildren } from 'preact';
import type { DeploymentBody } from '../../../api/deployment/schema.ts';
import { FilterBar, Pager, SelectFilter, TextFilter, useFilters } from '../../components/filters.tsx';
import { Panel } from '../../components/layout.tsx';
import { Empty } from '../../components/states.tsx';
import { pathOf } from './view.ts';

/** A list that is no longer than this is read more quickly than it is searched. */
const MOST_UNFILTERED = 10;

interface Props {
  deployment: DeploymentBody;
  list: 'machines' | 'resources' | 'findings';
  title: string;
  /** What to show if the deployment has none at all. */
  empty: ComponentChildren;
  children: ComponentChildren;
}

/** One page of a list, with its filters. The server does the filtering, so the page stays small. */
export function ListPanel({ deployment, list, title, empty, children }: Props) {
  const { name, nodes } = deployment;
  const { total, matching, page, pages } = deployment[list];
  const { values, set, bind } = useFilters(['tab', 'node', 'search']);
  if (total === 0) return <div class="panel">{empty}</div>;

  const choices = [['', 'All nodes'], ...nodes.flatMap((node) => (node[list] > 0 ? [[node.path]] : []))];
  return (
    <Panel title={title} count={matching < total ? `${matching} of ${total}` : total} flush>
      {(total > MOST_UNFILTERED || values.node || values.search) && (
        <FilterBar label={`Filter the ${list}`}>
          <TextFilter label="Search" placeholder="A name, an address or an id" asTyped {...bind('search')} />
          {nodes.length > 1 && <SelectFilter label="Node" choices={choices} {...bind('node')} />}
        </FilterBar>
      )}
      {matching > 0 ? (
        children
      ) : (
        <Empty title={`No ${list} match`}>
          Change the search, or <a href={pathOf(name, { tab: values.tab })}>show all {list}</a>.
        </Empty>
      )}
      <Pager
        onBack={page > 1 && (() => set({ page: page - 1 }))}
        onForward={page < pages && (() => set({ page: page + 1 }))}
      >
        Page {page} of {pages}
      </Pager>
    </Panel>
  );
}
