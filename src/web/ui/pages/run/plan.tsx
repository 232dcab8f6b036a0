import { Download, SearchX } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../../../lib/user-error.ts';
import type { ChangeAction, ChangeGroup, GroupsBody, PlanBody } from '../../../api/runs/schema.ts';
import { get, useApi } from '../../api.ts';
import { Blocks } from '../../components/blocks.tsx';
import { download } from '../../components/card.tsx';
import { Notice, Panel } from '../../components/layout.tsx';
import { Empty, Loaded } from '../../components/states.tsx';
import { amount } from '../../numbers.ts';
import { ACTIONS, Group, More, type PlanPath } from './groups.tsx';
import { revealControls, revealedBlocks } from './text.ts';

export const ABOUT_ACTIONS = 'No plan says what an action does. It may delete or stop something.';

export const sizeOf = (groups: ChangeGroup[]): number => groups.reduce((sum, { count }) => sum + count, 0);

const planPath =
  (run: string, filter: Record<string, string>): PlanPath =>
  (route, query = {}) => {
    const given = Object.entries({ ...filter, ...query }).flatMap(([key, value]) =>
      value === '' ? [] : [[key, String(value)]],
    );
    return `/runs/${run}/plan${route}?${new URLSearchParams(given)}`;
  };

function Groups({ page, pathOf }: { page: GroupsBody; pathOf: PlanPath }) {
  return (
    <>
      {page.groups.map((group) => (
        <Group key={group.id} group={group} pathOf={pathOf} />
      ))}
      {page.next !== null && (
        <More left="groups">
          <LaterGroups pathOf={pathOf} offset={page.next} />
        </More>
      )}
    </>
  );
}

function LaterGroups({ pathOf, offset }: { pathOf: PlanPath; offset: number }) {
  return (
    <Loaded resource={useApi<GroupsBody>(pathOf('/groups', { offset }))} what="more changes">
      {(page) => <Groups page={page} pathOf={pathOf} />}
    </Loaded>
  );
}

function Found({ pathOf }: { pathOf: PlanPath }) {
  return (
    <Loaded resource={useApi<GroupsBody>(pathOf('/groups'), { keep: true })} what="the matches">
      {(page) => (
        <>
          <p class="muted small matches" role="status">
            {amount(page.matches)} {page.matches === 1 ? 'change matches' : 'changes match'}
          </p>
          <Groups page={page} pathOf={pathOf} />
          {page.matches === 0 && (
            <Empty icon={SearchX} title="Nothing in this plan matches">
              Try fewer words, or choose All. A secret value cannot be searched for.
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}

function DiffText({ path }: { path: string }) {
  return (
    <Loaded resource={useApi<{ text: string }>(path)} what="the diff">
      {({ text }) => <pre>{revealControls(text)}</pre>}
    </Loaded>
  );
}

function DownloadButton({ run, path }: { run: string; path: string }) {
  const [problem, setProblem] = useState('');
  const save = () =>
    get<{ text: string }>(path).then(
      ({ text }) => {
        setProblem('');
        download({ name: `plan-${run}.txt`, content: text });
      },
      (error) => setProblem(messageOf(error)),
    );
  return (
    <>
      {problem && <Notice tone="failure">{problem}</Notice>}
      <button type="button" class="button quiet" onClick={save}>
        <Download aria-hidden />
        Download as text
      </button>
    </>
  );
}

function Changes({ run, plan }: { run: string; plan: PlanBody }) {
  const { digest, counts, kept, others } = plan;
  const [search, setSearch] = useState('');
  const [action, setAction] = useState<ChangeAction | ''>('');
  const pathOf = planPath(run, { digest, search: search.trim(), action });
  const present = (Object.keys(ACTIONS) as ChangeAction[]).filter((each) => counts[each] > 0);
  const total = present.reduce((sum, each) => sum + counts[each], 0);
  const above = [plan.actions.length > 0 && 'actions', plan.losses.length > 0 && 'losses']
    .filter(Boolean)
    .join(' and ');
  const choice = (value: ChangeAction | '', label: string, count: number) => (
    <button
      key={value}
      type="button"
      class={`chip tone-${value ? ACTIONS[value].tone : 'info'}`}
      aria-pressed={action === value}
      onClick={() => setAction(action === value ? '' : value)}
    >
      {label} <strong>{amount(count)}</strong>
    </button>
  );
  const actions = kept !== 'summary' && <DownloadButton run={run} path={planPath(run, { digest })('/text')} />;
  if (total === 0) return null;
  return (
    <Panel title="Changes" count={total} actions={actions} flush>
      <div class="plan-filter">
        <input
          type="search"
          class="input"
          aria-label="Search the plan"
          placeholder={kept === 'values' ? 'Search addresses and values' : 'Search names'}
          maxLength={200}
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <div class="row">
          {choice('', 'All', total)}
          {present.map((each) => choice(each, ACTIONS[each].label, counts[each]))}
        </div>
        {kept === 'summary' && <p class="muted small">Only a summary of this plan is kept, without its values.</p>}
      </div>
      {search.trim() || action ? (
        <Found pathOf={pathOf} />
      ) : (
        <>
          {above && (
            <p class="muted small matches">
              {others.matches > 0 ? `Besides the ${above} above:` : `Every change is among the ${above} above.`}
            </p>
          )}
          <Groups page={others} pathOf={pathOf} />
        </>
      )}
    </Panel>
  );
}

/** A plan, with its Terraform actions and its losses first. No filter applies to those. */
export function Plan({ run, plan }: { run: string; plan: PlanBody }) {
  const { digest, actions, losses, doubts, blocks, kept, unlisted } = plan;
  const pathOf = planPath(run, { digest });
  const hasChanges = Object.values(plan.counts).some(Boolean);
  return (
    <>
      {unlisted > 0 && (
        <Notice tone="warning">
          {amount(unlisted)} of the changes are only counted here, and may include losses.{' '}
          {kept === 'text' ? 'Read the diff below for all of them.' : 'This run keeps only a summary of its plan.'}
        </Notice>
      )}
      {actions.length > 0 && (
        <div class="run-losses tone-warning">
          <Panel title="Terraform actions" count={plan.counts.action} flush>
            <p class="change-group doubt">{ABOUT_ACTIONS}</p>
            {actions.map((group) => (
              <Group key={group.id} group={group} pathOf={pathOf} />
            ))}
          </Panel>
        </div>
      )}
      {losses.length + doubts.length > 0 && (
        <div class="run-losses tone-failure">
          <Panel title="Losses" count={sizeOf(losses)} flush>
            {losses.map((group) => (
              <Group key={group.id} group={group} pathOf={pathOf} />
            ))}
            {doubts.map((doubt) => (
              <p key={doubt} class="change-group doubt">
                <strong>There may be losses.</strong> {revealControls(doubt)}
              </p>
            ))}
          </Panel>
        </div>
      )}
      {(blocks.length > 0 || !hasChanges) && (
        <Panel title={hasChanges ? 'Also in this plan' : 'Plan'}>
          <div class="stack tight">
            {!hasChanges && <p>It changes no resource.</p>}
            <Blocks blocks={revealedBlocks(blocks)} />
          </div>
        </Panel>
      )}
      <Changes run={run} plan={plan} />
      {kept === 'text' && (
        <Panel title="Diff">
          <DiffText path={pathOf('/text')} />
        </Panel>
      )}
    </>
  );
}
