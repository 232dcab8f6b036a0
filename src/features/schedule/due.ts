import type { Deployment } from '../../deployments/deployment.ts';
import { isSwitchedBy, type Schedule, type Switch, switchesAround } from '../../deployments/schedule.ts';
import { isChange } from '../../runs/kinds.ts';
import type { Services } from '../../runs/services.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';

const OPENED_AT_ONCE = 50;
export const WHILE_BUSY_MS = 15_000;

/**
 * Opens a run for each scheduled stop or start that is due. `dueAt` advances in the same transaction, so the run is
 * opened once however many workers try. After an outage, only the last switch that was missed is made.
 */
export async function openDueSwitches(services: Services): Promise<void> {
  const { store, deployments, now } = services;
  await attemptEach(await deployments.indexes.read('scheduled', OPENED_AT_ONCE, now()), (entry) =>
    store.transact(async (tx) => {
      const deployment = await deployments.get(entry.deployment, tx);
      if (!deployment?.schedule) return deployments.indexes.set(tx, 'scheduled', entry, undefined);
      const { schedule } = deployment;
      const dueAt = schedule.dueAt > now() ? schedule.dueAt : await openSwitch(services, tx, deployment, schedule);
      deployments.put(tx, { ...deployment, schedule: { ...schedule, dueAt } });
    }),
  );
}

export const needsSwitch = ({ machines }: Deployment, due: Switch): boolean =>
  machines.some((each) => isSwitchedBy(each, due) && (due.to === 'start' || !each.stopped));

/** Returns when to look again. */
async function openSwitch(services: Services, tx: Transaction, deployment: Deployment, schedule: Schedule) {
  const { runs, freezes, now } = services;
  const { name } = deployment;
  const { last, next } = switchesAround(schedule, now());
  const open = await runs.unfinished(name, tx);
  // A stop that is still queued may yet leave machines for this start.
  const isStopping = open.some(({ request }) => request.action === 'switch');
  if (!needsSwitch(deployment, last) && !isStopping) return next.at;

  const command = `schedule ${name} now=${last.to}`;
  if (await freezes.hold(tx, deployment, { kind: 'schedule', command })) return next.at;
  // A switch makes a waiting plan stale. A late stop costs only money, so it waits for people. A start does not.
  const isBusy = open.some((run) => run.requester && (isChange(run) || run.status === 'awaiting-approval'));
  if (last.to === 'stop' && isBusy) return Math.min(now() + WHILE_BUSY_MS, next.at);

  const due = { at: last.at, until: next.at, schedule: schedule.run };
  await runs.openAutomatic(tx, deployment, { action: 'switch', to: last.to, due }, command);
  return next.at;
}
