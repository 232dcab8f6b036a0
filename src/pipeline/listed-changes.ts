import type { ListedChange } from '../engines/terraform/listed-changes.ts';
import type { Job } from '../jobs/job.ts';
import { planItemsOf, summariseItems } from '../runs/plan-summary.ts';
import type { Revision } from '../stacks/revision.ts';
import { isCachedOutputs } from '../stacks/templates/cached-outputs.ts';

const TEXT_KEY = /\["(?:[^"\\]|\\.)*"\]/g;

/**
 * Puts the changes on the card while the saved plan is being read. Only that plan says which values are secret, and a
 * `for_each` key may be one, so no key is shown but the name of a cluster's machine.
 */
export function showListedChanges(job: Job, revision: Revision, listed: ListedChange[]): void {
  const changes = listed
    .filter(({ address }) => !isCachedOutputs(address))
    .map((change) => ({ ...change, forcedBy: [], differences: [] }));
  if (changes.length === 0) return;
  const items = planItemsOf(changes, revision).map((item) => ({
    ...item,
    resource: item.resource.replace(TEXT_KEY, '[…]'),
  }));
  job.show({ listedChanges: summariseItems(items) });
  // If this write fails, the next report of progress makes up for it.
  job.whileOwned((tx, run) => job.services.runs.save(tx, run)).catch(() => {});
}
