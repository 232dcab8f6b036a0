import './filters.css';
import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useLocation } from 'preact-iso/router';

type Values = Record<string, string | number | undefined>;

/** Adds the values that are not empty to a path. */
export function withQuery(path: string, values: Values): string {
  const query = new URLSearchParams(
    Object.entries(values).flatMap(([key, value]) => (value ? [[key, `${value}`]] : [])),
  );
  return query.size > 0 ? `${path}?${query}` : path;
}

/** Filters that are kept in the address. Each change is a step in the browser's history, and returns to the first page. */
export function useFilters<Name extends string>(names: readonly Name[]) {
  const { path, query, route } = useLocation();
  const values = Object.fromEntries(names.map((name) => [name, query[name] ?? ''])) as Record<Name, string>;
  const set = (changes: Values, replace = false) => route(withQuery(path, { ...values, ...changes }), replace);
  return {
    values,
    isSet: names.some((name) => values[name]),
    set,
    bind: (name: Name) => ({
      value: values[name],
      onChange: (value: string, replace?: boolean) => set({ [name]: value }, replace),
    }),
  };
}

export const FilterBar = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <search class="filters" aria-label={label}>
    {children}
  </search>
);

interface FilterProps {
  label: string;
  value: string;
  onChange(value: string, replace?: boolean): void;
}

/** `choices` are values with their labels. A value from the address that is not among them is offered too. */
export function SelectFilter({ label, value, onChange, choices }: FilterProps & { choices: (readonly string[])[] }) {
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value]];
  return (
    <label class="field">
      {label}
      <select class="input" value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([each, text = each]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

const TYPING_PAUSE_MS = 250;

/** Applies on Enter or when it loses the focus, or with `asTyped` at each pause in typing. */
export function TextFilter(props: FilterProps & { placeholder: string; asTyped?: boolean }) {
  const { label, value, placeholder, asTyped } = props;
  const [typed, setTyped] = useState(value);
  const latest = useRef(props);
  latest.current = props;
  // One search is one step for Back, however many pauses it has.
  const hasStep = useRef(false);
  const applied = useRef(value);
  function apply(text: string): void {
    if (text.trim() === applied.current) return;
    applied.current = text.trim();
    latest.current.onChange(applied.current, asTyped && hasStep.current && latest.current.value !== '');
    hasStep.current = true;
  }

  // The address has changed by other means, such as Back.
  useEffect(() => {
    if (value !== applied.current) setTyped(value);
    applied.current = value;
  }, [value]);
  useEffect(() => {
    const timer = asTyped ? setTimeout(apply, TYPING_PAUSE_MS, typed) : undefined;
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <label class="field">
      {label}
      <input
        class="input"
        type="search"
        value={typed}
        placeholder={placeholder}
        maxLength={200}
        autocomplete="off"
        autocapitalize="off"
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => apply(event.currentTarget.value)}
        onSearch={(event) => apply(event.currentTarget.value)}
        onBlur={() => {
          hasStep.current = false;
        }}
      />
    </label>
  );
}

interface PagerProps {
  labels?: [back: string, forward: string];
  onBack?: (() => void) | false;
  onForward?: (() => void) | false;
  /** Where the reader is. */
  children?: ComponentChildren;
}

/** Turning a page moves the focus to the top of the panel, where the new rows begin. */
export function Pager({ labels: [back, forward] = ['Previous', 'Next'], onBack, onForward, children }: PagerProps) {
  if (!onBack && !onForward) return null;
  const button = (turn: PagerProps['onBack']) => ({
    class: 'button',
    disabled: !turn,
    onClick({ currentTarget }: { currentTarget: HTMLElement }) {
      if (turn) turn();
      showPanel(currentTarget.closest('section'));
    },
  });
  return (
    <div class="pager row">
      <span class="muted small" role="status">
        {children}
      </span>
      <button type="button" {...button(onBack)}>
        <ChevronLeft aria-hidden />
        {back}
      </button>
      <button type="button" {...button(onForward)}>
        {forward}
        <ChevronRight aria-hidden />
      </button>
    </div>
  );
}

export function showPanel(panel: HTMLElement | null | undefined): void {
  panel?.setAttribute('tabindex', '-1');
  panel?.focus({ preventScroll: true });
  panel?.scrollIntoView();
}
