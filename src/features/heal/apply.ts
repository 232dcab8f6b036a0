import type { Machine } from '../../deployments/machines/machines.ts';
import { machinesDue, type Remedy } from '../../deployments/remedies.ts';
import { setPower } from '../../jobs/cloud-writes.ts';
import type { BegunJob, JobResult } from '../../jobs/job.ts';
import { cloudWith, listClusterClouds } from '../../jobs/live-cloud.ts';
import { addNotes } from '../../jobs/notes.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { count } from '../../lib/words.ts';
import { addressNotes, recordAddresses } from '../../pipeline/addresses.ts';
import { configureMachines } from '../../provisioning/configure.ts';
import { awaitingRunner } from '../../provisioning/join/by-runner.ts';
import { joinMachines } from '../../provisioning/join/join.ts';
import { remediesOf } from '../../provisioning/remedies.ts';
import { healTargetOf } from '../../runs/run.ts';
import type { Revision } from '../../stacks/revision.ts';
import { relist } from '../drift/check.ts';
import { needsLogin, observeMachines, tryLogins } from './check-health.ts';
import { machineFaultOf } from './faults.ts';

/** Long enough for a restart of sshd, and far less than a new machine is given. */
const REJOIN_WAIT_MS = 20_000;

/** Applies the repairs that need no Terraform plan. One machine's failure does not block another machine's repair. */
export async function applyRepairs(job: BegunJob, revision: Revision): Promise<JobResult> {
  const remedies = remediesOf(job);
  const { machines: before } = await job.deployment();
  const due = (names: string[]) => before.filter(({ name }) => names.includes(name));

  const stopped = due(machinesDue(remedies, 'start'));
  const startErrors = await start(job, revision, stopped);
  // A machine that was stopped and started outside Muster may only have a new IP address.
  await recordAddresses(job, revision, machinesDue(remedies, 'start', 'join'));
  await relist(job);
  await addNotes(job, addressNotes(before, (await job.deployment()).machines));

  const booting = stopped.filter((machine) => !startErrors.has(machine.name) && needsLogin(revision, machine));
  const rejoining = due(machinesDue(remedies, 'join'));
  const calling = await awaitingRunner(job, revision, await job.deployment(), rejoining);
  const refusals = await Promise.all([
    tryLogins(job, revision, booting, Infinity),
    tryLogins(
      job,
      revision,
      rejoining.filter((machine) => !calling.includes(machine)),
      REJOIN_WAIT_MS,
    ),
  ]);
  const isOut = (name: string) => [startErrors, ...refusals].some((reasons) => reasons.has(name));
  job.show({ remedies: remedies.map((each) => ({ ...each, beyondReach: isOut(each.machine) })) });

  await joinMachines(job, revision, { repairedOnly: true });
  const failure = await configureMachines(job, revision).catch((error: unknown) => {
    if (error instanceof UserError && !job.interrupt.signal.aborted) return error;
    throw error;
  });

  const results = await verifyRepairs(job, revision, startErrors);
  if (failure) throw failure;
  const isForAll = job.run.requester && !healTargetOf(job.run);
  const left = results.filter(({ healed, repair }) => !healed && (repair || isForAll));
  if (left.length === 0) return { status: 'succeeded' };
  return { status: 'failed', outcome: { problem: `${count(left.length, 'machine')} could not be healed.` } };
}

/** Starts the machines. Returns the error for each machine that did not start, by name. */
async function start(job: BegunJob, revision: Revision, machines: Machine[]): Promise<Map<string, string>> {
  const startErrors = new Map<string, string>();
  if (machines.length === 0) return startErrors;
  const clouds = await listClusterClouds(job, revision);
  const startOne = async (machine: Machine) => {
    const cloud = cloudWith(clouds, machine);
    const instance = cloud?.byId.get(machine.instanceId);
    if (!cloud || !instance) return void startErrors.set(machine.name, 'It no longer exists.');
    await setPower(job, cloud, machine.name, instance, 'running').catch((error: unknown) =>
      startErrors.set(machine.name, messageOf(error)),
    );
  };
  await Promise.all(machines.map(startOne));
  job.interrupt.signal.throwIfAborted();
  // Advance the generation, so that a listing that began while the machines were starting is not reported as drift.
  const started = machines.flatMap(({ name }) => (startErrors.has(name) ? [] : name));
  await job.commit(async (tx) => {
    await job.updateMachines(tx, (each) =>
      started.includes(each.name) ? { ...each, stoppedBySchedule: undefined } : each,
    );
    await job.advanceGeneration(tx);
  });
  return startErrors;
}

/** Rechecks the repaired machines, and records each failed repair so that the next heal escalates. */
async function verifyRepairs(job: BegunJob, revision: Revision, startErrors: Map<string, string>): Promise<Remedy[]> {
  job.interrupt.signal.throwIfAborted();
  job.show({ phase: 'checking', progress: undefined, playing: undefined });
  const remedies = remediesOf(job);
  const deployment = await job.deployment();
  const repaired = deployment.machines.filter(({ name }) => remedies.some((each) => each.machine === name));
  const health = await observeMachines(job, revision, deployment, repaired);

  const unhealed = new Map<string, Machine['unhealed']>();
  const results = remedies.map((remedy): Remedy => {
    const { machine, repair } = remedy;
    const observed = health.find((each) => each.machine.name === machine);
    if (!repair || !observed) return remedy;
    // A machine that has just been started has had no time to send a heartbeat.
    const isBooting = repair === 'start' && !needsLogin(revision, observed.machine);
    const seen =
      repair === 'start'
        ? { ...observed, heartbeat: undefined, login: isBooting ? undefined : observed.login }
        : observed;
    const [ailment, reason] = machineFaultOf(seen) ?? [];
    unhealed.set(machine, ailment === remedy.ailment && repair !== 'replace' ? ailment : undefined);
    return { ...remedy, healed: !ailment, remains: reason && (startErrors.get(machine) ?? reason) };
  });

  job.show({ remedies: results });
  const machines = await job.commit((tx) =>
    job.updateMachines(tx, (each) => (unhealed.has(each.name) ? { ...each, unhealed: unhealed.get(each.name) } : each)),
  );
  job.outcome = { ...job.outcome, machines };
  return results;
}
