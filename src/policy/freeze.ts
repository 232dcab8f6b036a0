import type { Freeze, FreezeScope } from '../deployments/freezes.ts';
import { Refusal } from '../lib/user-error.ts';
import { utcTime } from '../lib/words.ts';
import { isReadOnly, traitsOf } from '../runs/kinds.ts';
import type { Run } from '../runs/run.ts';
import type { GatedRun } from '../runs/waiting-proposal.ts';

/**
 * Whether a freeze holds this run. It holds every kind that is not named here. `recover` goes on because it changes
 * nothing in the cloud, and previews and drift checks are refused until it has run. Taking a person's key away
 * may be the very answer to an incident.
 */
export function isFreezable(run: Pick<Run, 'request' | 'preview'>): boolean {
  const { isCheck, recovers } = traitsOf(run);
  return !(run.preview || isCheck || recovers || ['scan', 'revoke'].includes(run.request.action) || isReadOnly(run));
}

/** A person's plan waits through a freeze, and then for new approvals. Muster works out its own plans afresh. */
export const outlastsFreeze = (run: Run): run is GatedRun => Boolean(run.requester && run.gate);

export const scopeText = ({ deployment, broker }: FreezeScope): string =>
  deployment ?? (broker ? `the broker ${broker}` : 'everything');

/** What `freeze` and `unfreeze` take to name this scope. */
export const scopeCommand = (verb: string, { deployment, broker }: FreezeScope): string =>
  [verb, deployment ?? (broker && `broker=${broker}`)].filter(Boolean).join(' ');

export function freezeSentence(freeze: Freeze): string {
  const until = freeze.endsAt ? utcTime(freeze.endsAt) : 'it is lifted';
  return `${freeze.by.name} froze ${scopeText(freeze)} until ${until}: "${freeze.reason}".`;
}

export class Frozen extends Refusal {
  constructor(
    name: string,
    readonly freezes: Freeze[],
  ) {
    const commands = new Set(freezes.map((each) => scopeCommand('unfreeze', each)));
    super(
      `${name} is frozen. ${freezes.map(freezeSentence).join(' ')}`,
      `Ask again once the freeze has ended. An approver can end it with: ${[...commands].join(', and ')}`,
    );
  }
}

export function refuseIfFrozen(name: string, freezes: Freeze[]): void {
  if (freezes.length > 0) throw new Frozen(name, freezes);
}
