import { useId } from 'preact/hooks';
import type { Field } from '../../../cards/form.ts';

/** A form's field, as a menu or a text box. */
export function FieldInput({ field, value, onInput }: { field: Field; value: string; onInput(value: string): void }) {
  const { name, label, required, description, error, choices, placeholder, multiline } = field;
  const id = useId();
  const control = {
    id,
    name,
    value,
    required,
    class: 'input',
    'aria-describedby': description || error ? `${id}-help` : undefined,
    'aria-invalid': Boolean(error),
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  const textBox = multiline ? (
    <textarea {...control} placeholder={placeholder} rows={3} />
  ) : (
    <input {...control} type="text" placeholder={placeholder} autocomplete="off" autocapitalize="off" />
  );
  return (
    <div class="field">
      <label for={id}>
        {label} {!required && <span class="field-help">(optional)</span>}
      </label>
      {choices?.length ? (
        <select {...control}>
          <option value="">{placeholder ?? 'Choose…'}</option>
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {choice}
            </option>
          ))}
        </select>
      ) : (
        textBox
      )}
      {(error || description) && (
        <p id={`${id}-help`} class={error ? 'field-error' : 'field-help'}>
          {error ?? description}
        </p>
      )}
    </div>
  );
}
