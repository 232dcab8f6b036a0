import { withRevision } from '../../deployments/from-state.ts';
import { afterImport } from '../../deployments/lifetime.ts';
import { TITLE } from '../../engines/hcp/errors.ts';
import { confirmerOf, type RemoteRun, remoteRunUrl } from '../../engines/hcp/runs.ts';
import type { Workspace } from '../../engines/hcp/workspace.ts';
import type { Run } from '../../runs/run.ts';
import type { Services } from '../../runs/services.ts';
import { isFinal } from '../../runs/status.ts';
import type { Transaction } from '../../store/transaction.ts';
import { RemoteRunTracker } from './open-runs.ts';

export const withRunNote = (run: Run, note: string): Run =>
  run.notes.includes(note) ? run : { ...run, notes: [...run.notes, note] };

/** Writes one audit entry saying that someone confirmed the run in HCP Terraform's UI. Returns the run with a note. */
export function recordRemoteConfirmation({ runs }: Services, tx: Transaction, run: Run, who: string): Run {
  const note = `${who} confirmed it in ${TITLE}, outside Muster's approval.`;
  if (!run.notes.includes(note)) runs.record(tx, run, `confirmed in ${TITLE} by ${who}`, undefined, run.remote?.url);
  tx.durable = true;
  return withRunNote(run, note);
}

/**
 * Handles a plan that was confirmed in HCP Terraform before Muster's gate had let it through. The apply happens anyway,
 * but it counts as no approval: the run ends, and none of its steps, playbooks or power changes run. The deployment is
 * treated as after a lost apply, and a `recover` run follows the apply and records the result.
 */
export async function recoverUntrackedApply(
  services: Services,
  workspace: Workspace,
  runId: string,
  confirmedRun: RemoteRun,
): Promise<void> {
  const who = await confirmerOf(workspace.api, confirmedRun);
  const remote = { id: confirmedRun.id, url: remoteRunUrl(workspace, confirmedRun.id) };
  const { store, runs, deployments } = services;
  const tracker = new RemoteRunTracker(store);
  await store.transact(async (tx) => {
    const [seen, revision] = [await runs.get(runId, tx), await tracker.revisions.get(runId, tx)];
    if (!seen || !revision) return;
    tracker.revisions.delete(tx, runId);
    // Any votes stay in the audit log, but they are not why the plan was applied.
    const gate = seen.gate && { ...seen.gate, approvals: [] };
    const run = recordRemoteConfirmation(services, tx, { ...seen, gate, remote, confirmedOutsideBy: who }, who);
    const deployment =
      (await deployments.get(run.deployment, tx)) ?? (await tracker.restoreDeployment(tx, deployments, run));
    if (deployment?.id !== run.deploymentId) {
      runs.save(tx, withRunNote(run, `Muster no longer has ${run.deployment}. Destroy what was made in ${TITLE}.`));
      return;
    }

    const told = runs.save(tx, withRunNote(run, 'Muster runs recover to record the result.'));
    const revisions = await deployments.history.advance(
      tx,
      deployment,
      revision,
      runId,
      services.config().retention.revisions,
    );
    const next = { ...withRevision(deployment, revision), revisions };
    deployments.claimMachines(tx, next, deployment);
    const unconfigured = deployment.unconfigured || run.plan?.onMachines?.some(({ kind }) => kind !== 'join');
    const imports = run.plan?.operationCounts?.import;
    const lifetime = next.lifetime && imports ? afterImport(next.lifetime, run.requester) : next.lifetime;
    deployments.put(tx, { ...next, lifetime, generation: deployment.generation + 1, unsettledBy: runId, unconfigured });
    if (!isFinal(told.status) && told.status !== 'running')
      await runs.move(tx, told, told.status === 'queued' ? 'cancelled' : 'superseded');
    await runs.openAutomatic(tx, deployment, { action: 'recover' }, `recover ${deployment.name}`);
  });
}
