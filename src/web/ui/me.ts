import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Role } from '../../config/sections/access.ts';
import type { Account } from '../../config/sections/account.ts';

export interface Me {
  account: Account;
  role: Role | null;
  /** The root command without its slash. */
  root: string;
}

export const MeContext = createContext<Me | undefined>(undefined);

/** Who is signed in. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error('useMe was called outside the shell');
  return me;
}
