import { join } from 'node:path';
import type { Deployment } from '../../deployments/deployment.ts';
import type { UnfinishedRoll } from '../../deployments/unfinished-roll.ts';
import { readIfThere, writeFiles } from '../../engines/folder.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { currentRevision, currentState, sharedValues } from '../../jobs/tools.ts';
import { UserError } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import { type AfterApply, applyAfterBegin } from '../../pipeline/apply.ts';
import { BatchFailure, requireNotStopped, runBatch } from '../../pipeline/batch.ts';
import { type Goal, terraformChange } from '../../pipeline/change.ts';
import { planWithin, planWithRetries, type ReadyPlan } from '../../pipeline/retries.ts';
import type { Propose } from '../../pipeline/run-kind.ts';
import { ownerOf } from '../../pipeline/targets.ts';
import { configureMachines } from '../../provisioning/configure.ts';
import { forecastMachineWork } from '../../provisioning/forecast.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import { THE_WORKER } from '../../runs/machine-work.ts';
import { addressesWith, type Proposal } from '../../runs/proposal.ts';
import { type Batch, newRoll, type Roll, untouchedIn } from '../../runs/roll.ts';
import { batchOf } from '../../runs/run.ts';
import { stateFileOf, variablesFile } from '../../stacks/layout.ts';
import { isMachineAt, isStack, stateIsElsewhere } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import { storeShared } from '../../state/state-keeper.ts';
import type { Transaction } from '../../store/transaction.ts';
import { relist, resolveDriftAfterApply } from '../drift/check.ts';
import { restorePower } from '../machines/power.ts';
import { suspectsLeft } from './batches.ts';
import { checkBatch, requireReady } from './health.ts';
import { cannotRoll, clusterMachines, isTriggered, withBatches } from './propose.ts';
import { sharedSoFar } from './shared-values.ts';

/** As `terraformChange`, but a run with `batch=` is carried out a batch of machines at a time. */
export const rollingChange =
  (goalOf: (job: Job) => Promise<Goal>, after: AfterApply): Propose =>
  async (job, approved) => {
    const size = batchOf(job.run);
    const goalWithLeftovers = async (): Promise<Goal> => {
      const goal = await goalOf(job);
      if (size && goal.revision.hcp)
        throw cannotRoll(`${job.run.deployment} runs in HCP Terraform`, 'Leave batch= out.');
      return { ...goal, replace: triggeredIn(await job.services.deployments.get(job.run.deployment)) };
    };
    const proposed = await terraformChange(goalWithLeftovers, after)(job, approved);
    if (!size || 'status' in proposed) return proposed;

    const { ready, planned } = proposed;
    const proposal = planned ? await withBatches(job, ready, planned.plan, size) : ready.proposal;
    const { batches = [] } = proposal;
    if (batches.length === 0) return proposed;
    job.show({ roll: newRoll(batches.map(({ machines }) => machines)) });
    return {
      proposal,
      planned,
      save: proposed.save,
      phase: 'checking',
      act: async (begun) => (await Rollout.open(begun, { ...ready, proposal }, after)).run(batches),
    };
  };

/** Returns the addresses that an unfinished roll was to replace, and that no plan would replace by itself. */
const triggeredIn = (deployment?: Deployment): string[] =>
  deployment?.rolling?.triggered
    .filter(({ address, id }) => deployment.resources.some((each) => each.address === address && each.id === id))
    .map(({ address }) => address) ?? [];

/** Carries out a proposal that has batches. */
class Rollout {
  /** The replacements and the operations of the proposal that no batch has planned yet. Each is approved only once. */
  #unreplaced: string[];
  #operations: Proposal['operations'];

  private constructor(
    private readonly job: BegunJob,
    private readonly whole: ReadyPlan,
    private readonly after: AfterApply,
    /** The deployment, its revision and the plan's variables, as they were before the first batch. */
    private readonly start: {
      deployment: Deployment;
      revision: Revision;
      variables: Record<string, string | undefined>;
    },
  ) {
    this.#unreplaced = addressesWith(whole.proposal.changes, 'replace');
    this.#operations = whole.proposal.operations;
  }

  static async open(job: BegunJob, whole: ReadyPlan, after: AfterApply): Promise<Rollout> {
    const variables: Record<string, string | undefined> = {};
    for (const file of Object.keys(variablesFile(whole.revision)))
      variables[file] = await readIfThere(join(job.folder.module, file));
    const start = { deployment: await job.deployment(), revision: await currentRevision(job), variables };
    return new Rollout(job, whole, after, start);
  }

  async run(batches: Batch[]): Promise<JobResult> {
    const { job, whole } = this;
    const targeted = batches.filter(({ targets }) => targets);
    for (const batch of targeted) {
      await requireReady(job, await currentRevision(job), batch.machines);
      const plan = await this.#plan(batch);
      await this.#runBatch(batch.machines, async () => {
        await this.#apply(plan, {}, () => relist(job));
        await this.#updateSharedValues();
      });
    }

    await requireNotStopped(job);
    const last = targeted.length > 0 ? await this.#plan() : whole;
    await requireNotStopped(job);
    await this.#apply(last, this.after, () => resolveDriftAfterApply(job));

    for (const { machines } of batches.filter(({ targets }) => !targets)) await this.#configure(machines);
    // A later batch changes the cluster's members and the stack's values, which can make an earlier one due again.
    const deployment = await job.deployment();
    const shared = await sharedValues(job, whole.revision);
    const work = await forecastMachineWork(job, whole.revision, { ...deployment, shared });
    const due = new Set(work.flatMap(({ targets }) => targets));
    for (const { machines } of targeted) await this.#configure(machines.filter((name) => due.has(name)));

    // Steps on the worker may be left, which belong to no batch.
    if (due.has(THE_WORKER)) await requireNotStopped(job);
    job.batch = [];
    await configureMachines(job, whole.revision);
    return {
      status: 'succeeded',
      outcome: { machines: (await job.deployment()).machines },
      alongside: (tx) => job.updateDeployment(tx, { rolling: undefined }),
    };
  }

  async #configure(machines: string[]): Promise<void> {
    if (machines.length === 0) return;
    await requireReady(this.job, await currentRevision(this.job), machines);
    await this.#runBatch(machines);
  }

  /** Makes the change, if there is one, and then joins up, configures and checks the machines. */
  #runBatch(machines: string[], change?: () => Promise<void>): Promise<void> {
    const { job, whole } = this;
    const work = async () => {
      await change?.();
      const { status, outcome } = await joinAndConfigure(job, whole.revision);
      if (status !== 'succeeded') {
        const unjoined = job.outcome.machines?.flatMap(({ name, joined }) => (joined ? [] : name)) ?? [];
        const failed = machines.filter((name) => unjoined.includes(name));
        throw new BatchFailure(new UserError(outcome?.problem ?? '', ''), failed);
      }
      await checkBatch(job, whole.revision, machines);
    };
    return runBatch(job, machines, work, async (tx: Transaction, roll) => {
      // Until its first apply, the roll has left the deployment's revision as it was.
      if ((await job.deployment(tx)).rolling?.run === job.run.id)
        await job.updateDeployment(tx, { rolling: this.#record(roll) });
    });
  }

  /** Only an untargeted plan shows the values that steps and playbooks take. This one is not applied. */
  async #updateSharedValues(): Promise<void> {
    const { job } = this;
    const { revision, terraform } = this.whole;
    if (!isStack(revision) || (revision.plays.length === 0 && !revision.routines?.length)) return;
    await this.#restoreFolder();
    const left = await planWithRetries(job, terraform, revision.errors);
    job.masker.add(left.secrets);
    const values = sharedSoFar(left, await sharedValues(job, revision));
    await job.commit((tx) => storeShared(job, tx, revision, values));
  }

  #record(roll: Roll): UnfinishedRoll {
    const { job, whole, start } = this;
    const { changes, items, batches } = whole.proposal;
    const unverified = [...new Set([...roll.failed, ...roll.started, ...suspectsLeft(batches, roll.done)])];
    const untouched = untouchedIn(roll).filter((name) => !unverified.includes(name));
    const byTrigger = items.flatMap(({ resource, attributes }) =>
      isTriggered({ forcedBy: attributes }) ? resource : [],
    );
    const triggered = addressesWith(changes, 'replace').filter(
      (address) =>
        triggeredIn(start.deployment).includes(address) ||
        byTrigger.some((name) => isMachineAt(whole.revision, { name }, address)),
    );
    const { machines, revisions, rolling } = start.deployment;
    const behind = machines.filter(({ name }) => roll.batches.flat().includes(name) && !roll.done.includes(name));
    return {
      run: job.run.id,
      command: job.run.command,
      untouched: machines.flatMap(({ name, instanceId }) => (untouched.includes(name) ? instanceId : [])),
      revisions: Object.fromEntries(
        behind.map(({ instanceId }) => [instanceId, rolling?.revisions?.[instanceId] ?? revisions?.[0]?.id ?? 0]),
      ),
      unverified,
      triggered: triggered.map((address) => ({ address, id: changes[address]?.id })),
    };
  }

  /** Recording a machine's addresses writes the stored state, and lays the folder out again without user-data. */
  async #restoreFolder(): Promise<void> {
    const { job, whole, start } = this;
    const { revision } = whole;
    const state = stateIsElsewhere(revision) ? undefined : await job.retryWhileDown(() => currentState(job));
    await writeFiles(job.folder.module, { ...start.variables, ...(state && { [stateFileOf(revision)]: state }) });
  }

  /** Plans a batch or, with none, all that is left. Throws if the plan goes beyond the proposal or the batch. */
  async #plan(batch?: Batch): Promise<ReadyPlan> {
    const { job, whole, start } = this;
    const own = clusterMachines(start.deployment, whole.revision);
    const isOfBatch = (address: string) => batch?.machines.includes(ownerOf(address, own) ?? '');
    job.show({ phase: 'planning', progress: undefined });
    await this.#restoreFolder();
    const allowed = { ...whole.proposal, operations: this.#operations, targets: batch?.targets };
    const plan = { ...whole, proposal: allowed, stateVersion: undefined };
    const replace = this.#unreplaced.filter((address) => !batch || isOfBatch(address));
    const proposal = await planWithin(job, plan, replace);

    const addresses = Object.keys(proposal.changes);
    const outside = addresses.flatMap((address) => {
      const name = ownerOf(address, own);
      const isOutside = name && (batch ? !isOfBatch(address) : isMachineAt(whole.revision, { name }, address));
      return isOutside ? name : [];
    });
    if (outside.length > 0)
      throw new UserError(`The roll stopped because its next plan would change ${someOf(outside)} out of turn.`, '');
    this.#unreplaced = this.#unreplaced.filter((address) => !addresses.includes(address));
    this.#operations = this.#operations.filter(
      ({ address }) => !proposal.operations.some((each) => each.address === address),
    );
    return { ...plan, proposal };
  }

  async #apply(plan: ReadyPlan, { settle }: Pick<AfterApply, 'settle'>, noteDrift: () => Promise<void>): Promise<void> {
    const { job, whole, start } = this;
    const rolling = this.#record(job.pending.roll ?? newRoll([]));
    const partOf = { proposal: whole.proposal, previous: start.revision, rolling };
    await applyAfterBegin(
      job,
      { ...plan, partOf },
      {
        settle,
        async finish(begun, applied) {
          await restorePower(begun, applied);
          await noteDrift();
          return { status: 'succeeded' };
        },
      },
    );
  }
}
