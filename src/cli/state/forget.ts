import { removeDeployment } from '../../features/lifecycle/remove.ts';
import { UserError } from '../../lib/user-error.ts';
import { freezeRefusal } from '../../policy/freeze.ts';
import { needsRecovery, refuseIfProtected, refuseIfUsed } from '../../policy/policy.ts';
import type { Services } from '../../runs/services.ts';
import { clustersOf, ownBackendIn } from '../../stacks/parts.ts';
import { awaitDiskIfAble } from '../../store/durability.ts';
import type { Transaction } from '../../store/transaction.ts';
import { type BuiltDeployment, requireBuiltDeployment } from '../built.ts';
import { shellAccount } from '../shell-account.ts';
import { withServices } from '../with-services.ts';

/** Removes a deployment's records. It needs no credentials, and touches neither a cloud nor a backend. */
export async function forget(configFile: string, name: string, force = false): Promise<void> {
  await withServices(configFile, async (services) => {
    const built = await requireBuiltDeployment(services, name);
    if (clustersOf(built.revision).length > 0)
      throw new UserError(`${name} has a cluster, whose machines depend on Muster.`, `Remove it with: destroy ${name}`);
    if (!force && !ownBackendIn(built.revision))
      throw new UserError(
        `Muster keeps the state of ${name}, and nothing else would know of its resources.`,
        `Take a copy with "muster export ${name}" or "muster state pull ${name}", and then add --force.`,
      );
    await awaitDiskIfAble(services.store);
    await services.store.transact((tx) =>
      remove(services, tx, built, `muster state forget ${name}${force ? ' --force' : ''}`),
    );
  });
  console.log(`Muster has forgotten ${name}. Its resources still exist, and no backend has changed.`);
}

async function remove(services: Services, tx: Transaction, built: BuiltDeployment, command: string): Promise<void> {
  const { deployments, runs, audit } = services;
  const { name, id, broker } = built.deployment;
  const deployment = await deployments.get(name, tx);
  if (deployment?.id !== id) throw new UserError(`${name} no longer exists.`, '');
  const open = (await runs.unfinished(name, tx)).find(({ announced }) => announced);
  if (open) throw new UserError(`Run ${open.id} (${open.command}) holds ${name}.`, 'Wait for it to end, or cancel it.');
  // The backend may lack a state that only Redis has.
  if (deployment.unsettledBy) throw needsRecovery(deployment);
  const frozen = await freezeRefusal(services, deployment, tx);
  if (frozen) throw frozen;
  refuseIfProtected(deployment);
  refuseIfUsed(deployment);

  tx.durable = true;
  await removeDeployment(services, tx, deployment, true);
  audit.record(tx, { event: 'forgot the deployment', by: shellAccount(), command, deployment: name, broker });
}
