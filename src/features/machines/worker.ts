import type { Machine } from '../../deployments/machines/machines.ts';
import { setPower } from '../../jobs/cloud-writes.ts';
import type { BegunJob, JobResult } from '../../jobs/job.ts';
import { listClusterClouds, missingMachineNames, refreshFromClouds } from '../../jobs/live-cloud.ts';
import { powerChangeFor } from '../../jobs/local-disks.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { addressNotes, recordAddresses } from '../../pipeline/addresses.ts';
import { terraformChange } from '../../pipeline/change.ts';
import { type Propose, proposalFor } from '../../pipeline/run-kind.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import type { Transaction } from '../../store/transaction.ts';
import { relist } from '../drift/check.ts';
import { joinAfterApply } from '../lifecycle/worker.ts';
import { findInstance } from './instance.ts';
import { replacementGoal } from './replacement.ts';

export const replaceMachine = (name: string): Propose =>
  terraformChange(async (job) => {
    const [deployment, revision] = [await job.deployment(), await currentRevision(job)];
    const clouds = await listClusterClouds(job, revision);
    const gone = missingMachineNames(clouds, deployment.machines);
    return {
      ...replacementGoal(deployment, revision, gone, [name]),
      editState: (state) => refreshFromClouds(job, state, clouds, gone),
    };
  }, joinAfterApply);

/** `machine stop` and `machine start`. */
export const switchMachine =
  (name: string, power: 'running' | 'stopped'): Propose =>
  async (job) => {
    const { deployment, machine, revision, cloud, instance } = await findInstance(job, name);
    const stops = power === 'stopped';
    const change = await powerChangeFor(cloud, name, instance, power);
    const wanted = { stopped: stops, stoppedBySchedule: undefined, startedAt: stops ? undefined : job.services.now() };
    const mark = async (tx: Transaction, { stopped, stoppedBySchedule, startedAt }: Partial<Machine>) => {
      await job.updateMachines(tx, (each) =>
        each.name === name ? { ...each, stopped, stoppedBySchedule, startedAt } : each,
      );
      await job.advanceGeneration(tx);
    };

    const act = async (job: BegunJob): Promise<JobResult> => {
      try {
        await setPower(job, cloud, name, instance, power);
      } catch (error) {
        if (!job.interrupt.signal.aborted) await job.commit((tx) => mark(tx, machine));
        throw error;
      }
      // Advance the generation, so that a listing that began during the start or stop is not reported as drift.
      await job.commit((tx) => mark(tx, wanted));
      await recordAddresses(job, revision, [name]);
      await relist(job);

      const { machines } = await job.deployment();
      await addNotes(job, addressNotes(deployment.machines, machines));
      // A started machine may have missed new SSH keys while it was off.
      return stops ? { status: 'succeeded', outcome: { machines } } : joinAndConfigure(job, revision);
    };

    return {
      proposal: proposalFor(job, deployment.generation, { power: [{ ...change, named: true }] }),
      phase: 'applying',
      // Record the intended power state first, because the cloud carries on even if this run is cancelled or lost.
      onBegin: (tx) => mark(tx, wanted),
      act,
    };
  };
