import { loadPrices } from '../clouds/prices.ts';
import {
  type CostChange,
  estimateOf,
  plannedSizes,
  recordedCost,
  type SizedMachine,
  sumOf,
} from '../deployments/cost.ts';
import type { Change } from '../engines/terraform/plan.ts';
import type { Job } from '../jobs/job.ts';
import { traitsOf } from '../runs/kinds.ts';
import { isFirst } from '../runs/run.ts';
import { clustersOf, isStack } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

/** Returns the machines' cost before and after this plan, or undefined for a stack that has no machines. */
export async function costOfPlan(
  job: Job,
  revision: Revision,
  changes: Change[],
  adopted: SizedMachine[] = [],
): Promise<CostChange | undefined> {
  const { broker, request } = job.run;
  const pricesOf = loadPrices(job.services.config());
  const current = isFirst(request) ? { broker, machines: [] } : await job.deployment();
  const machines = current.machines.filter(({ foreign }) => !foreign);
  const clusters = traitsOf(job.run).destroys ? [] : clustersOf(revision);
  if (isStack(revision) && machines.length + clusters.length === 0) return undefined;
  const after = clusters.map((cluster) =>
    estimateOf(plannedSizes(cluster, [...machines, ...adopted], changes), pricesOf(cluster.broker ?? broker)),
  );
  return { before: recordedCost({ ...current, machines }, pricesOf), after: sumOf(after) };
}
