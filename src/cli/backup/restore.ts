import type { Config } from '../../config/config.ts';
import { count } from '../../lib/words.ts';
import { endRestoredRuns, pauseUnattendedActions } from '../../runs/restored.ts';
import { restoreBackup } from '../../store/backup/restore.ts';
import { connectStore } from '../../store/open-store.ts';
import type { Store } from '../../store/store.ts';
import { Tokens } from '../../web/tokens/tokens.ts';
import { shellAccount } from '../shell-account.ts';
import { servicesOver } from '../with-services.ts';
import { withStore } from '../with-store.ts';
import { BULK_TIMEOUT_MS } from './backup.ts';

export const restore = (configFile: string, file: string): Promise<void> =>
  withStore(configFile, (store, config) => restoreFrom(file, store, config), BULK_TIMEOUT_MS, connectStore);

async function restoreFrom(file: string, store: Store, config: Config): Promise<void> {
  const services = servicesOver(store, config);
  const report = await restoreBackup(store, file, Date.now, async (takenAt) => {
    const ended = await endRestoredRuns(services);
    const healingPaused = await pauseUnattendedActions(services);
    const deployments = await services.deployments.all();
    const tokens = (await new Tokens(services).list()).filter(({ expiresAt }) => expiresAt > services.now());
    const detail = `${count(deployments.length, 'deployment')} from the backup of ${takenAt.toISOString()}`;
    await store.transact((tx) =>
      services.audit.record(tx, { event: 'restored', by: shellAccount(), command: 'muster restore', detail }),
    );
    return [
      `Restored ${detail}.`,
      ...ended.map(({ id, command, status }) => `${id} (${command}) had not ended, and is now ${status}.`),
      ...deployments.filter((each) => each.unsettledBy).map(({ name }) => `${name} needs: recover ${name}`),
      ...healingPaused.map((name) => `${name} does not heal by itself until: recover ${name}`),
      // A revocation from after the backup was lost with the old Redis.
      ...[...new Set(tokens.map(({ name }) => name))].map(
        (name) =>
          `token:${name} works as it did then. If it has been revoked or rotated since, run now: muster token revoke ${name}`,
      ),
      'Start Muster, and then recover each deployment that has changed since the backup.',
    ];
  });
  console.log(report.join('\n'));
}
