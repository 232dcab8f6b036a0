import { disposeWorkFolder } from '../../jobs/retention.ts';
import { WorkFolder } from '../../jobs/work-folder.ts';
import type { Services } from '../../runs/services.ts';
import { settleFolder, storeState } from '../../state/state-keeper.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import { Lease } from '../../store/lease.ts';

/**
 * Stores the unsaved state from each chosen work folder whose lease has ended, and removes the folder. A folder whose
 * state cannot be read or stored is kept, and does not block the others.
 */
export async function salvageWorkFolders(services: Services, chosen: (folder: WorkFolder) => boolean): Promise<void> {
  await attemptEach((await WorkFolder.all(services.config())).filter(chosen), (folder) => salvageOne(services, folder));
}

async function salvageOne(services: Services, folder: WorkFolder): Promise<void> {
  const { store, deployments } = services;
  const { lane, fence, name, writer } = folder.owner;
  if ((await store.transact((tx) => Lease.holder(store, lane, tx))) === fence) return;

  // A folder not marked unsaved holds only the state that its run started with, which may be out of date.
  if (await folder.isUnsaved()) {
    // The encrypted copy is written before the plaintext copy is removed, so reading in this order always finds one.
    const plaintext = await folder.localState();
    const encrypted = await folder.readEncryptedState(store);
    const content = encrypted ?? plaintext;
    if (content) await storeState(services, folder, content, encrypted !== undefined);
    let flaw = content ? undefined : await folder.stateFlaw();
    // An empty file has nothing to repair, so its folder goes once `recover` has rebuilt the state.
    if (flaw?.is === 'empty' && (await deployments.get(name))?.unsettledBy !== writer) flaw = undefined;
    await settleFolder(services, folder, flaw);
  }
  await disposeWorkFolder(services.config(), folder);
}
