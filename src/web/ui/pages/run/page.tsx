import './run.css';
import { CircleCheck, CircleDashed, Download } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { PlanBody, RunBody } from '../../../api/runs/schema.ts';
import { type Resource, useApi } from '../../api.ts';
import { RunBadge, ToneIcon } from '../../components/badge.tsx';
import { Blocks } from '../../components/blocks.tsx';
import { download } from '../../components/card.tsx';
import { CommandDialog, type CommandProps } from '../../components/command-dialog.tsx';
import { DeploymentLink } from '../../components/deployment-link.tsx';
import { PageHeader, Panel } from '../../components/layout.tsx';
import { Loaded } from '../../components/states.tsx';
import { Time } from '../../components/time.tsx';
import { watch } from '../../live.ts';
import { Log } from './log.tsx';
import { Offers } from './offers.tsx';
import { Plan } from './plan.tsx';
import { revealControls, revealedBlocks } from './text.ts';

const Prose = ({ text }: { text: string }) => <bdi>{revealControls(text)}</bdi>;

function Header({ run }: { run: RunBody }) {
  const { deployment, requester, reason, commit, createdAt } = run;
  return (
    <PageHeader title={revealControls(run.command)} badge={<RunBadge status={run.status} />}>
      <p class="run-facts">
        <DeploymentLink name={deployment} isPlain={false} />
        <span>
          {requester ? 'Asked by ' : 'Started by '}
          <strong>
            <Prose text={requester ?? 'Muster'} />
          </strong>{' '}
          <Time at={createdAt} />
        </span>
        <span class="mono">{run.run}</span>
        <span>on {run.brokers.join(', ')}</span>
        {commit && (
          <span>
            commit <code title={commit}>{commit.slice(0, 7)}</code>
          </span>
        )}
      </p>
      {reason && (
        <p class="run-reason">
          <span class="visually-hidden">Reason: </span>
          <Prose text={reason} />
        </p>
      )}
    </PageHeader>
  );
}

/** What the run's card says, without what the page shows elsewhere. */
function Standing({ run: { card, command, notes, attachment } }: { run: RunBody }) {
  return (
    <div class={`card panel stack tight tone-${card.tone}`}>
      <p class="card-title" role="status">
        <ToneIcon tone={card.tone} />
        {revealControls(card.title.replace(`: ${command}`, ''))}
      </p>
      <Blocks blocks={revealedBlocks(notes)} />
      {attachment && (
        <div class="row">
          <button type="button" class="button" onClick={() => download(attachment)}>
            <Download aria-hidden />
            Download all the output
          </button>
        </div>
      )}
    </div>
  );
}

function Approvals({ run: { status, digest, endedAt, gate } }: { run: RunBody }) {
  const isWaiting = status === 'awaiting-approval';
  const missing = gate && isWaiting ? gate.needed - gate.approvals.length : 0;
  return (
    <>
      {gate && (gate.approvals.length > 0 || isWaiting) && (
        <ul class="approvals">
          {gate.approvals.map(({ name, reason }, at) => (
            <li key={at} class="tone-success">
              <CircleCheck aria-hidden />
              <span>
                <Prose text={name} /> approved
                {reason && (
                  <span class="muted">
                    : <Prose text={reason} />
                  </span>
                )}
              </span>
            </li>
          ))}
          {missing > 0 && (
            <li class="tone-waiting">
              <CircleDashed aria-hidden />
              {missing === 1 ? '1 approval is' : `${missing} approvals are`} still needed
            </li>
          )}
        </ul>
      )}
      <dl class="fields">
        {digest && (
          <div>
            <dt>Digest</dt>
            <dd class="mono">{digest}</dd>
          </div>
        )}
        {gate && isWaiting && (
          <div>
            <dt>Expires</dt>
            <dd>
              <Time at={gate.expiresAt} />
            </dd>
          </div>
        )}
        {endedAt && (
          <div>
            <dt>Ended</dt>
            <dd>
              <Time at={endedAt} />
            </dd>
          </div>
        )}
      </dl>
    </>
  );
}

function RunView({ run, plan, reload }: { run: RunBody; plan?: Resource<PlanBody>; reload(): void }) {
  const { status, gate, deployment } = run;
  const isWaiting = status === 'awaiting-approval';
  // A freeze, or protecting the deployment, changes whether an approval would count.
  useEffect(() => (isWaiting ? watch({ deployment }, reload) : undefined), [isWaiting]);
  // The log stays where it is when an apply ends, since someone may be reading it.
  const wasLogFirst = useRef(false);
  const needsLog = status === 'running' || status === 'failed' || status === 'interrupted';
  const isLogFirst = needsLog || (wasLogFirst.current && !isWaiting && !run.preview);
  wasLogFirst.current = isLogFirst;
  // The dialog outlasts its offer, so that a freeze or another person's vote does not take away a typed reason.
  const [asked, setAsked] = useState<CommandProps>();
  const log = <Log key="log" run={run} />;
  return (
    <>
      <Header run={run} />
      <div class="run-layout">
        <div class="stack run-main">
          <Standing run={run} />
          {[
            isLogFirst && log,
            plan && (
              <Loaded key="plan" resource={plan} what="the plan">
                {(data) => <Plan key={data.digest} run={run.run} plan={data} />}
              </Loaded>
            ),
            !isLogFirst && log,
          ]}
        </div>
        <div class="run-side">
          <Panel
            title={gate ? 'Approval' : 'Run'}
            count={gate ? `${gate.approvals.length} of ${gate.needed}` : undefined}
          >
            <div class="stack tight">
              <Approvals run={run} />
              <Offers run={run} plan={plan?.data} onAsk={setAsked} />
            </div>
          </Panel>
        </div>
      </div>
      {asked && <CommandDialog {...asked} onDone={reload} onClose={() => setAsked(undefined)} />}
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const run = useApi<RunBody>(`/runs/${encodeURIComponent(id)}?diff=false`, { live: { run: id.toLowerCase() } });
  // The address has the digest, so the plan on the screen is always the one that Approve names.
  const path = run.data?.hasPlan ? `/runs/${run.data.run}/plan?digest=${run.data.digest}` : undefined;
  const plan = useApi<PlanBody>(path);
  // The digest may change while the run is still being planned. The run's next update then brings the new one.
  const current = plan.error?.status === 409 ? { reload: plan.reload } : plan;
  return (
    <>
      {!run.data && <PageHeader title={`Run ${revealControls(id)}`} />}
      <Loaded resource={run} what="the run">
        {(data) => <RunView run={data} plan={path ? current : undefined} reload={run.reload} />}
      </Loaded>
    </>
  );
}
