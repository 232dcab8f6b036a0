import type { Config } from '../config/config.ts';
import { type Account, isToken } from '../config/sections/account.ts';
import { brokersOf } from '../deployments/deployment.ts';
import { Refusal } from '../lib/user-error.ts';
import type { Run, Vote } from '../runs/run.ts';
import { type PolicyConfig, policyOf } from './policy.ts';
import { grantsOf, includesRole, isSamePerson, notForTokens, personOf, roleIn } from './rights.ts';

type VoteConfig = PolicyConfig & Pick<Config, 'people' | 'roles'>;

/** Returns the run's approvals that would still be accepted today, under today's roles, people and policy. */
export function standingVotes(config: VoteConfig, run: Run): Vote[] {
  const standing: Vote[] = [];
  for (const vote of run.gate?.approvals ?? [])
    if (isApprover(config, run, vote) && !refusalOfVote(config, run, standing, vote)) standing.push(vote);
  return standing;
}

/** Returns the run as it is to be shown. While it waits, an approval that has lapsed is left out. */
export const withStandingVotes = (config: VoteConfig, run: Run): Run =>
  run.gate && run.status === 'awaiting-approval'
    ? { ...run, gate: { ...run.gate, approvals: standingVotes(config, run) } }
    : run;

function isApprover(config: VoteConfig, run: Run, { groups = [], channel = run.place.channel, ...voter }: Vote) {
  const grants = grantsOf(config, { ...voter, groups });
  const { deployment } = run;
  return brokersOf(run).every((broker) => includesRole(roleIn(grants, { channel, broker, deployment }), 'approver'));
}

/** Returns why an approver's vote would not count after the `earlier` ones, if it would not. */
export function refusalOfVote(config: VoteConfig, run: Run, earlier: Account[], voter: Account): Refusal | undefined {
  if (isToken(voter)) return notForTokens('approve');
  const { requester, request, gate, deployment } = run;
  // Whoever asked for a preview chose the change, so they count as well as whoever applies it.
  const askers = [requester, run.applies?.requester].filter((each) => each !== undefined);
  const requesters = requester ? askers : (request.action === 'destroy' && request.setBy) || [];
  const { selfApproval } = policyOf(config, run.broker, run.brokers);
  if (!selfApproval && requesters.some((each) => isSamePerson(config, each, voter))) {
    const role = requester
      ? `You asked for this run${run.applies ? ' or its preview' : ''}`
      : `You set the lifetime of ${deployment} or put something under it`;
    return new Refusal(
      `${role}, so you cannot approve ${requester ? 'it' : 'its end'} (policy.selfApproval is off).`,
      `Ask another approver, or withdraw it with: reject ${run.id}`,
    );
  }

  // Accounts on different platforms are known to be different people only if both are listed under `people`.
  // A token is nobody's account unless `people` says so.
  const unlinked = [...requesters, ...earlier].find(
    (other) =>
      !isToken(other) && other.platform !== voter.platform && !(personOf(config, other) && personOf(config, voter)),
  );
  if (unlinked) {
    return new Refusal(
      `Muster cannot tell you from ${unlinked.name} on ${unlinked.platform}: a vote across platforms needs both accounts listed under people.`,
      `Approve on ${unlinked.platform}, or ask an admin to link both accounts in muster.yaml.`,
    );
  }

  if (!earlier.some((each) => isSamePerson(config, each, voter))) return undefined;
  return new Refusal(
    'Your approval is already counted.',
    `policy.approvals asks for ${gate?.needed} different people, so ask another approver.`,
  );
}
