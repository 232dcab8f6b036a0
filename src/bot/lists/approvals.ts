import type { Config } from '../../config/config.ts';
import type { Account } from '../../config/sections/account.ts';
import { refusalOfVote, standingVotes } from '../../policy/votes.ts';
import type { Run } from '../../runs/run.ts';
import { type Context, subjectOf } from '../context.ts';
import { MOST_ENTRIES, MOST_RECORDS } from './query.ts';

/** Returns whether this account's approval of the run would count. Roles are not checked here. */
export const mayVote = (config: Config, run: Run, voter: Account): boolean =>
  !refusalOfVote(config, run, standingVotes(config, run), voter);

/** Returns whether the run waits for approval, and the sender's would count. */
export const awaitsSender = (context: Context, run: Run): boolean =>
  run.status === 'awaiting-approval' &&
  (run.gate?.expiresAt ?? 0) > context.services.now() &&
  context.may(subjectOf(run), 'approver') &&
  mayVote(context.config, run, context.account);

/** Returns the runs that the sender can approve, longest waiting first. */
export async function runsAwaitingApproval(context: Context): Promise<Run[]> {
  const { services } = context;
  const entries = await services.deployments.indexes.read('waiting', MOST_ENTRIES);
  const ids = entries.filter((entry) => context.may(entry, 'approver')).map(({ id }) => id);
  const runs = await Promise.all(ids.slice(0, MOST_RECORDS).map((id) => services.runs.get(id)));
  return runs.filter((run) => run !== undefined).filter((run) => awaitsSender(context, run));
}
