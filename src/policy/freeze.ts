import type { Freezable, Freeze, FreezeScope } from '../deployments/freezes.ts';
import { Refusal } from '../lib/user-error.ts';
import { timeSpan } from '../lib/words.ts';
import { isReadOnly, traitsOf } from '../runs/kinds.ts';
import type { Proposal } from '../runs/proposal.ts';
import type { Run } from '../runs/run.ts';
import type { Services } from '../runs/services.ts';
import type { GatedRun } from '../runs/waiting-proposal.ts';
import type { Transaction } from '../store/transaction.ts';

/** Whether a freeze holds this run. It holds a new kind of run by default. */
export function isFreezable(run: Pick<Run, 'request' | 'preview'>): boolean {
  const { isCheck, passesFreeze } = traitsOf(run);
  return !(run.preview || isCheck || passesFreeze || isReadOnly(run));
}

/** Only its proposal shows whether a playbook's check mode is safe. So until then a freeze does not refuse a check. */
export const mayBeSafeCheck = ({ request }: Pick<Run, 'request'>): boolean =>
  request.action === 'play' && Boolean(request.check);

export const isSafeCheck = ({ play }: Proposal): boolean => Boolean(play?.check && !play.check.doubt);

/** A person's plan waits through a freeze, and then for new approvals. Muster works out its own plans afresh. */
export const outlastsFreeze = (run: Run): run is GatedRun => Boolean(run.requester && run.gate);

export const scopeText = ({ deployment, broker }: FreezeScope): string =>
  deployment ?? (broker ? `the broker ${broker}` : 'everything');

/** What `freeze` and `unfreeze` take to name this scope. */
export const scopeCommand = (verb: string, { deployment, broker }: FreezeScope): string =>
  [verb, deployment ?? (broker && `broker=${broker}`)].filter(Boolean).join(' ');

export const freezeSentence = (freeze: Freeze): string =>
  `${freeze.by.name} froze ${scopeText(freeze)}: "${freeze.reason}".`;

/** A refusal is plain text, which cannot hold a time in the reader's zone, so it gives the time that is left. */
export class Frozen extends Refusal {
  constructor(
    name: string,
    readonly freezes: Freeze[],
    now: number,
  ) {
    const end = ({ endsAt }: Freeze) => (endsAt ? `That ends in ${timeSpan(endsAt - now)}.` : 'That has no end time.');
    const commands = new Set(freezes.map((each) => scopeCommand('unfreeze', each)));
    super(
      `${name} is frozen. ${freezes.map((each) => `${freezeSentence(each)} ${end(each)}`).join(' ')}`,
      `Ask again once the freeze has ended. An approver can end it with: ${[...commands].join(', and ')}`,
    );
  }
}

/** Returns the refusal of a change to this deployment, if it is frozen. */
export async function freezeRefusal(
  { freezes, now }: Pick<Services, 'freezes' | 'now'>,
  target: Freezable,
  tx?: Transaction,
): Promise<Frozen | undefined> {
  const covering = await freezes.covering(target, tx);
  return covering.length > 0 ? new Frozen(target.name, covering, now()) : undefined;
}
