import { LRUCache } from 'lru-cache';
import { type Context, subjectOf } from '../../../bot/context.ts';
import type { Button } from '../../../cards/card.ts';
import { Refusal } from '../../../lib/user-error.ts';
import { decideWithVote } from '../../../pipeline/votes.ts';
import { isSamePerson } from '../../../policy/rights.ts';
import type { Proposal } from '../../../runs/proposal.ts';
import { type Run, shownDigest } from '../../../runs/run.ts';
import { type GatedRun, hasGate, waitingProposal } from '../../../runs/waiting-proposal.ts';
import type { Offer } from './schema.ts';

const MOST_CACHED_CHANGES = 20_000;

/** A waiting proposal never changes, and a large one is slow to parse. */
const proposals = new LRUCache<string, Proposal, () => Promise<Proposal>>({
  maxSize: MOST_CACHED_CHANGES,
  sizeCalculation: ({ items }) => Math.min(items.length + 20, MOST_CACHED_CHANGES),
  ttl: 10 * 60_000,
  ignoreFetchAbort: true,
  fetchMethod: (_key, _stale, { context: read }) => read(),
});

async function checkVote({ services, account, incoming }: Context, run: GatedRun): Promise<void> {
  const voter = { ...account, groups: incoming.sender.groups, channel: incoming.channel };
  const context = () => waitingProposal(services.artifacts, run);
  await decideWithVote(services, run, voter, () => proposals.forceFetch(`${run.id} ${shownDigest(run)}`, { context }));
}

/** Returns a card's buttons, each with the refusal that the caller would get. It changes nothing. */
export function offersOf(context: Context, run: Run, buttons: Button[] = []): Promise<Offer[]> {
  const { id, roll, stop, status, requester } = run;
  const isOwn = requester && isSamePerson(context.config, requester, context.account);
  // A cancelled roll ends its batch first, unless it is cancelled again.
  const canStopNow = status === 'running' && roll && stop && !stop.again && !stop.force;
  const all = canStopNow ? [...buttons, { label: 'Stop now', command: `cancel ${id}` }] : buttons;

  return Promise.all(
    all.map(async (button) => {
      const {
        name,
        role,
        args = {},
      } = context.commands.find((each) => button.command.startsWith(`${each.name} `)) ?? {};
      const command = name === 'approve' ? `${button.command} digest=${shownDigest(run)}` : button.command;
      const offer = { ...button, command, takesReason: 'reason' in args };
      try {
        // A requester is told that they asked for the run, since no role would change that.
        const isVote = name === 'approve' && hasGate(run);
        if (isVote && (isOwn || context.may(subjectOf(run), role))) await checkVote(context, run);
        context.require(subjectOf(run), name === 'reject' && !isOwn ? 'approver' : role);
        return { ...offer, refusal: null };
      } catch (error) {
        if (error instanceof Refusal) return { ...offer, refusal: error.message };
        throw error;
      }
    }),
  );
}
