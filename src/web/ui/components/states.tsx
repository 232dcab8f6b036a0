import { CircleAlert, Inbox, LoaderCircle, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { Resource } from '../api.ts';
import { Notice } from './layout.tsx';

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  /** What to do next. */
  children: ComponentChildren;
}

export const Empty = ({ icon: Icon = Inbox, title, children }: EmptyProps) => (
  <div class="state">
    <Icon aria-hidden />
    <strong>{title}</strong>
    <div>{children}</div>
  </div>
);

export const Loading = ({ what }: { what: string }) => (
  <div class="state loading" role="status">
    <LoaderCircle aria-hidden class="spin" />
    <strong>Loading {what}…</strong>
    If this lasts, check your connection and reload the page.
  </div>
);

interface LoadedProps<T> {
  resource: Resource<T>;
  /** Such as `the plan`. */
  what: string;
  children(data: T): ComponentChildren;
}

/** Shows a resource's data, or else that it is loading or why it cannot be read. */
export function Loaded<T>({ resource: { data, error, reload }, what, children }: LoadedProps<T>) {
  const retry = (
    <button type="button" class="button" onClick={reload}>
      Try again
    </button>
  );
  if (data !== undefined) {
    return (
      <>
        {error && (
          <Notice tone="warning">
            <div class="row">
              This may be out of date. {error.message} {retry}
            </div>
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading what={what} />;
  return (
    <div class="state" role="alert">
      <CircleAlert aria-hidden />
      <strong>{error.problem}</strong>
      <p>{error.nextStep}</p>
      {retry}
    </div>
  );
}
