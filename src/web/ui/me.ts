import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Me } from '../session/schemas.ts';

export const MeContext = createContext<Me | undefined>(undefined);

/** Who is signed in. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error('useMe was called outside the shell');
  return me;
}
