import type { BegunJob, Job, JobResult } from '../../jobs/job.ts';
import {
  cloudWith,
  instanceOf,
  listClusterClouds,
  missingMachineNames,
  refreshFromClouds,
} from '../../jobs/live-cloud.ts';
import { powerChangeFor } from '../../jobs/local-disks.ts';
import { addNotes } from '../../jobs/notes.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { count } from '../../lib/words.ts';
import { addressNotes } from '../../pipeline/addresses.ts';
import type { Applied } from '../../pipeline/apply.ts';
import { type Goal, terraformChange } from '../../pipeline/change.ts';
import { joinAndConfigure } from '../../provisioning/join/join.ts';
import { allItemsOf, type PowerChange } from '../../runs/proposal.ts';
import { restorePower } from '../machines/power.ts';
import { replacementGoal } from '../machines/replacement.ts';
import { resolveDriftAfterApply } from './check.ts';
import { noteDriftInside } from './templates.ts';

/** `drift revert`: makes the cloud match the stored revision again, machine power included. */
export const revertDrift = terraformChange(revertGoal, { finish });

async function revertGoal(job: Job): Promise<Goal> {
  const [deployment, revision] = [await job.deployment(), await currentRevision(job)];
  const clouds = await listClusterClouds(job, revision);
  const gone = missingMachineNames(clouds, deployment.machines);
  const power: PowerChange[] = [];
  for (const machine of deployment.machines) {
    const [cloud, instance] = [cloudWith(clouds, machine), instanceOf(clouds, machine)];
    if (cloud && instance?.power === (machine.stopped ? 'running' : 'stopped'))
      power.push(await powerChangeFor(cloud, machine.name, instance, machine.stopped ? 'stopped' : 'running'));
  }
  return {
    ...replacementGoal(deployment, revision, gone, []),
    editState: (state) => refreshFromClouds(job, state, clouds, gone),
    power,
  };
}

async function finish(job: BegunJob, applied: Applied): Promise<JobResult> {
  const proposed = allItemsOf(applied.proposal).map(({ resource }) => resource);
  await restorePower(job, applied, proposed);
  const moved = addressNotes(applied.before, (await job.deployment()).machines);
  if (moved.length > 0) await addNotes(job, ['An address cannot be put back.', ...moved]);

  await resolveDriftAfterApply(job);
  // An apply can succeed and leave drift that no provider manages.
  const { name, drift } = await job.deployment();
  const left = drift?.findings.length ?? 0;
  if (left > 0) await addNotes(job, [`It left ${count(left, 'finding')} open. See which with: status ${name}`]);
  await noteDriftInside(job);
  return joinAndConfigure(job, applied.revision);
}
