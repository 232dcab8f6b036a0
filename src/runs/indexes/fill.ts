import { batchesOf } from '../../lib/batches.ts';
import { RedisUnavailable } from '../../store/connection.ts';
import { keysOf } from '../../store/rekey.ts';
import type { Transaction } from '../../store/transaction.ts';
import type { Services } from '../services.ts';
import { countIfQueued, indexRun } from './by-status.ts';

/** Adds records written by earlier releases to the facets and indexes. Several processes may do this at once. */
export async function fillIndexes({ store, deployments, runs }: Services): Promise<void> {
  if (await deployments.nameIndex.isFilled()) return;
  const unlessUnreadable = (file: (tx: Transaction) => Promise<void>, otherwise?: (tx: Transaction) => void) =>
    store.transact(file).catch((error: unknown) => {
      if (error instanceof RedisUnavailable) throw error;
      return otherwise && store.transact(otherwise);
    });

  for (const id of await runs.unfinishedIds()) {
    await unlessUnreadable(async (tx) => {
      const run = await runs.get(id, tx);
      if (!run) return;
      indexRun(deployments.indexes, tx, run);
      countIfQueued(store, tx, run);
    });
  }
  const prefix = store.key('run', '');
  for await (const keys of batchesOf(keysOf(store, 'string', 'run:*'), 500)) {
    const found = await runs.getReadable(keys.map((key) => key.slice(prefix.length)));
    await store.transact((tx) => {
      for (const run of found) runs.history.add(tx, run);
    });
  }
  for await (const listed of deployments.nameIndex.list()) {
    await unlessUnreadable(
      async (tx) => {
        const deployment = await deployments.get(listed.name, tx);
        if (deployment) deployments.updateIndexes(tx, deployment);
      },
      (tx) => deployments.nameIndex.setUnsorted(tx, listed),
    );
  }
  await deployments.nameIndex.markFilled();
}
