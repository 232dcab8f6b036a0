import { LRUCache } from 'lru-cache';
import { type Context, subjectOf } from '../../../bot/context.ts';
import { historyData } from '../../../bot/views/history.ts';
import { fullRunCard, fullRunData, reasonBlocks, runCard } from '../../../bot/views/run/run.ts';
import { withRunLink } from '../../../bot/views/web.ts';
import type { Card } from '../../../cards/card.ts';
import { terminalCardOf } from '../../../chat/terminal/store.ts';
import type { Role } from '../../../config/sections/access.ts';
import { brokersOf } from '../../../deployments/deployment.ts';
import { Refusal } from '../../../lib/user-error.ts';
import { planBlocks } from '../../../pipeline/views/plan.ts';
import { decideWithVote } from '../../../pipeline/votes.ts';
import { isSamePerson } from '../../../policy/rights.ts';
import type { Proposal } from '../../../runs/proposal.ts';
import { type Run, shownDigest } from '../../../runs/run.ts';
import { isActive } from '../../../runs/status.ts';
import { type GatedRun, hasGate, waitingProposal } from '../../../runs/waiting-proposal.ts';
import type { RunBody } from './schema.ts';

/** A waiting proposal never changes, and a large one is slow to parse. */
const proposals = new LRUCache<string, Proposal, () => Promise<Proposal>>({
  max: 20,
  ttl: 10 * 60_000,
  ignoreFetchAbort: true,
  fetchMethod: (_key, _stale, { context: read }) => read(),
});

/** Asks the checks of `approve`, `reject` and `cancel`, without changing anything. */
async function offersOf(context: Context, run: Run): Promise<RunBody['offers']> {
  const { services, incoming, account, config } = context;
  async function offer(command: string, role: Role, check?: () => Promise<unknown>) {
    try {
      context.require(subjectOf(run), role);
      await check?.();
      return { command, refusal: null };
    } catch (error) {
      if (error instanceof Refusal) return { command, refusal: error.message };
      throw error;
    }
  }
  if (run.status !== 'awaiting-approval' || !hasGate(run)) {
    // A second `cancel` stops a roll without waiting for the end of its batch.
    const canStop = isActive(run.status) && (!run.stop || (run.roll && !run.stop.again && !run.stop.force));
    return { approve: null, reject: null, cancel: canStop ? await offer(`cancel ${run.id}`, 'operator') : null };
  }

  const digest = shownDigest(run);
  const voter = { ...account, groups: incoming.sender.groups, channel: incoming.channel };
  const proposalOf = (of: GatedRun) =>
    proposals.forceFetch(`${of.id} ${digest}`, { context: () => waitingProposal(services.artifacts, of) });
  const isOwn = run.requester && isSamePerson(config, run.requester, account);
  return {
    approve: await offer(`approve ${run.id} digest=${digest}`, 'approver', () =>
      decideWithVote(services, run, voter, proposalOf),
    ),
    reject: await offer(`reject ${run.id}`, isOwn ? 'operator' : 'approver'),
    cancel: await offer(`cancel ${run.id}`, 'operator'),
  };
}

function notesOf(run: Run, { blocks }: Card): Card['blocks'] {
  const repeated = [...planBlocks(run.plan, run.skipsSteps), ...reasonBlocks(run)].map((each) => JSON.stringify(each));
  const endedBy = reasonBlocks({ ...run, reason: undefined, gate: undefined });
  return [...endedBy, ...blocks.filter((each) => !repeated.includes(JSON.stringify(each)))];
}

const isoTime = (at: number) => new Date(at).toISOString();

/** Returns a run as `status` shows it to the caller. */
export async function runBodyOf(context: Context, run: Run, withDiff: boolean): Promise<RunBody> {
  const { artifacts, now } = context.services;
  const { id, status, deployment, command, preview, gate, request } = run;
  const withOutput = request.action === 'exec' && context.may(subjectOf(run), request.role);
  const plain = withDiff || run.exec ? await fullRunCard(run, now(), artifacts, withOutput) : runCard(run, now());
  const full = withRunLink(plain, context.config, id);
  const { attachment: _sentOnce, ...card } = full;
  const { by: requester, reason, commit, at: createdAt } = historyData(run);
  return {
    status,
    run: id,
    ...terminalCardOf(full),
    data: await fullRunData(run, artifacts, withOutput),
    card,
    deployment,
    brokers: brokersOf(run),
    command,
    preview,
    requester,
    reason,
    commit,
    createdAt,
    endedAt: run.endedAt === undefined ? null : isoTime(run.endedAt),
    digest: shownDigest(run) ?? null,
    hasPlan: Boolean(run.plan) && request.action !== 'play' && request.action !== 'exec',
    gate: gate
      ? {
          reasons: gate.reasons,
          needed: gate.needed,
          approvals: gate.approvals.map(({ name, reason = null }) => ({ name, reason })),
          expiresAt: isoTime(gate.expiresAt),
        }
      : null,
    notes: notesOf(run, card),
    offers: await offersOf(context, run),
  };
}
