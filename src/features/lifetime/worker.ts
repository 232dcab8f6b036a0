import type { Deployment } from '../../deployments/deployment.ts';
import { DAY_MS, type Lifetime } from '../../deployments/lifetime.ts';
import { resolveExpiryWarning, warningLead, warnOfExpiry } from '../../policy/lifetimes.ts';
import { endsUnattended, policyOf } from '../../policy/policy.ts';
import type { Services } from '../../runs/services.ts';
import { attemptEach } from '../../store/attempt-each.ts';
import type { Transaction } from '../../store/transaction.ts';

const UPDATED_AT_ONCE = 50;
const WHILE_BUSY_MS = 60_000;
const WHILE_PROTECTED_MS = 3_600_000;

/**
 * Warns of lifetimes that end soon, and starts a destroy for those that have ended. Each step advances `dueAt` in its
 * own transaction, so the step happens once however many workers try.
 */
export async function maintainLifetimes(services: Services): Promise<void> {
  const { store, deployments, now } = services;
  await attemptEach(await deployments.lifetimesDue(now(), UPDATED_AT_ONCE), (name) =>
    store.transact(async (tx) => {
      const deployment = await deployments.get(name, tx);
      if (!deployment?.lifetime || deployment.lifetime.dueAt > now()) return;
      const lifetime = await step(services, tx, deployment, deployment.lifetime);
      deployments.put(tx, { ...deployment, lifetime });
    }),
  );
}

async function step(
  services: Services,
  tx: Transaction,
  deployment: Deployment,
  lifetime: Lifetime,
): Promise<Lifetime> {
  const { runs, freezes } = services;
  const { name, broker, generation, protectedBy } = deployment;
  const policy = policyOf(services.config(), broker, deployment.brokers);
  const now = services.now();
  if (generation === 0) return { ...lifetime, dueAt: now + WHILE_BUSY_MS };
  if (protectedBy) {
    await resolveExpiryWarning(services, tx, deployment, { is: 'protected' });
    return { ...lifetime, warning: undefined, dueAt: now + WHILE_PROTECTED_MS };
  }

  // The end of the freeze sends a new warning.
  if ((await freezes.covering(deployment, tx)).length > 0) return { ...lifetime, dueAt: now + WHILE_BUSY_MS };

  // If the destroy needs no approval, the warning is the only chance to stop it. So a late warning delays the expiry.
  const ended = now >= lifetime.endsAt;
  if (!lifetime.warning && (!ended || endsUnattended(policy, lifetime))) {
    const endsAt = ended ? now + warningLead(policy, lifetime.lengthMs) : lifetime.endsAt;
    return warnOfExpiry(services, tx, deployment, { ...lifetime, endsAt });
  }

  // A run that a person requested takes priority, even while that run only waits for approval.
  const busy = (await runs.unfinished(name, tx)).some(({ announced }) => announced);
  if (deployment.usedBy?.length) return { ...lifetime, dueAt: now + WHILE_PROTECTED_MS };
  if (busy) return { ...lifetime, dueAt: now + WHILE_BUSY_MS };
  const { endsAt: expiredAt, setBy } = lifetime;
  await runs.openAutomatic(tx, deployment, { action: 'destroy', expiredAt, setBy }, `destroy ${name}`);
  return { ...lifetime, dueAt: now + DAY_MS };
}
