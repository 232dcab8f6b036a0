import { mkdirSync, realpathSync } from 'node:fs';
import { expect } from 'vitest';

export const DOUBT = /nothing that it has on .+ can be found, which credentials for another account would also explain/;

/** The `local` cloud's folder is its account. This adds a second, empty one, and switches a broker between the two. */
export function twoAccounts(muster) {
  const own = realpathSync(muster.info.env.MUSTER_LOCAL_CLOUD);
  const other = `${own}-other`;
  mkdirSync(other, { recursive: true });
  const use = (folder, broker = 'local') =>
    muster.edit(({ brokers }) => {
      Object.assign(brokers[broker].env, { MUSTER_LOCAL_CLOUD: folder, TF_VAR_local_cloud: folder });
    });
  return { own, other, use };
}

export function editRecord({ services: { store, deployments } }, name, changes) {
  return store.transact(async (tx) => deployments.put(tx, { ...(await deployments.get(name, tx)), ...changes }));
}

/** Leaves a deployment as an earlier release stored it. */
export const forgetAccounts = (muster, name) => editRecord(muster, name, { accounts: undefined });

export const recordedAccounts = async ({ services }, name) => (await services.deployments.get(name)).accounts;

export const storedState = async ({ services: { deployments, states } }, name) =>
  (await states.current.get((await deployments.get(name)).id)).content;

/** Says a command that must wait for this reason, rejects it, and returns its card. */
export async function waitsBecause(muster, command, reason) {
  const { run, text } = await muster.expectSaid(command, 'awaiting-approval');
  expect(text, command).toMatch(reason);
  await muster.say(`reject ${run}`, { as: 'lead' });
  return text;
}
