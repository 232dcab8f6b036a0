import { typedMachines } from '../../deployments/cost.ts';
import { fetchPrices } from '../../jobs/fetch-prices.ts';
import type { WorkerContext } from '../../jobs/job.ts';
import { serves } from '../../runs/worker-registry.ts';

/** Keeps the prices of the machines on this worker's brokers up to date. A slow cloud does not delay the others. */
export async function refreshPricesInUse(worker: WorkerContext, signal: AbortSignal): Promise<void> {
  const { config, deployments } = worker.services;
  const inUse = (broker: string) => async () => (await deployments.onBroker(broker)).found.flatMap(typedMachines);
  const brokers = Object.keys(config().brokers).filter((broker) => serves(config().worker.brokers, [broker]));
  await Promise.all(brokers.map((broker) => fetchPrices(worker, broker, inUse(broker), signal)));
}
