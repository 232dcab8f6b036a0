import type { Action, Run } from './run.ts';

/** What the code that all runs share must know about a kind of run. */
interface Traits {
  /** It changes the cloud, so it supersedes a plan that waits for approval. */
  changesCloud?: true;
  /** It ends by joining machines up, and by running the steps and playbooks that are due. */
  configures?: true;
  /** It brings every machine to a revision of its own, so it takes over from an unfinished roll. It takes `batch=`. */
  changesRevision?: true;
  /** It plans with `-destroy`. */
  destroys?: true;
  /** It plans without a refresh, so that its plan shows no drift and leaves healthy machines unchanged. */
  skipsRefresh?: true;
  /** Its command takes `skip_steps=`. */
  canSkipSteps?: true;
  /** It tries again on the machines that an earlier run failed on. */
  retriesFailedMachines?: true;
  /** It may start machines that it does not name, which then need the personal keys that they missed. */
  startsMachines?: true;
  /** It is safe to start again after it has begun, so another worker takes it if its worker is lost. */
  repeatable?: true;
  /** It changes nothing. When Muster starts it, it has no card and does not wait in the deployment's queue. */
  isCheck?: true;
  /** It is the periodic health check, which may run beside a drift check. */
  checksHealth?: true;
  /** It counts as a change only once it has found something to repair. */
  repairs?: true;
  /** It is taken by a deployment whose last apply was cut off. */
  recovers?: true;
  /** It undoes drift, so what a check finds meanwhile is not reported. */
  revertsDrift?: true;
  /** It needs only SSH, so it works without Terraform and while a cloud's API is down. */
  onlySsh?: true;
  /** A freeze does not hold it. */
  passesFreeze?: true;
}

const TRAITS: Record<Action, Traits> = {
  create: { configures: true, changesCloud: true },
  update: { configures: true, changesCloud: true, changesRevision: true, retriesFailedMachines: true },
  deploy: { configures: true, changesCloud: true, changesRevision: true, retriesFailedMachines: true },
  rollback: { configures: true, changesCloud: true, changesRevision: true, retriesFailedMachines: true },
  scale: { configures: true, changesCloud: true, canSkipSteps: true },
  destroy: { changesCloud: true, canSkipSteps: true, destroys: true },
  join: { configures: true, retriesFailedMachines: true, repeatable: true },
  check: { isCheck: true },
  scan: { passesFreeze: true },
  revert: { configures: true, changesCloud: true, revertsDrift: true, startsMachines: true },
  accept: { repeatable: true },
  adopt: { changesCloud: true },
  stop: { changesCloud: true },
  start: { configures: true, changesCloud: true },
  restart: { configures: true, changesCloud: true },
  remove: { configures: true, changesCloud: true, canSkipSteps: true, skipsRefresh: true },
  replace: { configures: true, changesCloud: true, canSkipSteps: true },
  share: { repeatable: true },
  // Taking a person's key away may be the very answer to an incident.
  revoke: { repeatable: true, onlySsh: true, passesFreeze: true },
  schedule: { repeatable: true },
  switch: { configures: true, changesCloud: true, startsMachines: true, repeatable: true },
  // It changes nothing in the cloud, and previews and drift checks are refused until it has run.
  recover: { repeatable: true, recovers: true, passesFreeze: true },
  heal: {
    configures: true,
    changesCloud: true,
    canSkipSteps: true,
    retriesFailedMachines: true,
    skipsRefresh: true,
    repairs: true,
  },
  examine: { isCheck: true, checksHealth: true },
  play: {},
  exec: { onlySsh: true },
};

export const traitsOf = ({ request }: Pick<Run, 'request'>): Traits => TRAITS[request.action];

/** Whether the run would alter the deployment in the cloud. */
export const isChange = (of: Pick<Run, 'request' | 'preview'>): boolean =>
  !of.preview && Boolean(traitsOf(of).changesCloud);

/** Whether the run is a task that muster.yaml marks `readOnly`. */
export const isReadOnly = ({ request }: Pick<Run, 'request'>): boolean => request.action === 'exec' && request.readOnly;

/** Whether the run is a scheduled start that went wrong. A freeze or a person who cancels it keeps the machines off. */
export function isFailedStart({ request, status, heldBy }: Run): boolean {
  if (request.action !== 'switch' || request.to !== 'start' || !request.due) return false;
  return status === 'failed' || status === 'interrupted' || (status === 'refused' && !heldBy);
}

/** Whether the run is a scheduled check, which has no requester. */
export const isBackground = (of: Pick<Run, 'request' | 'requester'>): boolean =>
  !of.requester && Boolean(traitsOf(of).isCheck);

/**
 * Returns the name of the lease that a run needs. Runs with the same lock key execute one at a time. Scheduled checks
 * have a separate key, so they do not delay other runs. Each read-only task has its own, so it waits for none.
 */
export function lockKeyOf(of: Run): string {
  if (isReadOnly(of)) return `${of.deployment}/${of.id}`;
  return isBackground(of) ? `${of.deployment}/checks` : of.deployment;
}
