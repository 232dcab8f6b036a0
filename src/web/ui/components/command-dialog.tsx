import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';
import type { Button, Card } from '../../../cards/card.ts';
import type { Field } from '../../../cards/form.ts';
import { messageOf } from '../../../lib/user-error.ts';
import { newIdempotencyKey, sendCommand, withArguments } from '../command.ts';
import { useMe } from '../me.ts';
import { CardView } from './card.tsx';
import { Dialog } from './dialog.tsx';
import { FieldInput } from './field.tsx';
import { Notice } from './layout.tsx';

const REASON: Field = { name: 'reason', label: 'Reason', required: false };

export interface CommandProps extends Button {
  /** The dialog's title, if the label is not enough. */
  title?: string;
  /** The arguments to ask for. */
  fields?: Field[];
  /** False for a command that takes no `reason=`. */
  asksReason?: boolean;
  /** Is called once the command has been carried out, or its run has been queued. */
  onDone?(): void;
  /** What the command will do. */
  children?: ComponentChildren;
}

/** Shows a command, asks for its arguments and sends it. If it starts a run, the run's page opens. */
export function CommandDialog(props: CommandProps & { onClose(): void }) {
  const { label, style = 'primary', asksReason = true, onClose } = props;
  // An update of the page behind the dialog must not change what the person is confirming.
  const [{ command, children, title = label }] = useState(props);
  const fields = [...(props.fields ?? []), ...(asksReason ? [REASON] : [])];
  const [values, setValues] = useState(Object.fromEntries(fields.map(({ name, value = '' }) => [name, value])));
  const [state, setState] = useState<{ isSending?: boolean; problem?: string; refusal?: Card; result?: Card }>({});
  const { root } = useMe();
  const { route, path } = useLocation();
  const text = withArguments(command, values);
  const key = useMemo(newIdempotencyKey, [text, state.refusal]);

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    if (state.isSending) return;
    if (!text) return setState({ ...state, problem: 'A value has every kind of quote in it. Leave one kind out.' });
    setState({ refusal: state.refusal, isSending: true });
    try {
      const { status, run, card } = await sendCommand(text, key);
      if (status === 'refused' || (status === 'failed' && !run)) return setState({ refusal: card });
      props.onDone?.();
      if (!run) return setState({ result: card });
      onClose();
      if (path !== `/runs/${run}`) route(`/runs/${run}`);
    } catch (error) {
      setState({ refusal: state.refusal, problem: messageOf(error) });
    }
  }

  if (state.result) {
    return (
      <Dialog title={title} onClose={onClose}>
        <div role="status">
          <CardView card={state.result} />
        </div>
        <div class="row dialog-buttons">
          <button type="button" class="button" ref={(button) => button?.focus()} onClick={onClose}>
            Close
          </button>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack tight" onSubmit={send}>
        {children}
        {fields.map((field) => (
          <FieldInput
            key={field.name}
            field={field}
            value={values[field.name] ?? ''}
            onInput={(value) => setValues({ ...values, [field.name]: value })}
          />
        ))}
        <p class="muted small">
          The same as <code>{`/${root} ${text ?? command}`}</code>
        </p>
        {state.problem && <Notice tone="failure">{state.problem}</Notice>}
        {state.refusal && !state.isSending && (
          <div role="alert">
            <CardView card={state.refusal} />
          </div>
        )}
        <div class="row dialog-buttons">
          <button type="button" class="button" onClick={onClose}>
            Go back
          </button>
          <button type="submit" class={`button ${style}`} aria-busy={state.isSending}>
            {state.isSending ? 'Sending…' : label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function CommandButton(props: CommandProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={`button ${props.style ?? ''}`} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {isOpen && <CommandDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
