import { ChevronRight, CornerDownLeft } from 'lucide-preact';
import type { RefObject } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Suggestions } from '../../../api/console-schema.ts';
import { get } from '../../api.ts';
import { type Completion, complete, type Grammar, type Option, valueOption } from './typed.ts';

const TYPING_PAUSE_MS = 120;

/** Asks the server for an argument's values, once the person pauses. If that fails there are none. */
function useValues(wanted: Completion['values']): Option[] {
  const [found, setFound] = useState<{ query?: string; values: string[] }>({ values: [] });
  const query = wanted?.query;
  useEffect(() => {
    if (!query) return;
    const abort = new AbortController();
    const ask = () =>
      get<Suggestions>(`/suggestions?${query}`, abort.signal).then(
        ({ values }) => setFound({ query, values }),
        () => {},
      );
    const timer = setTimeout(ask, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [query]);
  return wanted && found.query === query ? found.values.map((value) => valueOption(wanted.before, value)) : [];
}

function Usage({ command, arg }: Completion) {
  if (!command) return <>Tab completes a word, and Up recalls earlier commands.</>;
  return (
    <>
      <code>{command.usage}</code> {arg ? `${arg.placeholder ?? arg.name}: ${arg.description}` : command.description}
    </>
  );
}

interface Props {
  grammar: Grammar;
  text: string;
  onText(text: string): void;
  onSend(): void;
  /** The earlier commands, newest first. */
  earlier: string[];
  input: RefObject<HTMLInputElement | null>;
}

/** The box in which a command is typed: an ARIA combobox, whose list has the ways to finish the word at the caret. */
export function CommandBox({ grammar, text, onText, onSend, earlier, input }: Props) {
  const id = useId();
  /** How much of the text follows the caret. The list is closed if this is undefined. */
  const [afterCaret, setAfterCaret] = useState<number>();
  const [chosen, setChosen] = useState<string>();
  const recalled = useRef<{ at: number; draft: string }>(undefined);
  const caret = text.length - (afterCaret ?? 0);
  const completion = complete(text.slice(0, caret), grammar);
  const values = useValues(afterCaret === undefined ? undefined : completion.values);
  const options = afterCaret === undefined ? [] : [...values, ...completion.options];
  const active = options.findIndex((option) => option.text === chosen);

  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' });
  }, [active]);

  function show(next: string, after?: number): void {
    onText(next);
    setAfterCaret(after);
    setChosen(undefined);
  }

  function accept(option: Option): void {
    const rest = text.slice(caret).replace(/^\S*/, '');
    const start = rest ? option.text.trimEnd() : option.text;
    show(start + rest, rest ? undefined : 0);
    if (!input.current) return;
    input.current.value = start + rest;
    input.current.setSelectionRange(start.length, start.length);
  }

  function recall(by: number): void {
    const { at, draft } = recalled.current ?? { at: -1, draft: text };
    const next = at + by === -1 ? draft : earlier[at + by];
    if (next === undefined) return;
    recalled.current = at + by === -1 ? undefined : { at: at + by, draft };
    show(next);
  }

  /** Returns false for a key that is the browser's to handle. */
  function press({ key, shiftKey }: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    // Tab leaves the box unless a word has been begun, so that the keyboard is never trapped.
    const byTab = key === 'Tab' && !shiftKey && (active >= 0 || /[^\s=]$/.test(text.slice(0, caret)));
    const option = byTab ? options[Math.max(active, 0)] : key === 'Enter' ? options[active] : undefined;
    if (option) accept(option);
    else if (step && options.length > 0)
      setChosen(options.at(active < 0 && step < 0 ? -1 : (active + step) % options.length)?.text);
    else if (step === -1 || (step && recalled.current)) recall(-step);
    else if (step) setAfterCaret(text.length - (input.current?.selectionStart ?? 0));
    else if (['Escape', 'ArrowLeft', 'ArrowRight', 'Home', 'End'].includes(key)) show(text);
    return Boolean(option || step);
  }

  function submit(event: Event): void {
    event.preventDefault();
    recalled.current = undefined;
    setAfterCaret(undefined);
    onSend();
  }

  return (
    <form class="command-box panel" onSubmit={submit}>
      <div class="command-line">
        <ChevronRight aria-hidden />
        <input
          ref={input}
          type="text"
          role="combobox"
          aria-label="Command"
          aria-autocomplete="list"
          aria-expanded={options.length > 0}
          aria-controls={`${id}-list`}
          aria-activedescendant={active < 0 ? undefined : `${id}-${active}`}
          aria-describedby={`${id}-usage`}
          placeholder="Type a command"
          autocomplete="off"
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
          enterkeyhint="send"
          value={text}
          onInput={({ currentTarget: { value, selectionStart } }) => {
            recalled.current = undefined;
            show(value, value ? value.length - (selectionStart ?? 0) : undefined);
          }}
          onKeyDown={(event) => !event.isComposing && press(event) && event.preventDefault()}
          onClick={({ currentTarget }) => show(text, text.length - (currentTarget.selectionStart ?? 0))}
          onBlur={() => setAfterCaret(undefined)}
        />
        <button type="submit" class="button primary">
          Send
          <CornerDownLeft aria-hidden />
        </button>
      </div>
      <p id={`${id}-usage`} class="command-usage muted small">
        <Usage {...completion} />
      </p>
      <div
        id={`${id}-list`}
        role="listbox"
        aria-label="Completions"
        class="command-options"
        tabIndex={-1}
        hidden={options.length === 0}
        // The focus stays in the box, which also keeps a phone's keyboard open.
        onMouseDown={(event) => event.preventDefault()}
      >
        {options.map((option, at) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the combobox has the focus and the keys
          <div
            key={option.text}
            id={`${id}-${at}`}
            role="option"
            aria-selected={at === active}
            onClick={() => accept(option)}
          >
            <span class="mono">{option.label}</span> <span class="muted small">{option.description}</span>
          </div>
        ))}
      </div>
    </form>
  );
}
