import type { Deployment } from '../deployments/deployment.ts';
import type { Job } from '../jobs/job.ts';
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
