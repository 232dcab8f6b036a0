import { entryOf } from '../../config/config.ts';
import { suggest } from '../../lib/nearest.ts';
import { UserError } from '../../lib/user-error.ts';
import { refuseIfProtected } from '../../policy/policy.ts';
import { signInsOf } from '../../stacks/account-keys.ts';
import { awaitDiskIfAble } from '../../store/durability.ts';
import { requireBuiltDeployment } from '../built.ts';
import { shellAccount } from '../shell-account.ts';
import { withServices } from '../with-services.ts';

/** Records another cloud account for one broker of a deployment. It needs no credentials, and changes no cloud. */
export async function setAccount(configFile: string, name: string, key: string, id: string): Promise<void> {
  if (!/^\S(.*\S)?$/.test(id))
    throw new UserError('The account is empty, or has spaces around it.', 'Give its id as the refusal names it.');

  const before = await withServices(configFile, async (services) => {
    const { store, deployments, runs, audit } = services;
    const built = await requireBuiltDeployment(services, name);
    const signIns = signInsOf(built.revision, built.deployment.broker);
    const keys = signIns.map((each) => each.key);
    const { broker } = signIns.find((each) => each.key === key) ?? {};
    if (!broker) throw new UserError(`${name} does not use a broker named "${key}".`, suggest(key, keys));

    await awaitDiskIfAble(store);
    return store.transact(async (tx) => {
      const deployment = await deployments.get(name, tx);
      if (deployment?.id !== built.deployment.id) throw new UserError(`${name} no longer exists.`, '');
      // The next run forgets whatever is still in the earlier account.
      refuseIfProtected(deployment);
      const open = await runs.unfinished(name, tx);
      const running = open.find(({ status, announced }) => status === 'running' && announced);
      if (running)
        throw new UserError(
          `Run ${running.id} (${running.command}) holds ${name}.`,
          'Wait for it to end, or cancel it.',
        );

      const { accounts = {}, generation } = deployment;
      const earlier = entryOf(accounts, key)?.id ?? 'an account that was not recorded';
      const [by, command] = [shellAccount(), `muster state set-account ${name} ${key} ${id}`];
      tx.durable = true;
      deployments.put(tx, {
        ...deployment,
        accounts: { ...accounts, [key]: { broker, id } },
        generation: generation + 1,
      });
      const detail = `from ${earlier} to ${id}`;
      audit.record(tx, { event: 'changed the account', by, command, deployment: name, broker, detail });
      const problem = `${by.name} changed the account since this plan was made: ${command}.`;
      for (const run of open.filter(({ status }) => status === 'awaiting-approval'))
        await runs.move(tx, run, 'superseded', { outcome: { problem } });
      return earlier;
    });
  });
  console.log(
    `${name} is now recorded in ${id}. Nothing has changed in the cloud, and Muster will not delete what is still in ${before}.`,
  );
}
