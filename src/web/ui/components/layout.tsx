import type { ComponentChildren } from 'preact';
import { useEffect, useId } from 'preact/hooks';
import type { Tone } from '../../../cards/card.ts';
import { amount } from '../numbers.ts';
import { ToneIcon } from './badge.tsx';

interface PageHeaderProps {
  /** Also the tab's title. */
  title: string;
  badge?: ComponentChildren;
  actions?: ComponentChildren;
  /** A line under the title. */
  children?: ComponentChildren;
}

export function PageHeader({ title, badge, actions, children }: PageHeaderProps) {
  useEffect(() => {
    document.title = `${title} · Muster`;
  }, [title]);
  return (
    <div class="page-header">
      <div class="page-heading">
        <div class="row">
          <h1>{title}</h1>
          {badge}
        </div>
        {children && <div class="muted">{children}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

interface PanelProps {
  title: string;
  count?: number | string;
  actions?: ComponentChildren;
  /** No padding, as for a table. */
  flush?: boolean;
  children: ComponentChildren;
}

export function Panel({ title, count, actions, flush, children }: PanelProps) {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <div class="panel-header">
        <h2 id={id}>{title}</h2>
        {count !== undefined && <span class="count">{typeof count === 'number' ? amount(count) : count}</span>}
        {actions && <div class="panel-actions row">{actions}</div>}
      </div>
      {flush ? children : <div class="panel-body">{children}</div>}
    </section>
  );
}

export const Notice = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <div class={`notice tone-${tone}`} role={tone === 'failure' ? 'alert' : undefined}>
    <ToneIcon tone={tone} />
    <div>{children}</div>
  </div>
);
