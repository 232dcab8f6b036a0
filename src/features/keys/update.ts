import type { Machine } from '../../deployments/machines/machines.ts';
import type { BegunJob } from '../../jobs/job.ts';
import { joinByAnsible } from '../../provisioning/join/by-ansible.ts';
import { awaitCloudInitJoins, markOutdated } from '../../provisioning/join/by-cloud-init.ts';
import { clustersOf, clusterWith } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';

/** These machines are not booting, and a dead one must not hold the deployment for long. */
const LOGIN_WAIT_MS = 5000;
/** The time for a machine to fetch and run its script after a heartbeat. */
const SCRIPT_MS = 15_000;

/** A machine's first join-up is left to the runs that go on to its steps and playbooks. */
export const canTakeKeys = ({ foreign, stopped, joined, joinedBy }: Machine): boolean =>
  !foreign && !stopped && Boolean(joined || joinedBy);

/**
 * Runs the join script again on the machines whose personal keys are out of date, and returns those that still are.
 * It logs in, which is quickest. A machine that joined by cloud-init may take no login, so its heartbeat is awaited.
 */
export async function updateKeys(job: BegunJob, revision: Revision): Promise<{ machine: string; reason: string }[]> {
  const due = (await job.deployment()).machines.filter((each) => each.keysOutdated && canTakeKeys(each));
  const watcher = { onResult() {} };
  const overSsh = await Promise.all(
    clustersOf(revision).map((cluster) => {
      const its = due.filter(({ name }) => clusterWith(revision, name) === cluster);
      const ssh = { ...cluster.ssh, wait: Math.min(cluster.ssh.wait, LOGIN_WAIT_MS) };
      return joinByAnsible(job, { ...cluster, ssh }, its, watcher, { onlyKeys: true });
    }),
  );
  const reasons = new Map(overSsh.flatMap((each) => [...each]));

  await markOutdated(job, ({ keysOutdated }) => Boolean(keysOutdated));
  const callers = due.filter(({ name, joinedBy }) => reasons.has(name) && joinedBy === 'cloud-init');
  const waitMs = (job.services.config().join?.heartbeat ?? 0) + SCRIPT_MS;
  await awaitCloudInitJoins(job, callers, ({ keysOutdated }) => !keysOutdated, watcher, waitMs);

  // A machine whose last join-up had failed may still lack its steps, so it stays marked for `join` and `heal`.
  const unjoined = new Map(due.filter(({ joined }) => !joined).map(({ name, joinError }) => [name, joinError]));
  const machines = await job.commit((tx) =>
    job.updateMachines(tx, (each) =>
      unjoined.has(each.name) ? { ...each, joined: false, joinError: unjoined.get(each.name) } : each,
    ),
  );
  job.interrupt.signal.throwIfAborted();
  return machines
    .filter(({ keysOutdated }) => keysOutdated)
    .map(({ name, stopped, joinedBy }) => ({
      machine: name,
      reason: stopped
        ? 'It is stopped.'
        : (reasons.get(name) ?? (joinedBy ? 'The keys changed again meanwhile.' : 'It has not joined.')),
    }));
}
