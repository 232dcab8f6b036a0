import type { Deployment } from '../../deployments/deployment.ts';
import { Heartbeats, isSilent } from '../../deployments/machines/heartbeats.ts';
import { hasRunner } from '../../deployments/machines/join-script.ts';
import type { Machine } from '../../deployments/machines/machines.ts';
import { hasValidJoinToken } from '../../deployments/machines/pending-joins.ts';
import { runnerIdOf } from '../../deployments/runners/frames.ts';
import type { Job } from '../../jobs/job.ts';
import { UserError } from '../../lib/user-error.ts';
import { clustersOf, clusterWith } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';

export function usesRunner(revision: Revision, { name, foreign }: Machine): boolean {
  const cluster = !foreign && clusterWith(revision, name);
  return Boolean(cluster && hasRunner(cluster));
}

/** Returns the machines that send heartbeats. A stopped machine counts if it ever sent one. */
async function withHeartbeat(job: Job, machines: Machine[]): Promise<Machine[]> {
  const { store, config, now } = job.services;
  const lastSeen = await job.retryWhileDown(() => new Heartbeats(store).lastSeen(machines));
  const intervalMs = config().join?.heartbeat ?? 0;
  return machines.filter(({ name, stopped }) => {
    const seenAt = lastSeen[name];
    return seenAt !== undefined && (stopped || !isSilent(now() - seenAt, intervalMs));
  });
}

/**
 * Returns the machines whose runner is not connected, but which still call the join endpoint. SSH cannot reach them, so
 * their own call has to start the runner.
 */
export async function awaitingRunner(job: Job, revision: Revision, deployment: Deployment, machines: Machine[]) {
  const { runners, now } = job.services;
  const own = machines.filter((machine) => usesRunner(revision, machine));
  const beating = await withHeartbeat(job, own);
  const calling = own.filter(
    (each) => beating.includes(each) || hasValidJoinToken(deployment.invitations, each, now()),
  );
  const connected = await job.retryWhileDown(() =>
    Promise.all(calling.map((machine) => runners.isConnected(runnerIdOf(machine)))),
  );
  return calling.filter((_, at) => !connected[at]);
}

/** Makes these machines' join-ups outdated, so that they run their join script again. */
export async function forgetJoins(job: Job, machines: Machine[]): Promise<void> {
  const names = new Set(machines.map(({ name }) => name));
  if (names.size === 0) return;
  await job.commit((tx) =>
    job.updateMachines(tx, (each) => (names.has(each.name) ? { ...each, joinedWith: undefined } : each)),
  );
}

/** Refuses to close the SSH port of a machine that would not get a runner, which it fetches at a heartbeat. */
export async function refuseLockout(job: Job, wanted: Revision, deployment: Deployment | undefined): Promise<void> {
  if (!deployment || !clustersOf(wanted).some(hasRunner)) return;
  const current = await job.services.deployments.revisions.get(deployment.id);
  const changing = deployment.machines.filter(
    (machine) => current && usesRunner(wanted, machine) && !usesRunner(current, machine),
  );
  const beating = await withHeartbeat(job, changing);
  const silent = changing.filter((machine) => !beating.includes(machine)).map(({ name }) => name);
  if (silent.length === 0) return;
  throw new UserError(
    `With ssh.address: runner, Muster would be locked out of ${silent.join(', ')}. A machine fetches its runner when it sends a heartbeat, and Muster has no recent heartbeat from ${silent.length > 1 ? 'these machines' : 'this machine'}.`,
    `Try: heal ${deployment.name}. A machine that joined before join.url was set needs: machine replace ${silent[0]}`,
  );
}
