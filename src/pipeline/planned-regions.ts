import { REGION_ATTRIBUTES, withoutKeys } from '../engines/terraform/configuration.ts';
import type { Change, Plan } from '../engines/terraform/plan.ts';
import type { PlannedRegion } from '../runs/proposal.ts';
import { labelOf, nodeAt } from '../stacks/parts.ts';
import type { ProviderConfig, StackRevision } from '../stacks/revision.ts';

const providerOf = ({ type }: Change) => type.replace(/_.*/, '');

/** Returns where a stack's plan creates each resource, and with which broker. */
export function plannedRegions(revision: StackRevision, plan: Plan): PlannedRegion[] {
  const made = plan.changes.filter(({ action }) => action === 'create' || action === 'replace');
  return revision.accounts.flatMap((account) => {
    const belongsToAccount = (change: Change) =>
      providerOf(change) in account.providers &&
      (nodeAt(revision, change.address)?.accounts.includes(account.key) ?? true);
    return made.filter(belongsToAccount).flatMap((change) =>
      regionsOf(change, account, revision, plan).map((region) => ({
        broker: account.broker,
        resource: labelOf(revision, change),
        region,
      })),
    );
  });
}

/** Returns the regions where a resource may be created. An undefined entry is a region known only after the apply. */
function regionsOf(
  change: Change,
  account: ProviderConfig,
  revision: StackRevision,
  plan: Plan,
): (string | undefined)[] {
  // Azure and Google use `global` for a resource that has no region, such as a DNS zone.
  if (change.region) return change.region.toLowerCase() === 'global' ? [] : [change.region];

  const isOpen = change.differences.some(({ path, known }) => !known && REGION_ATTRIBUTES.includes(path));
  if (isOpen && plan.withOwnRegion?.includes(withoutKeys(change.address))) return [undefined];
  if (revision.root)
    return plan.providerRegions.filter(({ provider }) => provider === providerOf(change)).map(({ region }) => region);
  return account.configuration?.includes('settings.region') ? [String(account.settings.region)] : [];
}
