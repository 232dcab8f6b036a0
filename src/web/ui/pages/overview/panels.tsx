import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../../../api/overview-schema.ts';
import { RunBadge } from '../../components/badge.tsx';
import { CommandDialog, type CommandProps } from '../../components/command-dialog.tsx';
import { DeploymentLink } from '../../components/deployment-link.tsx';
import { Notice, Panel } from '../../components/layout.tsx';
import { Time } from '../../components/time.tsx';
import { counted, money } from '../../numbers.ts';

interface ListPanelProps<T> {
  title: string;
  list: { total: number; first: T[] };
  /** Where to find the rest. */
  more: ComponentChildren;
  children(item: T): ComponentChildren;
}

/** The first few of a list, and how many it has. An empty list has no panel, since its figure says 0. */
export function ListPanel<T>({ title, list: { total, first }, more, children }: ListPanelProps<T>) {
  if (total === 0) return null;
  return (
    <Panel title={title} count={total} flush>
      <ul class="items">{first.map(children)}</ul>
      {total > first.length && (
        <p class="items-more small muted">
          The first {first.length} of {total.toLocaleString('en')}. {more}
        </p>
      )}
    </Panel>
  );
}

export const ActivePanel = ({ active }: Pick<Overview, 'active'>) => (
  <ListPanel
    title="In progress"
    list={active}
    more={
      <>
        See all that are <a href="/history?status=running">running</a> or <a href="/history?status=queued">queued</a>
      </>
    }
  >
    {({ id, command, status, by, at, progress }) => (
      <li key={id}>
        <div>
          <a class="plain mono" href={`/runs/${id}`}>
            {command}
          </a>
          <div class="facts">
            <span>
              <bdi>{by ?? 'Muster'}</bdi> asked <Time at={at} />
            </span>
            {status === 'running' && progress && <span>{`${progress.done} of ${progress.total} done`}</span>}
          </div>
        </div>
        <RunBadge status={status} />
      </li>
    )}
  </ListPanel>
);

const seeAll = (only: string, onClick: () => void) => (
  <a href={`/?only=${only}`} onClick={onClick}>
    See all {only}
  </a>
);

export const DriftPanel = ({ drifted, onSeeAll }: Pick<Overview, 'drifted'> & { onSeeAll(): void }) => (
  <ListPanel title="Drifted" list={drifted} more={seeAll('drifted', onSeeAll)}>
    {({ name, findings, resources: { first, total } }) => (
      <li key={name}>
        <div>
          <DeploymentLink name={name} />
          <div class="facts">
            {first.join(', ')}
            {total > first.length && ` and ${total - first.length} more`}
          </div>
        </div>
        <span class="badge tone-warning">{counted(findings, 'finding')}</span>
      </li>
    )}
  </ListPanel>
);

type ExpiringProps = Pick<Overview, 'expiring'> & { onSeeAll(): void; onExtended(): void };

export function ExpiringPanel({ expiring, onSeeAll, onExtended }: ExpiringProps) {
  // An extended deployment may leave this list, and its dialog must stay to show the answer.
  const [chosen, choose] = useState<CommandProps>();
  return (
    <>
      <ListPanel title="Expiring soon" list={expiring} more={seeAll('expiring', onSeeAll)}>
        {({ name, endsAt, extend }) => (
          <li key={name}>
            <div>
              <DeploymentLink name={name} />
              <div class="facts">
                <span>
                  {Date.parse(endsAt) > Date.now() ? 'Ends' : 'Ended'} <Time at={endsAt} />
                </span>
              </div>
            </div>
            {extend && (
              <button
                type="button"
                class="button"
                aria-haspopup="dialog"
                onClick={() => choose({ ...extend, title: `Extend ${name}` })}
              >
                {extend.label} <span class="visually-hidden">for {name}</span>
              </button>
            )}
          </li>
        )}
      </ListPanel>
      {chosen && <CommandDialog {...chosen} onDone={onExtended} onClose={() => choose(undefined)} />}
    </>
  );
}

const MOST_UNPRICED = 4;

export function CostPanel({ cost: { brokers, unpriced, problems } }: Pick<Overview, 'cost'>) {
  const highest = Math.max(...brokers.map(({ monthly }) => monthly.USD ?? 0));
  const listOf = (lines: string[]) => (
    <ul>
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  );
  return (
    <Panel title="Monthly cost by broker">
      <div class="stack tight">
        <ul class="costs">
          {brokers.map(({ name, machines, monthly, complete }) => (
            <li key={name}>
              <span>
                <strong>{name}</strong> <span class="muted small">{counted(machines, 'machine')}</span>
              </span>
              <span>{[money(monthly), !complete && 'unpriced'].filter(Boolean).join(' + ')}</span>
              {highest > 0 && brokers.length > 1 && <progress aria-hidden value={monthly.USD ?? 0} max={highest} />}
            </li>
          ))}
        </ul>
        <div class="unpriced small muted">
          <h3>Not in the estimate</h3>
          {listOf(unpriced.slice(0, MOST_UNPRICED))}
          {unpriced.length > MOST_UNPRICED && (
            <details>
              <summary>{unpriced.length - MOST_UNPRICED} more</summary>
              {listOf(unpriced.slice(MOST_UNPRICED))}
            </details>
          )}
        </div>
        {problems.map((problem) => (
          <Notice key={problem} tone="warning">
            Prices could not be refreshed for {problem}
          </Notice>
        ))}
      </div>
    </Panel>
  );
}
