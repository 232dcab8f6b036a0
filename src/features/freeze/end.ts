import { type Freeze, type Held, isFrozenBy } from '../../deployments/freezes.ts';
import { scopeCommand } from '../../policy/freeze.ts';
import type { Services } from '../../runs/services.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';
import { holdRuns } from './hold-runs.ts';
import { releaseTimers } from './timers.ts';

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
  record: (tx: Transaction, result: EndedFreezes) => Promise<void> | void,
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
    for (const each of await releaseTimers(services, tx, ended)) held.set(`${each.kind} ${each.deployment}`, each);
    const result = { ended, held: [...held.values()], remaining };
    tx.durable = true;
    if (ended.length > 0) await record(tx, result);
    return result;
  });
}

export function overlaps(a: Freeze, b: Freeze): boolean {
  const includes = (outer: Freeze, { deployment: name = '', broker = '', brokers }: Freeze) =>
    isFrozenBy(outer, { name, broker, brokers });
  return includes(a, b) || includes(b, a);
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
      if (freeze.place) notices.post(tx, freeze.place, { kind: 'unfrozen', ...result });
    });
  });
}
