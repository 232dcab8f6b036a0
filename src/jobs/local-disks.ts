import type { Instance } from '../clouds/api/api.ts';
import { scopeIn } from '../deployments/drift/scan-scope.ts';
import { valueAt } from '../engines/terraform/attributes.ts';
import type { Change } from '../engines/terraform/plan.ts';
import { parseJson } from '../lib/json.ts';
import type { PlanItem } from '../runs/plan-summary.ts';
import type { PowerChange } from '../runs/proposal.ts';
import { keyOfResource } from '../stacks/account-keys.ts';
import { clusterAt, isStack, labelOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import { brokerApiOf } from './cloud-account.ts';
import type { Job } from './job.ts';
import type { LiveCloud } from './live-cloud.ts';

/** Describes a start or a stop through the cloud's API, with whether it erases a local disk. */
export async function powerChangeFor(
  { api, account }: LiveCloud,
  machine: string,
  instance: Instance,
  power: PowerChange['power'],
): Promise<PowerChange> {
  const stopping = { size: instance.size ?? '', power: instance.power };
  const losesDisk = power === 'stopped' && (await api.stopErasesDisk?.(account, stopping));
  return { machine, power, ...(losesDisk && { losesDisk }) };
}

/** Marks the items whose stop, as in a resize, erases a local disk. The machine may be a cluster's or a module's. */
export async function withDiskLosses(job: Job, revision: Revision, changes: Change[], items: PlanItem[]) {
  const stopped = new Set(items.flatMap(({ stopsMachine, resource }) => (stopsMachine ? resource : [])));
  const erased = new Set<string>();
  for (const change of changes) {
    const label = labelOf(revision, change);
    if (stopped.has(label) && (await stopErasesDisk(job, revision, change))) erased.add(label);
  }
  return items.map((item) => (item.stopsMachine && erased.has(item.resource) ? { ...item, losesDisk: true } : item));
}

async function stopErasesDisk(job: Job, revision: Revision, change: Change): Promise<boolean> {
  const key = keyOfResource(revision, job.run.broker, change.address);
  const ofModules = isStack(revision)
    ? revision.accounts.filter(({ machine }) => machine.resource === change.type)
    : [];
  const owner = clusterAt(revision, change) ?? ofModules.find((each) => each.key === key) ?? ofModules[0];
  const cloud = owner && brokerApiOf(job.worker, owner.broker ?? job.run.broker);
  if (!owner || !cloud?.api.stopErasesDisk) return false;

  const { size: attribute = '' } = owner.machine.attributes;
  // A state wraps a value of any type as {value, type}, and a plan does not.
  const path = (typeof attribute === 'string' ? attribute : attribute.path).replace('.value.', '.');
  const resize = change.differences.find((each) => each.path === path);
  const size = resize ? parseJson(resize.before) : valueAt(change.after, path);
  // A size that Terraform hides may have a disk.
  if (typeof size !== 'string') return true;
  const account = cloud.account(scopeIn(owner.settings, cloud.api.scope), job.masker, job.interrupt.signal);
  return cloud.api.stopErasesDisk(account, { size, planned: change.after });
}
