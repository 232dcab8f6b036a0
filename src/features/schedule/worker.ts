import { isDeepStrictEqual } from 'node:util';
import type { Machine } from '../../deployments/machines/machines.ts';
import { isSwitchedBy, scheduleTimes, switchesAround } from '../../deployments/schedule.ts';
import { setPower } from '../../jobs/cloud-writes.ts';
import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import { cloudWith, requireCloud } from '../../jobs/live-cloud.ts';
import { powerChangeFor } from '../../jobs/local-disks.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { count, someOf } from '../../lib/words.ts';
import { addressNotes, recordAddresses } from '../../pipeline/addresses.ts';
import { withMachineWork } from '../../pipeline/machine-work.ts';
import { type Propose, proposalFor, settledDeployment, superseded } from '../../pipeline/run-kind.ts';
import { policyOf } from '../../policy/policy.ts';
import { erasesUnapproved, renewCommand } from '../../policy/schedules.ts';
import { joinAndConfigure, joinMachines } from '../../provisioning/join/join.ts';
import { isReadOnly } from '../../runs/kinds.ts';
import { expiryOf, type RequestOf } from '../../runs/run.ts';
import { clustersOf } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import type { Transaction } from '../../store/transaction.ts';
import { relist } from '../drift/check.ts';

/** Returns those of the machines that exist, each with its cloud and its instance. */
async function listMachines(job: Job, revision: Revision, machines: Machine[]) {
  const clouds = await Promise.all(clustersOf(revision).map((cluster) => requireCloud(job, cluster)));
  return machines.flatMap((machine) => {
    const cloud = machine.foreign ? undefined : cloudWith(clouds, machine);
    const instance = cloud?.byId.get(machine.instanceId);
    return cloud && instance ? { machine, cloud, instance } : [];
  });
}

/** Proposes the stop of every machine, so that the gate treats the schedule as it would that stop. Switches nothing. */
export const setSchedule =
  (request: RequestOf<'schedule'>): Propose =>
  async (job, approved) => {
    const { name, machines, generation, protectedBy } = await settledDeployment(job);
    const listed = await listMachines(job, await currentRevision(job), machines);
    if (listed.length === 0)
      throw new UserError(
        `${name} has no machine that a schedule could switch.`,
        "A schedule switches the machines of clusters, and not those of a stack's own modules.",
      );
    // A machine that is off now loses its local disk at the later stops too.
    const stops = await Promise.all(
      listed.map(({ machine, cloud, instance }) =>
        powerChangeFor(cloud, machine.name, { ...instance, power: 'running' }, 'stopped'),
      ),
    );
    const times = scheduleTimes.parse(request);
    const whileProtected = approved?.schedule?.whileProtected ?? Boolean(protectedBy);
    if (protectedBy && !whileProtected) return superseded(`${name} has been protected since this was asked for.`);

    const erases = listed.flatMap(({ machine }, at) => (stops[at]?.losesDisk ? machine.instanceId : []));
    const { next } = switchesAround(times, job.services.now());
    const approval = job.run.gate && { erases, whileProtected };
    return {
      proposal: proposalFor(job, generation, {
        power: stops.map((each) => ({ ...each, named: true })),
        schedule: { ...times, whileProtected },
      }),
      onBegin: (tx) => job.updateDeployment(tx, { schedule: { ...times, run: job.run.id, dueAt: next.at, approval } }),
      act: async () => ({ status: 'succeeded', outcome: { nextSwitch: next } }),
    };
  };

/** Makes a schedule's stop or start. One that a person asks for passes the gate without the schedule's approval. */
export const switchMachines =
  ({ to, due }: RequestOf<'switch'>): Propose =>
  async (job) => {
    const { now, config } = job.services;
    const deployment = await settledDeployment(job);
    const { name, schedule, generation } = deployment;
    if (!schedule || (due && due.schedule !== schedule.run))
      return superseded(`The schedule of ${name} has been changed or removed.`);
    if (due && now() >= due.until) return superseded('It did not run before the next switch fell due.');

    const revision = await currentRevision(job);
    const power = to === 'stop' ? 'stopped' : 'running';
    const wanted = deployment.machines.filter((each) => isSwitchedBy(each, { to, at: due?.at ?? Infinity }));
    // A machine that was switched off outside Muster is drift, and is not the schedule's to start in the morning.
    const listed = (await listMachines(job, revision, wanted)).filter(
      ({ machine, instance }) =>
        to === 'start' || instance.power === 'running' || (machine.stoppedBySchedule && !machine.stopped),
    );
    const all = await Promise.all(
      listed.map(async (each) => ({
        ...each,
        change: await powerChangeFor(each.cloud, each.machine.name, each.instance, power),
      })),
    );
    const leftOn = all.filter(({ change }) => due && erasesUnapproved(deployment, change));
    const targets = all.filter((each) => !leftOn.includes(each));
    const names = targets.map(({ machine }) => machine.name);
    if (due && to === 'stop')
      await recordLeftOn(
        job,
        leftOn.map(({ machine }) => machine.instanceId),
      );
    if (leftOn.length > 0)
      await addNotes(job, [
        `Left on, since a stop would erase a local disk that nobody has approved: ${someOf(leftOn.map(({ machine }) => machine.name))}. Have that approved with: ${renewCommand(deployment)}`,
      ]);
    if (targets.length === 0) return { status: 'succeeded' };

    const parts = { power: targets.map(({ change }) => ({ ...change, named: true })), scheduled: due && true };
    const whole = await withMachineWork(
      job,
      proposalFor(job, generation, to === 'stop' ? { ...parts, onMachines: [] } : parts),
    );
    // Steps and playbooks that would wait for approval must not keep the machines off.
    const joins = whole.onMachines?.filter(({ kind }) => kind === 'join');
    const { approveEveryChange } = policyOf(config(), job.run.broker, job.run.brokers);
    const leavesSteps = due && approveEveryChange && joins?.length !== whole.onMachines?.length;

    async function act(job: BegunJob): Promise<JobResult> {
      const failures = new Map<string, string>();
      const switchOne = ({ machine, cloud, instance }: (typeof targets)[number]) =>
        setPower(job, cloud, machine.name, instance, power).catch((error: unknown) =>
          failures.set(machine.name, messageOf(error)),
        );
      await Promise.all(targets.filter(({ instance }) => instance.power !== power).map(switchOne));
      // The cloud carries on with a stop that was cut off.
      const { signal } = job.interrupt;
      const switched = names.filter((each) => !failures.has(each));
      const failed = signal.aborted ? [] : [...failures.keys()];
      // A machine stays the schedule's until its start is complete, so that a failed or cut-off start can be repeated.
      await job.commit((tx) =>
        to === 'start'
          ? mark(job, tx, [...switched, ...failed], { stopped: false, stoppedBySchedule: true })
          : mark(job, tx, failed, RUNNING),
      );
      signal.throwIfAborted();
      await recordAddresses(job, revision, names);
      await relist(job);

      const { machines } = await job.deployment();
      const reasons = [...failures].map(([machine, reason]) => `${machine} did not ${to}: ${reason}`);
      await addNotes(job, [...reasons, ...addressNotes(deployment.machines, machines)]);
      job.outcome = { ...job.outcome, machines };
      const result = to === 'start' ? await afterStart(job, revision, Boolean(leavesSteps)) : undefined;
      if (to === 'start' && !signal.aborted) await job.commit((tx) => mark(job, tx, switched, RUNNING));
      if (failures.size === 0) return result ?? { status: 'succeeded' };
      return { status: 'failed', outcome: { problem: `${count(failures.size, 'machine')} did not ${to}.` } };
    }

    return {
      proposal: leavesSteps ? { ...whole, onMachines: joins } : whole,
      phase: 'applying',
      async onBegin(tx) {
        await supersedeWaiting(job, tx, to);
        // They count as the schedule's until they are seen to run, so a switch that is cut off can be made again.
        await mark(job, tx, names, { stopped: true, stoppedBySchedule: true });
      },
      act,
    };
  };

const RUNNING = { stopped: false, stoppedBySchedule: undefined };

/** Tells `cost` which machines the schedule does not stop. */
const recordLeftOn = (job: Job, leftOn: string[]) =>
  job.commit(async (tx) => {
    const { schedule } = await job.deployment(tx);
    if (schedule && !isDeepStrictEqual(schedule.leftOn ?? [], leftOn))
      await job.updateDeployment(tx, { schedule: { ...schedule, leftOn } });
  });

/** Records whether the schedule has these machines off. A listing from before is then stale, and shows no drift. */
async function mark(job: Job, tx: Transaction, names: string[], state: Pick<Machine, 'stopped' | 'stoppedBySchedule'>) {
  const startedAt = !state.stopped && job.run.requester ? job.services.now() : undefined;
  await job.updateMachines(tx, (each) => (names.includes(each.name) ? { ...each, ...state, startedAt } : each));
  await job.advanceGeneration(tx);
}

/** The switch makes each waiting plan stale. Its card says so now, and not when someone approves it. */
async function supersedeWaiting(job: Job, tx: Transaction, to: string): Promise<void> {
  const { run, services } = job;
  const { runs, now } = services;
  for (const { id } of await runs.unfinished(run.deployment, tx)) {
    const other = id === run.id ? undefined : await runs.get(id, tx);
    if (!other?.gate || isReadOnly(other)) continue;
    // A lifetime's destroy is asked for again as soon as this run has ended, and not a day later.
    const { lifetime } = await job.deployment(tx);
    if (lifetime && expiryOf(other)) await job.updateDeployment(tx, { lifetime: { ...lifetime, dueAt: now() } });
    if (other.status !== 'awaiting-approval') continue;
    const problem = `The scheduled ${to} of ${run.deployment} (${run.id}) has made this plan out of date.`;
    await runs.move(tx, other, 'superseded', { outcome: { problem } });
  }
}

async function afterStart(job: BegunJob, revision: Revision, leavesSteps: boolean): Promise<JobResult | undefined> {
  if (!leavesSteps) return joinAndConfigure(job, revision);
  const failure = await joinMachines(job, revision);
  // The proposal had to count on new addresses, so some of its steps may not be due after all.
  const { onMachines = [] } = await withMachineWork(job, proposalFor(job, job.proposal.generation));
  if (onMachines.some(({ kind }) => kind !== 'join'))
    await job.commit((tx) => job.updateDeployment(tx, { unconfigured: true }));
  return failure;
}
