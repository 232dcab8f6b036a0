import { type Freeze, type Held, isFrozenBy } from '../../deployments/freezes.ts';
import { lengthText } from '../../deployments/lifetime.ts';
import { scopeCommand } from '../../policy/freeze.ts';
import { resolveExpiryWarning, warningLead, warnOfExpiry } from '../../policy/lifetimes.ts';
import { policyOf } from '../../policy/policy.ts';
import type { Services } from '../../runs/services.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';
import { holdRuns } from './hold-runs.ts';

/** The freezes that have ended together, what they held, and the freezes that still cover some of the same. */
export interface EndedFreezes {
  ended: Freeze[];
  held: Held[];
  remaining: Freeze[];
}

/** Ends the freezes that are still in force among these, and calls `record` in the same transaction if there are any. */
export async function endFreezes(
  services: Services,
  wanted: Freeze[],
  record: (tx: Transaction, result: EndedFreezes) => void,
): Promise<EndedFreezes> {
  const { store, freezes, runs } = services;
  // The bot that set the freeze may have died before it held every run, and a stack's run may have gained a broker.
  for (const freeze of wanted) await holdRuns(services, freeze);

  return store.transact(async (tx) => {
    const ended = (await freezes.all(tx)).filter(({ id }) => wanted.some((each) => each.id === id));
    const held = new Map<string, Held>();
    for (const { id } of ended) {
      for (const each of await freezes.heldBy(id, tx)) {
        const isOver = each.kind === 'plan' && (await runs.get(each.run ?? ''))?.status !== 'awaiting-approval';
        held.set(each.run ?? `${each.kind} ${each.deployment}`, isOver ? { ...each, kind: 'run' } : each);
      }
      await freezes.remove(tx, id);
    }
    const remaining = (await freezes.all(tx)).filter((other) => ended.some((each) => overlaps(each, other)));
    const result = { ended, held: [...held.values(), ...(await warnAgain(services, tx, ended))], remaining };
    tx.durable = true;
    if (ended.length > 0) record(tx, result);
    return result;
  });
}

export function overlaps(a: Freeze, b: Freeze): boolean {
  const includes = (outer: Freeze, { deployment: name = '', broker = '', brokers }: Freeze) =>
    isFrozenBy(outer, { name, broker, brokers });
  return includes(a, b) || includes(b, a);
}

/** Gives a new warning, and the whole of its time, to each lifetime that has ended or is about to. */
async function warnAgain(services: Services, tx: Transaction, ended: Freeze[]): Promise<Held[]> {
  const { deployments, freezes } = services;
  const [config, now] = [services.config(), services.now()];
  const longestLead = Math.max(0, ...Object.keys(config.brokers).map((broker) => policyOf(config, broker).ttlWarning));
  const ending = await deployments.indexes.read('ending', -1, now + longestLead);
  const { found } = await deployments.getReadable(ending.map(({ id }) => id));
  const held: Held[] = [];
  for (const { name } of found.filter((each) => ended.some((freeze) => isFrozenBy(freeze, each)))) {
    const deployment = await deployments.get(name, tx);
    if (!deployment?.lifetime || deployment.generation === 0) continue;
    const { lifetime, broker, brokers } = deployment;
    const endsAt = now + warningLead(policyOf(config, broker, brokers), lifetime.lengthMs);
    if (lifetime.endsAt > endsAt || (await freezes.covering(deployment, tx)).length > 0) continue;
    await resolveExpiryWarning(services, tx, deployment, { is: 'held', endsAt });
    deployments.put(tx, { ...deployment, lifetime: warnOfExpiry(services, tx, deployment, { ...lifetime, endsAt }) });
    held.push({ kind: 'lifetime', deployment: name, command: `extend ${name} ttl=${lengthText(lifetime.lengthMs)}` });
  }
  return held;
}

/** Ends each freeze whose `for=` has run out, and tells the channel in which it was set. */
export async function endDueFreezes(services: Services): Promise<void> {
  const { freezes, notices, audit, now } = services;
  const due = (await freezes.all()).filter(({ endsAt }) => endsAt !== undefined && endsAt <= now());
  await attemptEach(due, async (freeze) => {
    await endFreezes(services, [freeze], (tx, result) => {
      const { deployment, broker, brokers, reason } = freeze;
      const command = scopeCommand('unfreeze', freeze);
      audit.record(tx, { event: 'freeze ran out', command, deployment, broker, brokers, detail: reason });
      notices.post(tx, freeze.place, { kind: 'unfrozen', ...result });
    });
  });
}
