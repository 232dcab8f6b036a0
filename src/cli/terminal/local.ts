import { sendTerminalCommand } from '../../chat/terminal/client.ts';
import { withStore } from '../with-store.ts';
import type { Connection } from './connection.ts';

export const withLocalConnection = <T>(
  { config: file, as = '', channel = '' }: { config: string; as?: string; channel?: string },
  work: (to: Connection) => Promise<T>,
): Promise<T> =>
  withStore(file, (store, config) =>
    work({
      send: (text) => sendTerminalCommand(store, { user: as, channel }, text),
      async follow(run, watch) {
        // The code that follows a run and renders its card is loaded while the run starts.
        const [{ followRun }, { servicesOver }] = await Promise.all([
          import('./outcome.ts'),
          import('../with-services.ts'),
        ]);
        return followRun(servicesOver(store, config), run, watch);
      },
    }),
  );
