import type { Offer, PlanBody, RunBody } from '../../../api/runs/schema.ts';
import { Blocks } from '../../components/blocks.tsx';
import type { CommandProps } from '../../components/command-dialog.tsx';
import { Notice } from '../../components/layout.tsx';
import { amount, counted } from '../../numbers.ts';
import { ActionBadge, Names, whyLost } from './groups.tsx';
import { ABOUT_ACTIONS, sizeOf } from './plan.tsx';
import { revealControls, revealedBlocks } from './text.ts';

interface OffersProps {
  run: RunBody;
  /** The plan that is on the screen, which is that of the run's digest. */
  plan?: PlanBody;
  onAsk(dialog: CommandProps): void;
}

const verbOf = ({ command }: Offer) => command.split(' ')[0];
const carriesOutPlan = (offer: Offer) => verbOf(offer) === 'approve' || verbOf(offer) === 'apply';

/** It never says that nothing is lost: no plan shows what an action, a playbook or a provisioner does. */
function Risks({ plan }: { plan: PlanBody }) {
  const { actions, losses, doubts, unlisted, counts, blocks } = plan;
  const count = sizeOf(losses);
  if (counts.action + count + doubts.length + unlisted + blocks.length === 0) return null;
  return (
    <>
      {counts.action > 0 && (
        <Notice tone="warning">
          This plan runs {counted(counts.action, 'Terraform action')}. {ABOUT_ACTIONS}
        </Notice>
      )}
      {count > 0 && (
        <Notice tone="warning">
          This plan has {amount(count)} {count === 1 ? 'loss' : 'losses'}.
        </Notice>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <ul class="confirm-losses" tabIndex={0} aria-label="What the plan does">
        {[...actions, ...losses].map((group) => (
          <li key={group.id}>
            <p>
              <ActionBadge {...group} /> <span class="muted small">{whyLost(group)}</span>
            </p>
            <Names {...group} />
          </li>
        ))}
        {doubts.map((doubt) => (
          <li key={doubt}>There may be losses. {revealControls(doubt)}</li>
        ))}
        {unlisted > 0 && <li>{amount(unlisted)} more changes are not listed, and may include losses.</li>}
        {blocks.length > 0 && (
          <li>
            <Blocks blocks={revealedBlocks(blocks)} />
          </li>
        )}
      </ul>
    </>
  );
}

function Consequence({ run, plan, offer }: { run: RunBody; plan?: PlanBody; offer: Offer }) {
  const verb = verbOf(offer);
  if (verb === 'reject') return <p>The run ends, and nothing is changed.</p>;
  if (verb === 'cancel') return <p>The run stops. What it has done so far stays done.</p>;
  if (!carriesOutPlan(offer)) return null;
  const { needed = 0, approvals = [], reasons = [] } = run.gate ?? {};
  const others = needed - approvals.length - 1;
  const then = others > 0 ? `It then waits for ${others} more.` : 'Yours is the last approval, so it then starts.';
  return (
    <>
      {verb === 'approve' && plan && <p>{revealControls(`It waits because ${reasons.join(', and ')}.`)}</p>}
      {plan ? <Risks plan={plan} /> : <Blocks blocks={revealedBlocks(run.notes)} />}
      <p>{verb === 'approve' ? then : 'If the policy asks for approval, it waits for that first.'}</p>
    </>
  );
}

/** The commands that would count if this person sent them, and why the others would not. */
export function Offers({ run, plan, onAsk }: OffersProps) {
  // The log is on this page, and so is a link to the deployment.
  const offers = run.offers.filter(
    ({ command }) => command !== `logs ${run.run}` && command !== `status ${run.deployment}`,
  );
  const allowed = offers.filter(({ refusal }) => !refusal);
  const refused = offers.find(({ refusal }) => refusal);
  if (offers.length === 0) return null;
  return (
    <div class="offers stack tight">
      {refused && (
        <p class="muted small">
          <strong>{refused.label} is not available.</strong> {revealControls(refused.refusal ?? '')}
        </p>
      )}
      {allowed.length > 0 && (
        <div class="row">
          {allowed.map((offer) => {
            const { label, command, style, takesReason } = offer;
            const shownRun = /^status (r-\w{6})$/.exec(command)?.[1];
            if (shownRun) {
              return (
                <a key={command} class="button" href={`/runs/${shownRun}`}>
                  {label}
                </a>
              );
            }
            if (carriesOutPlan(offer) && run.hasPlan && !plan) {
              return (
                <button key={command} type="button" class={`button ${style}`} disabled>
                  {label} once the plan has loaded
                </button>
              );
            }
            const isOnThisRun = command.split(' ')[1] === run.run;
            const title = isOnThisRun ? revealControls(`${label}: ${run.command}`) : label;
            const confirm = verbOf(offer) === 'cancel' && label === 'Cancel' ? 'Cancel the run' : label;
            const children = <Consequence run={run} plan={plan} offer={offer} />;
            const ask = () => onAsk({ command, style, title, label: confirm, asksReason: takesReason, children });
            return (
              <button key={command} type="button" class={`button ${style ?? ''}`} aria-haspopup="dialog" onClick={ask}>
                {confirm}
              </button>
            );
          })}
        </div>
      )}
    </div>
  );
}
