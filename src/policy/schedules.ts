import { brokersOf, type Deployment } from '../deployments/deployment.ts';
import type { Machine } from '../deployments/machines/machines.ts';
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

/** Returns the rule, if any, that now asks for an approval which the schedule never got. */
function unapprovedRule(config: PolicyConfig, brokers: string[], { name, protectedBy, schedule }: Scheduled) {
  if (protectedBy && !schedule?.approval?.whileProtected) return `${name} has been protected`;
  const approvesAll = brokers.some((broker) => policyOf(config, broker).approveEveryChange);
  return approvesAll && !schedule?.approval ? 'policy.approveEveryChange has been turned on' : undefined;
}

/** Returns the machines that the next scheduled stop will switch off, as far as the record tells. */
export function machinesOnSchedule(config: PolicyConfig, deployment: Deployment): Set<Machine> {
  const { schedule, protectedBy, machines } = deployment;
  if (!schedule || unapprovedRule(config, brokersOf(deployment), deployment)) return new Set();
  const { leftOn = [], approval } = schedule;
  const own = machines.filter(({ foreign, stopped, stoppedBySchedule }) => !foreign && (!stopped || stoppedBySchedule));
  const erased = own.filter(({ instanceId }) => approval?.erases.includes(instanceId));
  if (protectedBy && erased.length > 0) return new Set();
  // A new machine has a local disk if an approved one of its size has.
  const diskSizes = new Set(erased.map(({ size }) => size));
  const isLeftOn = ({ instanceId, size }: Machine) =>
    !approval?.erases.includes(instanceId) && (leftOn.includes(instanceId) || diskSizes.has(size));
  return new Set(own.filter((each) => !isLeftOn(each)));
}

/** Refuses a scheduled stop that needs an approval which the schedule never got. Nobody is there to give one. */
export function checkScheduledStop(
  config: PolicyConfig,
  { scheduled, power, brokers }: Proposal,
  deployment: Scheduled,
): void {
  if (!scheduled || !power.some((each) => each.power === 'stopped')) return;
  const problem =
    unapprovedRule(config, brokers, deployment) ||
    (power.some((each) => erasesUnapproved(deployment, each)) && 'a machine with a local disk has been added');
  if (!problem) return;
  throw new Refusal(
    `Since the schedule was set, ${problem}.`,
    `Have the schedule approved with: ${renewCommand(deployment)}`,
  );
}

/** Whether the approval of the schedule stands in for one of this switch. It covers no step and no playbook. */
export const isCoveredBySchedule = ({ scheduled, onMachines = [] }: Proposal, deployment?: Scheduled): boolean =>
  Boolean(scheduled && deployment?.schedule?.approval) && onMachines.every(({ kind }) => kind === 'join');
