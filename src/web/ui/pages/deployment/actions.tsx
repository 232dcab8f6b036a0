import { ChevronDown, Ellipsis } from 'lucide-preact';
import { Fragment } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Action } from '../../../api/deployment/schema.ts';
import { useAct } from './view.ts';

export function ActionButton({ action, primary, subject }: { action: Action; primary?: boolean; subject?: string }) {
  const act = useAct();
  return (
    <button
      type="button"
      class={primary ? 'button primary' : 'button'}
      aria-haspopup="dialog"
      aria-label={subject && `${action.label} ${subject}`}
      onClick={() => act(action, subject)}
    >
      {action.label}
    </button>
  );
}

/** With `subject`, it is the small menu of a table's row. */
export function ActionMenu({ actions, subject }: { actions: Action[]; subject?: string }) {
  const act = useAct();
  const [isOpen, setOpen] = useState(false);
  const trigger = useRef<HTMLButtonElement>(null);
  const menu = useRef<HTMLDivElement>(null);
  const items = () => [...(menu.current?.querySelectorAll('button') ?? [])];

  useLayoutEffect(() => {
    if (!isOpen) return;
    items()[0]?.focus();
    menu.current?.scrollIntoView({ block: 'nearest' });
    const closeIfOutside = ({ target }: Event) => {
      if (!trigger.current?.parentElement?.contains(target as Node)) setOpen(false);
    };
    const listening = new AbortController();
    for (const type of ['pointerdown', 'focusin']) addEventListener(type, closeIfOutside, { signal: listening.signal });
    return () => listening.abort();
  }, [isOpen]);

  function close() {
    setOpen(false);
    trigger.current?.focus();
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.key === 'Escape' || event.key === 'Tab') return close();
    const all = items();
    const at = all.indexOf(event.target as HTMLButtonElement);
    const next = { ArrowDown: (at + 1) % all.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    all.at(next)?.focus();
  }

  if (actions.length === 0) return null;
  const label = subject ? `Actions for ${subject}` : 'More actions';
  return (
    <div class="action-menu">
      <button
        ref={trigger}
        type="button"
        class={subject ? 'button quiet' : 'button'}
        aria-label={label}
        aria-haspopup="menu"
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        {!subject && 'More'}
        {subject ? <Ellipsis aria-hidden /> : <ChevronDown aria-hidden />}
      </button>
      {isOpen && (
        <div ref={menu} role="menu" aria-label={label} onKeyDown={onKeyDown}>
          {actions.map((action, at) => (
            <Fragment key={action.command}>
              {at > 0 && actions[at - 1]?.group !== action.group && <hr />}
              <button
                type="button"
                role="menuitem"
                tabIndex={-1}
                class={action.group}
                onClick={() => {
                  close();
                  act(action, subject);
                }}
              >
                {action.label}
              </button>
            </Fragment>
          ))}
        </div>
      )}
    </div>
  );
}

/** Two actions as buttons, and the rest in a menu. Finishing an earlier run's work comes before anything else. */
export function HeaderActions({ actions }: { actions: Action[] }) {
  const next = actions.filter(({ group }) => group === 'next');
  const shown = next.length > 0 ? next : actions.filter(({ group }) => group === 'main');
  return (
    <>
      {shown.map((action) => (
        <ActionButton key={action.command} action={action} primary={action === shown.at(-1)} />
      ))}
      <ActionMenu actions={actions.filter((action) => !shown.includes(action))} />
    </>
  );
}
