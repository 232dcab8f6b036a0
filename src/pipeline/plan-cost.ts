import pTimeout from 'p-timeout';
import type { MachineType } from '../clouds/prices.ts';
import {
  type CostChange,
  estimateOf,
  plannedSizes,
  type SizedMachine,
  sourceText,
  typedMachines,
} from '../deployments/cost.ts';
import { currentPrices } from '../deployments/fetched-prices.ts';
import type { Change } from '../engines/terraform/plan.ts';
import { fetchPrices } from '../jobs/fetch-prices.ts';
import type { Job } from '../jobs/job.ts';
import { traitsOf } from '../runs/kinds.ts';
import { isFirst } from '../runs/run.ts';
import { clustersOf, isStack } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

/** The longest that a finished plan waits for a price API. */
const PRICE_WAIT_MS = 1000;

function plannedTypes({ run }: Job, revision: Revision, machines: SizedMachine[], changes: Change[]): MachineType[] {
  return (traitsOf(run).destroys ? [] : clustersOf(revision)).flatMap((cluster) => {
    const place = { broker: cluster.broker ?? run.broker, region: cluster.settings.region?.toString() };
    return plannedSizes(cluster, machines, changes).map((size) => ({ ...place, size }));
  });
}

/**
 * Starts to fetch the prices that a revision needs, while Terraform plans. Returns a function that waits briefly for
 * them and never rejects. A slower fetch goes on by itself, for later plans and for `cost`.
 */
export function fetchPlannedPrices(job: Job, revision: Revision, adopted: SizedMachine[] = []): () => Promise<unknown> {
  const { worker } = job;
  const types = plannedTypes(job, revision, adopted, []);
  const fetches = [...new Set(types.map(({ broker }) => broker))].map((broker) =>
    fetchPrices(worker, broker, () => types, worker.closing).catch((err: unknown) =>
      worker.log.warn({ err, broker }, 'Prices could not be fetched'),
    ),
  );
  return () => pTimeout(Promise.all(fetches), { milliseconds: PRICE_WAIT_MS, message: false });
}

/**
 * Returns the machines' cost before and after this plan, or undefined for a stack that has no machines. Every machine
 * counts for a whole month, so that a stop or a schedule cannot take a plan past the cost rule.
 */
export async function costOfPlan(
  job: Job,
  revision: Revision,
  changes: Change[],
  adopted: SizedMachine[] = [],
): Promise<CostChange | undefined> {
  const recorded = isFirst(job.run.request) ? [] : typedMachines(await job.deployment());
  const before = recorded.filter(({ machine }) => !machine.foreign);
  const after = plannedTypes(job, revision, [...before.map(({ machine }) => machine), ...adopted], changes);
  if (isStack(revision) && before.length + after.length === 0) return undefined;
  const prices = await currentPrices(job.services.store, job.services.config());
  const used = [...before, ...after].flatMap((type) => prices.of(type) ?? []);
  const sources = [...new Set(used.map(sourceText))];
  return { before: estimateOf(before, prices), after: estimateOf(after, prices), sources };
}
