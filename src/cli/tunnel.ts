import { Duplex } from 'node:stream';
import { Runners } from '../deployments/runners/runners.ts';
import { LONG_REDIS_TIMEOUT_MS } from '../store/open-store.ts';
import { withStore } from './with-store.ts';

/** The ProxyCommand in the configurations that `muster inventory` leaves for Ansible. */
export async function tunnel(configFile: string, runnerId: string): Promise<void> {
  const client = Duplex.from({ readable: process.stdin, writable: process.stdout });
  await withStore(configFile, (store) => new Runners(store.channels).carry(runnerId, client), LONG_REDIS_TIMEOUT_MS);
}
