import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Form, Submission } from '../../../../cards/form.ts';
import { messageOf } from '../../../../lib/user-error.ts';
import { newIdempotencyKey } from '../../command.ts';
import { Dialog } from '../../components/dialog.tsx';
import { FieldInput } from '../../components/field.tsx';
import { Notice } from '../../components/layout.tsx';

interface Props {
  form: Form;
  onSubmit(submission: Submission, idempotencyKey: string): Promise<void>;
  onClose(): void;
}

function FormPage({ form: { id, fields, note, submit }, onSubmit, onClose }: Props) {
  const [values, setValues] = useState(Object.fromEntries(fields.map(({ name, value = '' }) => [name, value])));
  const [state, setState] = useState<{ isSending?: boolean; problem?: string }>({});
  const key = useMemo(newIdempotencyKey, [values]);
  const ref = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const first = (selector: string) => ref.current?.querySelector<HTMLElement>(selector);
    (first('[aria-invalid=true]') ?? first('.input'))?.focus();
  }, []);

  function send(event: Event): void {
    event.preventDefault();
    if (state.isSending) return;
    setState({ isSending: true });
    onSubmit({ form: id, values }, key).catch((error) => setState({ problem: messageOf(error) }));
  }
  return (
    <form ref={ref} class="stack tight" onSubmit={send}>
      {note && <Notice tone="warning">{note}</Notice>}
      {fields.map((field) => (
        <FieldInput
          key={field.name}
          field={field}
          value={values[field.name] ?? ''}
          onInput={(value) => setValues((last) => ({ ...last, [field.name]: value }))}
        />
      ))}
      {state.problem && <Notice tone="failure">{state.problem}</Notice>}
      <div class="row dialog-buttons">
        <button type="button" class="button" onClick={onClose}>
          Close
        </button>
        <button type="submit" class="button primary" aria-busy={state.isSending}>
          {state.isSending ? 'Sending…' : submit}
        </button>
      </div>
    </form>
  );
}

/** A command's form. Each page of it, and each page that comes back with errors, has an id of its own. */
export const FormDialog = (props: Props) => (
  <Dialog title={props.form.title} onClose={props.onClose}>
    <FormPage key={props.form.id} {...props} />
  </Dialog>
);
