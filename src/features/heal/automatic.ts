import type { Deployment } from '../../deployments/deployment.ts';
import { type Healing, leftAlone, type Remedy } from '../../deployments/remedies.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { currentRevision } from '../../jobs/tools.ts';
import { count, timeSpan } from '../../lib/words.ts';
import { forgetFailedRepairs } from '../../provisioning/remedies.ts';
import { traitsOf } from '../../runs/kinds.ts';
import type { Services } from '../../runs/services.ts';
import { clusterWith } from '../../stacks/parts.ts';
import type { Revision } from '../../stacks/revision.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';
import { checkHealth } from './check-health.ts';

const OPENED_AT_ONCE = 50;

/**
 * Starts the health checks (`examine` runs) that are due. Each start advances `dueAt` in the same transaction, so only
 * one worker starts it.
 */
export async function openDueHealthChecks({ store, deployments, runs, now }: Services): Promise<void> {
  await attemptEach(await deployments.healthChecksDue(now(), OPENED_AT_ONCE), (name) =>
    store.transact(async (tx) => {
      const deployment = await deployments.get(name, tx);
      if (!deployment?.healing) return deployments.stopHealthChecks(tx, name);
      const { healing, unsettledBy } = deployment;
      if (healing.dueAt > now()) return;
      deployments.put(tx, { ...deployment, healing: { ...healing, dueAt: now() + healing.every } });
      const busy = (await runs.unfinished(name, tx)).some((run) => run.announced || traitsOf(run).checksHealth);
      if (!busy && !unsettledBy) await runs.openAutomatic(tx, deployment, { action: 'examine' }, `heal ${name}`);
    }),
  );
}

/**
 * Runs an automatic health check, which has no card. Starts a heal if there is something to repair, and alerts once
 * about each machine that needs a person.
 */
export async function checkHealthAutomatically(job: Job): Promise<JobResult> {
  const { runs, freezes, notices, now } = job.services;
  const { generation } = await job.deployment();
  const revision = await currentRevision(job);
  const found = await checkHealth(job, revision);
  const hasFault = (name: string) => found.some(({ machine }) => machine === name);

  const isCurrent = await job.commit(async (tx) => {
    const deployment = await job.deployment(tx);
    const { name, home, healing } = deployment;
    // This run bypasses the deployment queue, so a change may have run meanwhile.
    if (!healing || deployment.generation !== generation || (await othersAreOpen(job, tx, deployment))) return false;
    const attempts = recentAttempts(revision, healing, now());
    const own = withinLimits(revision, attempts, found).filter(({ machine }) => limitsOf(revision, machine));
    const told = healing.told.filter((machine) => hasFault(machine) || attempts[machine]);
    const news = own.filter(({ machine, repair }) => !repair && !told.includes(machine));
    const due = own.filter(({ repair }) => repair);
    const command = `heal ${name}`;
    const held = due.length > 0 && (await freezes.hold(tx, deployment, { kind: 'heal', command })) ? due : [];
    const heldNews = held
      .filter(({ machine }) => !healing.held?.includes(machine))
      .map((each) => leftAlone(each, `${name} is frozen, so its repair is held.`));

    const remedies = [...news, ...heldNews];
    if (remedies.length > 0) notices.post(tx, home, { kind: 'unhealed', deployment: name, remedies });
    await job.updateDeployment(tx, {
      healing: { ...healing, attempts, told: [...told, ...machinesOf(news)], held: machinesOf(held) },
    });
    if (due.length > held.length) await runs.openAutomatic(tx, deployment, { action: 'heal' }, command);
    return true;
  });
  if (isCurrent) await forgetFailedRepairs(job, ({ name }) => !hasFault(name));
  return { status: 'succeeded' };
}

/**
 * Returns the repairs that an automatic heal may make, and counts an attempt for each machine. Returns undefined if a
 * person's run is unfinished.
 */
export function claimAttempts(job: Job, revision: Revision, found: Remedy[]): Promise<Remedy[] | undefined> {
  const now = job.services.now();
  return job.commit(async (tx) => {
    const deployment = await job.deployment(tx);
    const { healing } = deployment;
    if (!healing || (await othersAreOpen(job, tx, deployment))) return undefined;
    const attempts = recentAttempts(revision, healing, now);
    const remedies = deferReplacements(withinLimits(revision, attempts, found));
    for (const { machine, repair } of remedies)
      if (repair) attempts[machine] = [...new Set([...(attempts[machine] ?? []), now])];
    await job.updateDeployment(tx, { healing: { ...healing, attempts } });
    return remedies;
  });
}

const othersAreOpen = async ({ services, run }: Job, tx: Transaction, { name }: Deployment) =>
  (await services.runs.unfinished(name, tx)).some(({ id, announced }) => announced && id !== run.id);

const machinesOf = (remedies: Remedy[]) => remedies.map(({ machine }) => machine);

const limitsOf = (revision: Revision, machine: string) => clusterWith(revision, machine)?.heal;

function recentAttempts(revision: Revision, { attempts }: Healing, now: number): Healing['attempts'] {
  const recent = Object.entries(attempts).map(([machine, times]): [string, number[]] => [
    machine,
    times.filter((time) => now - time < (limitsOf(revision, machine)?.within ?? 0)),
  ]);
  return Object.fromEntries(recent.filter(([, times]) => times.length > 0));
}

const withinLimits = (revision: Revision, attempts: Healing['attempts'], remedies: Remedy[]): Remedy[] =>
  remedies.map((remedy) => {
    const limits = limitsOf(revision, remedy.machine);
    if (!limits) return leftAlone(remedy, 'Its node does not heal by itself.');
    if (!remedy.repair || (attempts[remedy.machine]?.length ?? 0) < limits.attempts) return remedy;
    return leftAlone(remedy, `It has had ${count(limits.attempts, 'attempt')} within ${timeSpan(limits.within)}.`);
  });

/** Defers replacements while there are other repairs, so that those repairs do not wait for an approver. */
function deferReplacements(remedies: Remedy[]): Remedy[] {
  if (!remedies.some(({ repair }) => repair && repair !== 'replace')) return remedies;
  return remedies.map((each) =>
    each.repair === 'replace' ? leftAlone(each, 'Its replacement is proposed after the other repairs.') : each,
  );
}
