import type { Deployment } from '../../deployments/deployment.ts';
import { closeAlerts } from '../../notifications/drift-reports.ts';
import { linkUses } from '../../pipeline/apply-record.ts';
import { resolveExpiryWarning } from '../../policy/lifetimes.ts';
import type { Services } from '../../runs/services.ts';
import type { Transaction } from '../../store/transaction.ts';

/** Removes the records of a deployment that was destroyed or is being forgotten, and closes its open cards. */
export async function removeDeployment(
  services: Services,
  tx: Transaction,
  deployment: Deployment,
  isForgotten?: true,
): Promise<void> {
  await closeAlerts(services, tx, deployment);
  await resolveExpiryWarning(services, tx, deployment, { is: 'gone', isForgotten });
  if (deployment.tracking?.fault)
    await services.notices.withdraw(tx, deployment.tracking.fault.notice, deployment.name);
  await linkUses({ services }, tx, deployment, []);
  services.deployments.remove(tx, deployment);
  services.states.expireAfterDestroy(tx, deployment.id);
}
