import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Action } from '../../../api/deployment/schema.ts';
import { withQuery } from '../../components/filters.tsx';

/** The part of the page's state that is in its address. */
export interface View {
  tab?: string;
  node?: string;
  search?: string;
  page?: string;
}

/** The page's address, which is also its route's under /api/v1. */
export const pathOf = (name: string, view: View = {}): string =>
  withQuery(`/deployments/${encodeURIComponent(name)}`, { ...view });

/** Opens an action's dialog. The page owns the dialog, so it stays when an update removes the button that opened it. */
export const ActContext = createContext((_action: Action, _subject?: string) => {});
export const useAct = () => useContext(ActContext);
