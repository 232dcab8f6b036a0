import type { Deployment } from '../deployments/deployment.ts';
import type { ListedDeployment } from '../deployments/deployments.ts';
import { freezeRefusal, isFreezable, mayBeSafeCheck } from '../policy/freeze.ts';
import { checkMachineCount } from '../policy/limits.ts';
import { needsRecovery, policyOf } from '../policy/policy.ts';
import { admitRun } from '../policy/run-limits.ts';
import { isReadOnly, traitsOf } from '../runs/kinds.ts';
import type { Request, Run } from '../runs/run.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Answer } from './command.ts';
import type { Context } from './context.ts';
import { placeOfCard } from './places.ts';
import { haltCard, receiptCard } from './views/receipt.ts';

/** Creates a run, in the same transaction that checked the run's preconditions. */
export async function openRun(
  context: Context,
  tx: Transaction,
  deployment: Pick<Deployment, 'name' | 'id' | 'broker' | 'brokers'>,
  request: Request,
  preview = false,
  skipsSteps?: boolean,
): Promise<Run> {
  const { via, replyTo } = context.incoming;
  const stored = via && (await context.services.deployments.get(deployment.name, tx));
  const place = placeOfCard(context, stored ?? deployment);
  const isHeld = isFreezable({ request, preview }) && !mayBeSafeCheck({ request });
  const frozen = isHeld && (await freezeRefusal(context.services, deployment, tx));
  if (frozen) throw frozen;
  await admitRun(context.services, tx, context.account);
  const run = await context.services.runs.open(tx, {
    deployment: deployment.name,
    deploymentId: deployment.id,
    broker: deployment.broker,
    brokers: deployment.brokers,
    request,
    preview,
    skipsSteps,
    command: context.text,
    requester: context.account,
    reason: context.subject.reason,
    via,
    place,
    replyTo,
  });
  await context.keepAnswer(tx, receipt(run));
  return run;
}

/** Returns a private acknowledgement for the sender. The run's own card in the channel shows the progress. */
export const receipt = (run: Run): Answer => ({
  card: receiptCard(run),
  private: true,
  status: run.status,
  run: run.id,
});

/** Returns the answer to `cancel` or `reject`. The command has succeeded, whatever the run's status. */
export const haltReceipt = (run: Run): Answer => ({
  card: haltCard(run),
  private: true,
  run: run.id,
  data: { run: { id: run.id, status: run.status } },
});

/** Starts a run on a deployment that exists. `check` may refuse it before any job is made. */
export async function submit(
  context: Context,
  name: string,
  request: Request,
  options: { preview?: boolean; skipsSteps?: boolean; check?(deployment: Deployment): Promise<void> | void } = {},
): Promise<Answer> {
  const { store, runs } = context.services;
  const run = await store.transact(async (tx) => {
    const deployment = await context.deployment(name, tx);
    const { unsettledBy } = deployment;
    const isExempt = traitsOf({ request }).recovers || isReadOnly({ request });
    if (unsettledBy && !isExempt && (await runs.get(unsettledBy))?.status !== 'running') {
      // The apply may have ended cleanly between the two reads.
      if ((await context.deployment(name)).unsettledBy === unsettledBy) throw needsRecovery(deployment);
    }
    await options.check?.(deployment);
    return openRun(context, tx, deployment, request, options.preview, options.skipsSteps);
  });
  return receipt(run);
}

export async function checkCount(
  context: Context,
  deployment: ListedDeployment,
  now: number,
  wanted: number,
): Promise<void> {
  const policy = policyOf(context.config, deployment.broker);
  const elsewhere = policy.maxMachinesPerBroker ? await context.services.deployments.machinesBesides(deployment) : 0;
  checkMachineCount(policy, { now, wanted, elsewhere });
}
