import type { Deployment } from '../deployments/deployment.ts';
import type { Job } from '../jobs/job.ts';
import { someOf } from '../lib/words.ts';
import { traitsOf } from '../runs/kinds.ts';
import type { PlanItem, PlanSummary } from '../runs/plan-summary.ts';
import { isStack, prefixOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

/** Returns the clusters, of two or more running machines, in which a plan leaves no machine running throughout. */
export function outageOf(job: Job, revision: Revision, items: PlanItem[], before?: Deployment): PlanSummary['outage'] {
  const running = before?.machines.filter(({ stopped }) => !stopped) ?? [];
  const byResource = new Map(items.map((item) => [item.resource, item]));
  const clusters = [...new Set(running.map(({ name }) => prefixOf(name)))].filter((cluster) => {
    const machines = running.filter(({ name }) => prefixOf(name) === cluster);
    const changes = machines.map(({ name, foreign }) => byResource.get(foreign ?? name));
    const interrupted = changes.filter((item) => item?.action === 'replace' || item?.stopsMachine).length;
    const deleted = changes.filter((item) => item?.action === 'delete').length;
    return machines.length > 1 && interrupted > 0 && interrupted + deleted === machines.length;
  });
  if (clusters.length === 0) return undefined;

  const { request } = job.run;
  const hasForeign = running.some(({ foreign }) => foreign && byResource.has(foreign));
  // There `batch=` would be taken for the stack's input.
  const isShadowed =
    isStack(revision) &&
    'batch' in revision.values &&
    request.action === 'deploy' &&
    !('batch' in request.change.inputs) &&
    job.run.command.startsWith('deploy');
  const canRoll = Boolean(traitsOf(job.run).changesRevision) && !revision.hcp && !hasForeign && !isShadowed;
  return { clusters, canRoll };
}

/** A plan of the stored revision also has the changes that an unfinished roll has left, and would make them at once. */
export function doubtsOnHeldBack(job: Job, items: PlanItem[], before?: Deployment): string[] {
  const names = (before?.machines ?? [])
    .filter(({ instanceId }) => job.heldBack.has(instanceId))
    .map(({ name }) => name)
    .filter((name) =>
      items.some(({ resource, action }) => resource === name && ['update', 'replace'].includes(action)),
    );
  return names.length > 0 ? [`it changes ${someOf(names)}, which the roll ${before?.rolling?.run} left untouched`] : [];
}
