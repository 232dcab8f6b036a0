import type { Deployment } from '../deployments/deployment.ts';
import { Refusal } from '../lib/user-error.ts';
import type { PowerChange, Proposal } from '../runs/proposal.ts';
import { type PolicyConfig, policyOf } from './policy.ts';

export type Scheduled = Pick<Deployment, 'name' | 'protectedBy' | 'schedule'> & Partial<Pick<Deployment, 'machines'>>;

/** The command that sets a deployment's schedule again, and so takes it through the gate as things are now. */
export const renewCommand = ({ name, schedule }: Scheduled): string =>
  `schedule ${name} stop=${schedule?.stop} start=${schedule?.start} zone=${schedule?.zone}`;

/** Whether a stop would erase a local disk that the schedule's approvers were not shown. */
export function erasesUnapproved({ schedule, machines = [] }: Scheduled, { machine, losesDisk }: PowerChange): boolean {
  const instanceId = machines.find(({ name }) => name === machine)?.instanceId ?? '';
  return Boolean(losesDisk) && !schedule?.approval?.erases.includes(instanceId);
}

/** Refuses a scheduled stop that needs an approval which the schedule never got. Nobody is there to give one. */
export function checkScheduledStop(
  config: PolicyConfig,
  { scheduled, power, brokers }: Proposal,
  deployment: Scheduled,
): void {
  if (!scheduled || !power.some((each) => each.power === 'stopped')) return;
  const { name, protectedBy, schedule } = deployment;
  const approvesAll = brokers.some((broker) => policyOf(config, broker).approveEveryChange);
  const problem = [
    protectedBy && !schedule?.approval?.whileProtected && `${name} has been protected`,
    approvesAll && !schedule?.approval && 'policy.approveEveryChange has been turned on',
    power.some((each) => erasesUnapproved(deployment, each)) && 'a machine has got a local disk',
  ].find(Boolean);
  if (!problem) return;
  throw new Refusal(
    `Since the schedule was set, ${problem}.`,
    `Have the schedule approved with: ${renewCommand(deployment)}`,
  );
}

/** Whether the approval of the schedule stands in for one of this switch. It covers no step and no playbook. */
export const isCoveredBySchedule = ({ scheduled, onMachines = [] }: Proposal, deployment?: Scheduled): boolean =>
  Boolean(scheduled && deployment?.schedule?.approval) && onMachines.every(({ kind }) => kind === 'join');
