import { setTimeout as sleep } from 'node:timers/promises';
import { Heartbeats } from '../../deployments/machines/heartbeats.ts';
import { withMachine } from '../../deployments/machines/joined.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import type { Job } from '../../jobs/job.ts';
import { timeSpan } from '../../lib/words.ts';
import type { JoinWatcher } from './by-ansible.ts';

const POLL_MS = 250;

/** Waits for the machines to report to the join endpoint. Returns the reason for each failure, by machine name. */
export async function awaitCloudInitJoins(
  job: Job,
  machines: Machine[],
  isCurrent: (machine: Machine) => boolean,
  watcher: JoinWatcher,
  longestMs = Infinity,
): Promise<Map<string, string>> {
  const { config, now } = job.services;
  const { join } = config();
  if (!join || machines.length === 0) return new Map();
  const waiting = new Map(machines.map((machine) => [machine.name, machine]));
  await markOutdated(job, (machine) => waiting.has(machine.name) && !isCurrent(machine));
  job.log(`Waiting for ${[...waiting.keys()].join(', ')} to call ${join.url}.`);

  const waitMs = Math.min(join.wait, longestMs);
  const deadline = now() + waitMs;
  const errors = new Map<string, string>();
  for (;;) {
    for (const machine of (await job.deployment()).machines) {
      const { name, scriptError } = machine;
      if (!waiting.has(name)) continue;
      if (isCurrent(machine)) {
        waiting.delete(name);
        job.log(`${name} joined.`);
        watcher.onResult(machine);
      } else if (scriptError && scriptError !== errors.get(name)) {
        // Keep waiting, since the machine's own user-data may still fix the cause, such as a missing user.
        errors.set(name, scriptError);
        job.log(`Waiting for ${name}. ${scriptError}`);
        watcher.onWait?.(name, scriptError);
      }
    }
    if (waiting.size === 0 || now() >= deadline || job.interrupt.signal.aborted) break;
    await sleep(POLL_MS);
  }

  const span = job.interrupt.signal.aborted ? 'before the run was stopped' : `within ${timeSpan(waitMs)}`;
  const reasonFor = ({ joinedBy }: Machine) =>
    joinedBy
      ? `It did not fetch the change ${span}, so it has its old keys and identity until its next heartbeat.`
      : `It did not call in ${span}. Check that it can reach ${join.url}, and its /var/log/cloud-init-output.log.`;
  return new Map([...waiting].map(([name, machine]) => [name, errors.get(name) ?? reasonFor(machine)]));
}

/** Has machines that joined earlier run their join script again, at their next heartbeat. */
export async function markOutdated(job: Job, isOutdated: (machine: Machine) => boolean): Promise<void> {
  const heartbeats = new Heartbeats(job.services.store);
  const { machines } = await job.deployment();
  for (const { name } of machines.filter((machine) => machine.joinedBy && isOutdated(machine))) {
    await job.commit(async (tx) => {
      const beat = await heartbeats.get(name, tx);
      if (beat) heartbeats.put(tx, name, { ...beat, outdated: true });
      // Clear the previous script's error, which does not apply to the new script.
      const deployment = await job.deployment(tx);
      const failed = deployment.machines.find((machine) => machine.name === name && machine.scriptError);
      if (failed) job.services.deployments.put(tx, withMachine(deployment, { ...failed, scriptError: undefined }));
    });
  }
}
