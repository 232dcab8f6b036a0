import { defineCommand } from '../src/bot/command.ts';
import { visibleFreezes } from '../src/bot/freeze-scope.ts';
import { filterArgs } from '../src/bot/lists/filters.ts';
import { page, pageOfDeployments } from '../src/bot/lists/paging.ts';
import { listCard } from '../src/bot/views/list.ts';
import { billedMachines, estimateOf, totalOf } from '../src/deployments/cost.ts';
import type { Deployment } from '../src/deployments/deployment.ts';
import { currentPrices } from '../src/deployments/fetched-prices.ts';
import { freezeData, withFreezes } from '../src/features/freeze/views.ts';
import { machinesOnSchedule } from '../src/policy/schedules.ts';

export const command = defineCommand({
  name: 'list',
  description: 'Show the deployments',
  role: 'viewer',
  example: 'list owner=me',
  args: { ...filterArgs, page },
  async run({ page, ...filter }, context) {
    const { config, services } = context;
    const shown = await pageOfDeployments(context, page, filter);
    const prices = await currentPrices(services.store, config);
    const costOf = (deployment: Deployment) =>
      estimateOf(billedMachines(deployment, prices, machinesOnSchedule(config, deployment)), prices);

    const freezes = visibleFreezes(context, await services.freezes.all());

    const deployments = shown.entries.map(({ name, broker, status, frozen = false, deployment }) => ({
      name,
      broker,
      machines: deployment?.machines.length ?? null,
      size: deployment?.size ?? null,
      status,
      frozen,
      stack: deployment?.stack?.name,
      version: deployment?.stack?.version,
      monthlyCost: deployment ? totalOf(costOf(deployment)) : null,
      endsAt: deployment?.lifetime ? new Date(deployment.lifetime.endsAt).toISOString() : null,
    }));
    return {
      card: withFreezes(listCard(shown, costOf, services.now(), config.command), freezes),
      data: { deployments, freezes: freezeData(freezes), nextPage: shown.nextPage },
    };
  },
});
