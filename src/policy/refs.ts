import { matchesAny } from '../lib/patterns.ts';
import { Refusal } from '../lib/user-error.ts';
import { type OtherRef, shortCommit, shortRef } from '../stacks/sources/commits.ts';
import type { Policy } from './policy.ts';

const matchesRef = (patterns: string[], fullName: string): boolean =>
  matchesAny(patterns, fullName) || matchesAny(patterns, shortRef(fullName));

/** Refuses a ref that may not be planned or, unless this is a preview, applied. A plan already runs the ref's code. */
export function checkRef(
  policy: Policy,
  { ref, foundIn }: Pick<OtherRef, 'ref' | 'foundIn'>,
  isPreview: boolean,
): void {
  for (const rule of isPreview ? (['previewRefs'] as const) : (['previewRefs', 'applyRefs'] as const)) {
    const allowed = policy[rule];
    if (!allowed || foundIn.some((name) => matchesRef(allowed, name))) continue;
    throw new Refusal(
      `policy.${rule} does not allow the ref ${ref}.`,
      `It allows: ${["the stack's own ref", ...allowed].join(', ')}.`,
    );
  }
}

/** Returns why a ref needs approval, if it does. A commit id is not trusted for being in a trusted branch's history. */
export function refReason(policies: Policy[], { ref, commit, foundIn }: OtherRef): string | undefined {
  const name = foundIn.find((each) => each === ref || shortRef(each) === ref);
  if (policies.every(({ trustedRefs = [] }) => matchesRef(trustedRefs, name ?? commit))) return undefined;
  return `it applies ${name ? `${shortCommit(commit)} of ${ref}` : `the commit ${shortCommit(commit)}`}, and not the stack's own ref as it is now`;
}
