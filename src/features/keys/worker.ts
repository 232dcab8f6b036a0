import type { Deployment } from '../../deployments/deployment.ts';
import { loginOf } from '../../deployments/machines/login-line.ts';
import { isSameKey, type PersonalKey, PersonalKeys, withPersonalKeys } from '../../deployments/personal-keys.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { count } from '../../lib/words.ts';
import { type Propose, proposalFor, settledDeployment } from '../../pipeline/run-kind.ts';
import { brokerWithoutKeys, linkedAccounts } from '../../policy/personal-keys.ts';
import { joinWork } from '../../runs/machine-work.ts';
import type { RequestOf } from '../../runs/run.ts';
import { clustersOf } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { canTakeKeys, updateKeys } from './update.ts';

/** Adds to the deployment those of the keys that their owners have not removed meanwhile, and returns them. */
async function grant(job: Job, tx: Transaction, keys: PersonalKey[]): Promise<PersonalKey[]> {
  const registry = new PersonalKeys(job.services.store);
  const owners = keys.map(({ owner }) => owner);
  const current = await registry.of(owners, tx);
  const granted = keys.filter((key) => current.some((each) => isSameKey(each, key)));
  // A `key remove` at this moment starts again, and so finds this deployment.
  for (const { owner } of granted) await registry.update(tx, owner, (own) => own);

  const deployment = await job.deployment(tx);
  const others = (deployment.personalKeys ?? []).filter((key) => !granted.some((each) => isSameKey(each, key)));
  if (granted.length > 0) job.services.deployments.put(tx, withPersonalKeys(deployment, [...others, ...granted]));
  return granted;
}

/** Makes the run that creates a deployment give it the keys that its requester has when the plan is made. */
export const withCreatorKeys =
  (propose: Propose): Propose =>
  async (job, approved) => {
    const proposed = await propose(job, approved);
    if ('status' in proposed) return proposed;
    const keys = approved ? (approved.personalKeys?.keys ?? []) : await creatorKeys(job, proposed.proposal.brokers);
    if (keys.length === 0) return proposed;
    return {
      ...proposed,
      proposal: { ...proposed.proposal, personalKeys: { change: 'create', keys } },
      async onBegin(tx) {
        await proposed.onBegin?.(tx);
        await grant(job, tx, keys);
      },
    };
  };

async function creatorKeys({ run, services }: Job, brokers: string[]): Promise<PersonalKey[]> {
  if (!run.requester || brokerWithoutKeys(services.config(), brokers)) return [];
  return new PersonalKeys(services.store).of(linkedAccounts(services.config(), run.requester));
}

const joinsOf = ({ machines }: Deployment) =>
  [joinWork(machines.filter(canTakeKeys).map(({ name }) => name))].filter(({ targets }) => targets.length > 0);

export const share =
  ({ keys }: RequestOf<'share'>): Propose =>
  async (job) => {
    const [deployment, revision] = [await settledDeployment(job), await currentRevision(job)];
    if (clustersOf(revision).length === 0)
      throw new UserError(
        `${deployment.name} has no cluster, and Muster puts keys only on the machines of a cluster.`,
        "Give the key to the stack's own modules or playbooks.",
      );
    return {
      proposal: proposalFor(job, deployment.generation, {
        personalKeys: { change: 'share', keys },
        onMachines: joinsOf(deployment),
      }),
      phase: 'joining',
      async onBegin(tx) {
        if ((await grant(job, tx, keys)).length === keys.length) return;
        throw new Refusal(
          `${keys[0]?.owner.name} has removed a key since this was asked for.`,
          `Share the present keys with: ${job.run.command}`,
        );
      },
      act: (begun) => putOnMachines(begun, revision),
    };
  };

/** The command has already taken the keys off the record, so that no machine gets them whatever becomes of this run. */
export const revoke =
  ({ keys }: RequestOf<'revoke'>): Propose =>
  async (job) => {
    const [deployment, revision] = [await job.deployment(), await currentRevision(job)];
    const kept = [
      ...clustersOf(revision).flatMap(({ sshKeys }) => sshKeys),
      ...(deployment.personalKeys ?? []).map(({ key }) => key),
    ];
    const notes = keys
      .filter(({ key }) => kept.some((line) => line.startsWith(key)))
      .map(
        ({ fingerprint }) => `${fingerprint} still logs in: it is also in sshKeys, or is shared under another account.`,
      );
    await addNotes(job, notes);
    return {
      proposal: proposalFor(job, deployment.generation, {
        personalKeys: { change: 'revoke', keys },
        onMachines: joinsOf(deployment),
      }),
      phase: 'joining',
      act: (begun) => putOnMachines(begun, revision),
    };
  };

/** A stopped machine is named, but does not fail the run. */
async function putOnMachines(job: BegunJob, revision: Revision): Promise<JobResult> {
  const unreached = await updateKeys(job, revision);
  const deployment = await job.deployment();
  const running = unreached.filter(({ machine }) =>
    deployment.machines.some(({ name, stopped }) => name === machine && !stopped),
  );
  if (running.length === 0) return { status: 'succeeded', outcome: { unreached, ...loginOf(deployment, revision) } };
  const problem = `The keys on ${count(running.length, 'running machine')} could not be updated.`;
  return { status: 'failed', outcome: { unreached, problem } };
}
