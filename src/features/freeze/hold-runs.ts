import { type Freeze, isFrozenBy } from '../../deployments/freezes.ts';
import { withoutVotes } from '../../pipeline/votes.ts';
import { Frozen, freezeSentence, isFreezable, mayBeSafeCheck, outlastsFreeze } from '../../policy/freeze.ts';
import { expiryOf, type Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { isFinal } from '../../runs/status.ts';
import type { Transaction } from '../../store/transaction.ts';

const targetOf = ({ deployment: name, broker, brokers }: Run) => ({ name, broker, brokers });

/**
 * Changes the runs that a freeze covers, so that none of them starts once the freeze has ended. Returns the runs that
 * have begun, which go on. The gate alone keeps the others from beginning meanwhile, so each has its own transaction.
 */
export async function holdRuns(services: Services, freeze: Freeze): Promise<Run[]> {
  const { store, runs } = services;
  const unfinished = await runs.getReadable(await runs.unfinishedIds(freeze.deployment));
  const begun: Run[] = [];
  for (const { id } of unfinished.filter((run) => isFreezable(run) && isFrozenBy(freeze, targetOf(run)))) {
    const run = await store.transact(async (tx) => {
      const run = await runs.get(id, tx);
      if (!run || isFinal(run.status)) return undefined;
      if (!run.applyBegun) await holdRun(services, tx, run, freeze);
      return run;
    });
    if (run?.applyBegun) begun.push(run);
  }
  return begun;
}

async function holdRun({ runs, freezes, now }: Services, tx: Transaction, run: Run, freeze: Freeze): Promise<void> {
  if (!(await freezes.all(tx)).some(({ id }) => id === freeze.id)) return;
  const { id, command, status, requester } = run;
  const keepsPlan = outlastsFreeze(run);
  const isUndecided = !keepsPlan && mayBeSafeCheck(run);
  // The end of the freeze reports a lifetime together with its new warning.
  if (!expiryOf(run) && !isUndecided)
    await freezes.hold(tx, targetOf(run), { kind: keepsPlan ? 'plan' : 'run', run: id, command });

  if (keepsPlan) {
    const held = withoutVotes(runs, tx, run, freeze);
    if (status === 'queued') await runs.move(tx, held, 'awaiting-approval');
    else if (held !== run) runs.save(tx, held);
  } else if (status === 'running' || isUndecided) {
    if (!run.heldBy) runs.save(tx, { ...run, heldBy: freezeSentence(freeze) });
  } else {
    const { problem, nextStep } = new Frozen(run.deployment, [freeze], now());
    const outcome = { problem, nextStep: requester && nextStep };
    await runs.move(tx, run, status === 'queued' ? 'refused' : 'superseded', { outcome });
  }
}
