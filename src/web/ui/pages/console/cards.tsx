import { useEffect, useRef, useState } from 'preact/hooks';
import type { Button, Card } from '../../../../cards/card.ts';
import { messageOf } from '../../../../lib/user-error.ts';
import type { RunStatus } from '../../../../runs/status.ts';
import type { RunBody } from '../../../api/runs/schema.ts';
import { useApi } from '../../api.ts';
import { sendCommand, withArguments } from '../../command.ts';
import { CardView } from '../../components/card.tsx';
import { Notice } from '../../components/layout.tsx';
import { Loaded } from '../../components/states.tsx';
import { watch } from '../../live.ts';
import { type Grammar, readTyped } from './typed.ts';

export const isUnfinished = (status: unknown): boolean =>
  (['queued', 'running', 'awaiting-approval'] satisfies RunStatus[]).some((each) => each === status);

interface CardProps {
  grammar: Grammar;
  onButton(button: Button): void;
}

/** A card with the buttons that the person's role allows, and its attachment to read in place. */
export function AnswerCard({ card, grammar, onButton }: CardProps & { card: Card }) {
  const [isOpen, setOpen] = useState(false);
  const buttons = card.buttons?.filter(
    ({ command }) => command.startsWith('form:') || readTyped(command, grammar).command,
  );
  return (
    <>
      <CardView card={{ ...card, buttons }} onButton={onButton} />
      {card.attachment && (
        <details class="attachment" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary>Read {card.attachment.name}</summary>
          {isOpen && <pre>{card.attachment.content}</pre>}
        </details>
      )}
    </>
  );
}

interface RunCardProps extends CardProps {
  id: string;
  /** Set if the person asked to approve before this card was on the screen. */
  approval?: { reason: string };
}

/** A run's card, which follows the run until it ends. */
export function RunCard({ id, approval, grammar, onButton }: RunCardProps) {
  const [hasEnded, setEnded] = useState(false);
  const resource = useApi<RunBody>(`/runs/${encodeURIComponent(id)}`, {
    live: hasEnded ? undefined : { run: id },
  });
  const { data: run } = resource;
  useEffect(() => setEnded(run !== undefined && !isUnfinished(run.status)), [run?.status]);
  // A freeze, or protecting the deployment, changes whether an approval would count.
  const deployment = run?.status === 'awaiting-approval' ? run.deployment : undefined;
  useEffect(() => (deployment ? watch({ deployment }, resource.reload) : undefined), [deployment]);
  const [vote, setVote] = useState<{ isSending?: boolean; refusal?: Card; problem?: string }>({});
  const ref = useRef<HTMLDivElement>(null);
  const hasVoted = useRef(false);

  /** An offer's `approve` has the digest of the plan on this card. */
  const offerFor = ({ command }: Pick<Button, 'command'>) =>
    /^(approve|reject|cancel) /.test(command)
      ? run?.offers.find((each) => each.command.startsWith(command))
      : undefined;
  const approve = offerFor({ command: `approve ${id}` });

  async function press(button: Button): Promise<void> {
    const offer = offerFor(button);
    if (!offer) return onButton(button);
    if (vote.isSending) return;
    const text = withArguments(offer.command, { reason: (offer === approve && approval?.reason) || '' });
    setVote({ isSending: true });
    hasVoted.current = true;
    // The button is about to go.
    ref.current?.focus({ preventScroll: true });
    await sendCommand(text ?? offer.command).then(
      ({ status, card }) => setVote(status === 'refused' || status === 'failed' ? { refusal: card } : {}),
      (error) => setVote({ problem: messageOf(error) }),
    );
    resource.reload();
  }

  return (
    <div ref={ref} class="stack tight" tabIndex={-1}>
      <Loaded resource={resource} what={id}>
        {({ card, attachment }) => (
          <>
            {approval && approve && !approve.refusal && (
              <Notice tone="waiting">
                An approval names the plan that you saw. Read this plan, then press Approve.
              </Notice>
            )}
            <p class="visually-hidden" role="status">
              {card.title}
            </p>
            <AnswerCard
              card={{ ...card, attachment, buttons: card.buttons?.filter((each) => !offerFor(each)?.refusal) }}
              grammar={grammar}
              onButton={press}
            />
            {approve?.refusal && <p class="muted small">{approve.refusal}</p>}
            {approval && !approve && !hasVoted.current && (
              <p class="muted small">This run does not wait for approval.</p>
            )}
            <div role="alert" class="stack tight when-filled">
              {vote.refusal && <CardView card={vote.refusal} />}
              {vote.problem && <Notice tone="warning">{vote.problem}</Notice>}
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}
