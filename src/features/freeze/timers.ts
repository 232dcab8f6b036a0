import type { Deployment } from '../../deployments/deployment.ts';
import { type Freeze, type Held, isFrozenBy } from '../../deployments/freezes.ts';
import { lengthText } from '../../deployments/lifetime.ts';
import { switchesAround } from '../../deployments/schedule.ts';
import { resolveExpiryWarning, warningLead, warnOfExpiry } from '../../policy/lifetimes.ts';
import { policyOf } from '../../policy/policy.ts';
import type { Services } from '../../runs/services.ts';
import type { Transaction } from '../../store/transaction.ts';
import { needsSwitch, WHILE_BUSY_MS } from '../schedule/due.ts';

/**
 * Resets the lifetimes and schedules that fell due in these freezes, in the transaction that ends them. It does not
 * depend on any worker having seen the freeze. Returns what was held.
 */
export async function releaseTimers(services: Services, tx: Transaction, ended: Freeze[]): Promise<Held[]> {
  const { deployments, freezes } = services;
  const [config, now] = [services.config(), services.now()];
  const longestLead = Math.max(0, ...Object.keys(config.brokers).map((broker) => policyOf(config, broker).ttlWarning));
  const timers = [
    ['ending', now + longestLead, warnAgain],
    ['scheduled', now + WHILE_BUSY_MS, skipSwitch],
  ] as const;

  const held: Held[] = [];
  for (const [index, dueBy, release] of timers) {
    const due = await deployments.indexes.read(index, -1, dueBy);
    const { found } = await deployments.getReadable(due.map(({ id }) => id));
    for (const { name } of found.filter((each) => ended.some((freeze) => isFrozenBy(freeze, each)))) {
      const deployment = await deployments.get(name, tx);
      if (deployment && (await freezes.covering(deployment, tx)).length === 0)
        held.push(...(await release(services, tx, deployment)));
    }
  }
  return held;
}

/** Gives a new warning, and the whole of its time, to a lifetime that has ended or is about to. */
async function warnAgain(services: Services, tx: Transaction, deployment: Deployment): Promise<Held[]> {
  const { name, lifetime, broker, brokers, generation } = deployment;
  if (!lifetime || generation === 0) return [];
  const endsAt = services.now() + warningLead(policyOf(services.config(), broker, brokers), lifetime.lengthMs);
  if (lifetime.endsAt > endsAt) return [];
  await resolveExpiryWarning(services, tx, deployment, { is: 'held', endsAt });
  const warned = warnOfExpiry(services, tx, deployment, { ...lifetime, endsAt });
  services.deployments.put(tx, { ...deployment, lifetime: warned });
  return [{ kind: 'lifetime', deployment: name, command: `extend ${name} ttl=${lengthText(lifetime.lengthMs)}` }];
}

function skipSwitch({ deployments, now }: Services, tx: Transaction, deployment: Deployment): Held[] {
  const { name, schedule } = deployment;
  if (!schedule) return [];
  const { last, next } = switchesAround(schedule, now());
  if (schedule.dueAt >= next.at) return [];
  deployments.put(tx, { ...deployment, schedule: { ...schedule, dueAt: next.at } });
  const command = `schedule ${name} now=${last.to}`;
  return needsSwitch(deployment, last) ? [{ kind: 'schedule', deployment: name, command }] : [];
}
