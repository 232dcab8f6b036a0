import type { z } from 'zod';
import type { Context } from '../../bot/context.ts';
import { STATUSES } from '../../bot/lists/filters.ts';
import { pageOfDeployments } from '../../bot/lists/paging.ts';
import { type Filter, hyphenated } from '../../bot/lists/query.ts';
import { type ListEntry, listData } from '../../bot/views/list.ts';
import { brokerNamed } from '../../clouds/brokers.ts';
import { amountsOf } from '../../deployments/cost.ts';
import { brokersOf } from '../../deployments/deployment.ts';
import { currentEstimator } from '../../features/cost/report.ts';
import { UserError } from '../../lib/user-error.ts';
import type { DeploymentListBody, deploymentsQuery, ListedDeployment } from '../api/overview-schema.ts';
import { expiresSoon } from './overview.ts';
import type { FleetView, Summary } from './view.ts';

type Query = z.infer<typeof deploymentsQuery>;

/** Returns the deployments that pass the filters which need no record. */
function narrow(context: Context, view: FleetView, { search, prefix, broker, stack, only }: Query): Summary[] {
  if (!(search || prefix || broker || stack || only)) return view.byName();
  const part = search?.toLowerCase() ?? '';
  return view
    .byName()
    .filter(
      (each) =>
        each.name.includes(part) &&
        each.name.startsWith(prefix ?? '') &&
        (!broker || brokersOf(each).includes(broker)) &&
        (!stack || each.stack === stack) &&
        (only !== 'drifted' || each.drifted) &&
        (only !== 'expiring' || expiresSoon(context, each)),
    );
}

/** Yields those of `wanted` that the indexes list for the filter. */
async function* indexed(context: Context, wanted: Summary[], filter: Filter) {
  const names = new Set(wanted.map(({ name }) => name));
  for await (const listed of context.deployments(filter)) if (names.has(listed.name)) yield listed;
}

export async function deploymentListOf(context: Context, view: FleetView, query: Query): Promise<DeploymentListBody> {
  const { page, limit: size, broker, owner } = query;
  const status = query.status && hyphenated(query.status);
  if (status && !STATUSES.includes(status))
    throw new UserError(`There is no status "${query.status}".`, `Use one of: ${STATUSES.join(', ')}`);
  if (broker && !view.brokers.has(broker)) brokerNamed(context.config, broker, context.brokers());

  const wanted = narrow(context, view, query);
  const needsRecords = Boolean(status || owner);
  const among = needsRecords ? indexed(context, wanted, { status, owner }) : wanted;
  const [{ entries, nextPage }, costOf] = await Promise.all([
    pageOfDeployments(context, page, { status, owner }, { size, among }),
    currentEstimator(context.services.store, context.config),
  ]);

  const rowOf = (entry: ListEntry): ListedDeployment => {
    const { deployment, tone } = entry;
    const cost = deployment && costOf(deployment);
    return {
      ...listData(entry, costOf),
      tone,
      protected: Boolean(deployment?.protectedBy),
      owner: deployment?.createdBy.name ?? null,
      monthly: cost?.unpriced.length === 0 ? amountsOf(cost) : null,
    };
  };
  const counted = nextPage ? null : (page - 1) * size + entries.length;
  return { deployments: entries.map(rowOf), total: needsRecords ? counted : wanted.length, nextPage };
}
