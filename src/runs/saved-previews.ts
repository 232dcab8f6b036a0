import type { IndexEntry } from '../deployments/indexes.ts';
import { attemptEach } from '../store/attempt-each.ts';
import type { Transaction } from '../store/transaction.ts';
import { isFirst, type Run } from './run.ts';
import type { Services } from './services.ts';

const MOST_FOR_ONE_DEPLOYMENT = 5;

/** Returns a preview's command as it is without `preview=true`. */
export const withoutPreview = (command: string): string => command.replace(/ preview=true$/, '');

/** Returns the run without its saved plan, which is deleted. */
function dropSavedPlan(services: Services, tx: Transaction, run: Run): Run {
  deletePlan(services, tx, run);
  if (isFirst(run.request)) services.deployments.keys.delete(tx, run.deploymentId);
  return { ...run, saved: undefined };
}

export function deletePlan({ artifacts, deployments }: Services, tx: Transaction, preview: IndexEntry): void {
  for (const records of [artifacts.proposals, artifacts.plans]) records.delete(tx, preview.id);
  deployments.indexes.set(tx, 'saved-previews', preview, undefined);
}

/** Withdraws a preview that has not been applied, whether it is queued, being planned or finished. */
export async function supersedePreview(
  services: Services,
  tx: Transaction,
  id: string,
  problem: string,
): Promise<void> {
  const { runs } = services;
  const run = await runs.get(id, tx);
  if (run?.status === 'queued') await runs.move(tx, run, 'superseded', { outcome: { problem } });
  else if (run?.status === 'running') runs.save(tx, { ...run, outdatedBy: problem });
  else if (run?.saved) {
    runs.save(tx, { ...dropSavedPlan(services, tx, run), status: 'superseded', outcome: { problem } });
    runs.record(tx, run, 'superseded', undefined, problem);
  }
}

/** Deletes the saved plans of the previews that have expired, and of the oldest where there are too many. */
export async function pruneSavedPreviews(services: Services): Promise<void> {
  const { deployments, runs, store, config, now } = services;
  const expired = await deployments.indexes.read('saved-previews', -1, now());
  const newestFirst = (await deployments.indexes.read('saved-previews')).slice(expired.length).reverse();
  const counts = new Map<string, number>();
  let kept = 0;
  const surplus = newestFirst.filter(({ deployment }) => {
    const count = (counts.get(deployment) ?? 0) + 1;
    counts.set(deployment, count);
    return count > MOST_FOR_ONE_DEPLOYMENT || ++kept > config().retention.savedPreviews;
  });

  await attemptEach([...expired, ...surplus], (entry) =>
    store.transact(async (tx) => {
      const run = await runs.get(entry.id, tx);
      if (run?.saved) runs.save(tx, dropSavedPlan(services, tx, run));
      else deletePlan(services, tx, entry);
    }),
  );
}
