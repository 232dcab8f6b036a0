import { costReason } from '../deployments/cost.ts';
import type { Deployment } from '../deployments/deployment.ts';
import { DAY_MS } from '../deployments/lifetime.ts';
import { matchesAny } from '../lib/patterns.ts';
import { Refusal } from '../lib/user-error.ts';
import { count, someOf } from '../lib/words.ts';
import { isDestructive, summariseItems } from '../runs/plan-summary.ts';
import { allItemsOf, type Proposal } from '../runs/proposal.ts';
import { templateApprovalReasons } from '../runs/template-verdict.ts';
import { checkMachineCount, checkPlacement, checkRegions } from './limits.ts';
import { checkPersonalKeys } from './personal-keys.ts';
import {
  endsUnattended,
  type Policy,
  type PolicyConfig,
  policyOf,
  refuseIfCommandsOff,
  refuseIfProtected,
  refuseIfUsed,
} from './policy.ts';
import { checkRef, refReason } from './refs.ts';
import { checkScheduledStop, isCoveredBySchedule, type Scheduled } from './schedules.ts';

/** What a decision needs to know that can change while a proposal waits. */
export interface Facts {
  /** Absent for a preview, which may show what protection forbids. */
  deployment?: Pick<Deployment, 'usedBy' | 'lifetime'> & Scheduled;
  isPreview?: boolean;
  /** Set if a freeze holds this run. */
  frozen?: Refusal;
  /** How many machines the other deployments have, by broker. */
  machinesElsewhere: Record<string, number>;
  /** Whether Muster asked for this destroy because the deployment's lifetime has ended. */
  endsLifetime: boolean;
  /** Set once the proposal has waited. */
  votes?: { reasons: string[]; needed: number; given: number };
}

export interface Wait {
  verdict: 'wait';
  /** Each completes the sentence "It waits because". */
  reasons: string[];
  /** How many people must approve. */
  needed: number;
  expiresInMs: number;
}

export type Decision = { verdict: 'refuse'; refusal: Refusal } | Wait | { verdict: 'go' };

/** Decides whether a proposal is refused, waits for approval or goes ahead. No other code grants a run permission. */
export function decide(proposal: Proposal, config: PolicyConfig, facts: Facts): Decision {
  try {
    checkRules(proposal, config, facts);
  } catch (refusal) {
    if (refusal instanceof Refusal) return { verdict: 'refuse', refusal };
    throw refusal;
  }

  const [broker = '', ...others] = proposal.brokers;
  const policy = policyOf(config, broker, others);
  const { votes, endsLifetime, deployment } = facts;
  // A policy that is relaxed later does not release a proposal that already waits.
  const needed = Math.max(policy.approvals, votes?.needed ?? 0);
  const reasons = votes?.reasons ?? [
    ...(endsLifetime && endsUnattended(policy, deployment?.lifetime) ? [] : approvalReasons(proposal, policy, facts)),
    ...refReasons(proposal, config),
    ...proposal.doubts,
  ];
  if (reasons.length === 0 || (votes && votes.given >= needed)) return { verdict: 'go' };
  // The destroy at the end of a lifetime is requested again each day.
  return { verdict: 'wait', reasons, needed, expiresInMs: endsLifetime ? DAY_MS : policy.approvalExpiry };
}

function checkRules(proposal: Proposal, config: PolicyConfig, facts: Facts): void {
  const { deployment, machinesElsewhere, frozen, isPreview = false } = facts;
  const { templates, forgets, destroySteps, skipsSteps } = proposal;
  if (frozen) throw frozen;
  if (proposal.exec && !proposal.exec.task)
    for (const broker of proposal.brokers) refuseIfCommandsOff(policyOf(config, broker));
  if (deployment && proposal.destroysAll) refuseIfUsed(deployment);
  const loses =
    isDestructive({ items: allItemsOf(proposal), templates }) ||
    forgets.length > 0 ||
    (destroySteps.length > 0 && !skipsSteps);
  if (deployment && loses) refuseIfProtected(deployment);

  for (const { broker, now, wanted, siblings } of proposal.machineCounts)
    checkMachineCount(policyOf(config, broker), {
      now,
      wanted,
      elsewhere: siblings + (machinesElsewhere[broker] ?? 0),
    });
  for (const placement of proposal.placements)
    checkPlacement(policyOf(config, placement.broker), placement, placement.settings);
  checkRegions(config, proposal.regions);
  checkPersonalKeys(config, proposal);
  if (deployment) checkScheduledStop(config, proposal, deployment);
  for (const broker of proposal.brokers)
    for (const ref of proposal.otherRefs ?? []) checkRef(policyOf(config, broker), ref, isPreview);
}

function refReasons({ brokers, otherRefs = [] }: Proposal, config: PolicyConfig): string[] {
  const policies = brokers.map((broker) => policyOf(config, broker));
  return [...new Set(otherRefs.flatMap((ref) => refReason(policies, ref) ?? []))];
}

const EVERY_CHANGE = 'policy.approveEveryChange is on';

/** The reasons depend on what the proposal would do, and not on the command that made it. */
function approvalReasons(proposal: Proposal, policy: Policy, { deployment }: Facts): string[] {
  const { cost, templates, destroySteps, power, play, operations, outputs, onMachines = [] } = proposal;
  if (play) return playReasons(play, policy);
  if (proposal.exec) return execReasons(proposal.exec, policy, deployment);
  if (isCoveredBySchedule(proposal, deployment)) return [];
  // Taking access away never waits. Giving it always does, since a shell is beyond every other rule and is not audited.
  const { change, keys = [] } = proposal.personalKeys ?? {};
  if (change === 'revoke') return [];
  if (change === 'share') return [`it gives ${keys[0]?.owner.name} a shell, with the login user's sudo rights`];

  const items = allItemsOf(proposal);
  const { counts, stops } = summariseItems(items);
  const namedStops = power.filter((each) => each.named && each.power === 'stopped').length;
  const erased = items.flatMap(({ losesDisk, resource }) => (losesDisk ? resource : []));
  const actions = operations.filter(({ kind }) => kind === 'action').length;
  const limit = policy.approveAboveMonthlyCost;
  const reasons = [
    counts.delete > 0 && `it deletes ${count(counts.delete, 'resource')}`,
    counts.replace > 0 && `it replaces ${count(counts.replace, 'resource')}`,
    counts.forget > 0 && `it forgets ${count(counts.forget, 'resource')}`,
    ...templates.flatMap(templateApprovalReasons),
    // No plan says what an action does.
    actions > 0 && `it runs ${count(actions, 'Terraform action')}`,
    stops > namedStops && `it stops ${count(stops, 'machine')}`,
    erased.length > 0 && `a stop erases the local disk of ${someOf(erased)}`,
    namedStops > 0 && deployment?.protectedBy && `it stops a machine of ${deployment.name}, which is protected`,
    cost && limit !== undefined && costReason(cost, limit),
  ].filter((reason) => typeof reason === 'string');
  if (reasons.length > 0) return reasons;
  // A `steps` node has no resource to delete, but its destroy steps are still destructive.
  if (destroySteps.length > 0) return [`it calls for ${count(destroySteps.length, 'destroy step')}`];
  const changesAnything = [items, operations, outputs, onMachines].some(({ length }) => length > 0);
  return policy.approveEveryChange && changesAnything ? [EVERY_CHANGE] : [];
}

function playReasons({ name, needsApproval, check }: NonNullable<Proposal['play']>, policy: Policy): string[] {
  const rule = [
    needsApproval && `the playbook ${name} needs approval`,
    matchesAny(policy.approvePlaybooks ?? [], name) && `policy.approvePlaybooks covers ${name}`,
    policy.approveEveryChange && EVERY_CHANGE,
  ].find(Boolean);
  if (!rule) return [];
  if (!check) return [rule];
  return check.doubt ? [rule, check.doubt] : [];
}

function execReasons(exec: NonNullable<Proposal['exec']>, policy: Policy, deployment: Facts['deployment']): string[] {
  const { task, needsApproval, readOnly } = exec;
  const rule = [
    needsApproval && `the task ${task} needs approval`,
    !task && policy.execCommands !== 'allow' && 'it runs a typed command, and policy.execCommands is approve',
    !task && deployment?.protectedBy && `it runs a typed command on ${deployment.name}, which is protected`,
    !readOnly && policy.approveEveryChange && EVERY_CHANGE,
  ].find(Boolean);
  return rule ? [rule] : [];
}
