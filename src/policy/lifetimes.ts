import type { Account } from '../config/sections/account.ts';
import type { Deployment } from '../deployments/deployment.ts';
import { DAY_MS, type Lifetime, lengthText } from '../deployments/lifetime.ts';
import { Refusal, UserError } from '../lib/user-error.ts';
import type { WarningOutcome } from '../notifications/notices.ts';
import { expiryOf } from '../runs/run.ts';
import type { Services } from '../runs/services.ts';
import { isFinal } from '../runs/status.ts';
import type { Transaction } from '../store/transaction.ts';
import { endsUnattended, type Policy, policyOf } from './policy.ts';

const LONGEST_MS = 3650 * DAY_MS;

/** Returns how long before expiry the warning is sent. At most half the lifetime, so that it is not sent at once. */
export const warningLead = (policy: Policy, lengthMs: number): number => Math.min(policy.ttlWarning, lengthMs / 2);

type Origin = Pick<Lifetime, 'setBy' | 'coversAll'>;

const lifetimeUntil = (policy: Policy, endsAt: number, lengthMs: number, { setBy, coversAll }: Origin): Lifetime => ({
  setBy,
  coversAll,
  lengthMs,
  endsAt,
  dueAt: endsAt - warningLead(policy, lengthMs),
});

function checkLength({ maxTtl }: Policy, lengthMs: number): void {
  if (maxTtl && lengthMs > maxTtl) {
    throw new Refusal(
      `policy.maxTtl allows a lifetime of ${lengthText(maxTtl)} on this broker.`,
      `Ask for ttl=${lengthText(maxTtl)} or less.`,
    );
  }
  if (lengthMs > LONGEST_MS) throw new UserError('A lifetime may be ten years at most.', 'Ask for a shorter one.');
}

/** Returns a new deployment's lifetime. `maxTtl` applies even if the request has no `ttl`. */
export function firstLifetime(policy: Policy, now: number, by: Account, askedMs?: number): Lifetime | undefined {
  if (askedMs) checkLength(policy, askedMs);
  const lengthMs = askedMs ?? Math.min(policy.defaultTtl ?? Infinity, policy.maxTtl ?? Infinity);
  const origin = { setBy: askedMs ? [by] : [], coversAll: true };
  return lengthMs === Infinity ? undefined : lifetimeUntil(policy, now + lengthMs, lengthMs, origin);
}

/**
 * Returns the lifetime to store when an apply begins. The lifetime counts from the first apply, so that time spent
 * waiting for approval does not shorten it.
 */
export function lifetimeAtApply(policy: Policy, deployment: Deployment, now: number): Lifetime | undefined {
  const { lifetime, generation } = deployment;
  if (generation > 0) return lifetime;
  // A stack's other brokers, and so their limits, were not known when the deployment was requested.
  const { maxTtl } = policy;
  if (maxTtl && (lifetime?.lengthMs ?? Infinity) > maxTtl)
    return lifetimeUntil(policy, now + maxTtl, maxTtl, lifetime ?? { coversAll: true });
  if (!lifetime) return undefined;
  return lifetimeUntil(policy, Math.max(lifetime.endsAt, now + lifetime.lengthMs), lifetime.lengthMs, lifetime);
}

/** Refuses to add a broker to an existing deployment, unless the deployment expires within that broker's `maxTtl`. */
export function checkTimeLeft({ maxTtl }: Policy, broker: string, { name, lifetime }: Deployment, now: number): void {
  if (!maxTtl || (lifetime?.endsAt ?? Infinity) <= now + maxTtl) return;
  throw new Refusal(
    `policy.maxTtl allows a lifetime of ${lengthText(maxTtl)} on ${broker}, and ${name} is to live longer.`,
    'Give the nodes on that broker a deployment of their own.',
  );
}

/** Posts the warning that a lifetime is ending, and returns the lifetime to store. */
export function warnOfExpiry(
  { config, notices }: Services,
  tx: Transaction,
  { name, broker, brokers, home }: Deployment,
  lifetime: Lifetime,
): Lifetime {
  const policy = policyOf(config(), broker, brokers);
  const { endsAt, lengthMs } = lifetime;
  const offerMs = Math.min(lengthMs, policy.maxTtl ?? Infinity);
  const body = { deployment: name, endsAt, offerMs, unattended: endsUnattended(policy, lifetime) };
  return { ...lifetime, dueAt: endsAt, warning: notices.post(tx, home, { kind: 'lifetime', ...body }) };
}

/** Updates the deployment's expiry warning, if one was sent, to say why the warning no longer applies. */
export function resolveExpiryWarning(
  { notices }: Services,
  tx: Transaction,
  { lifetime }: Deployment,
  fate: WarningOutcome,
): Promise<void> {
  const ids = lifetime?.warning ? [lifetime.warning] : [];
  return notices.revise(tx, ids, (body) => (body.kind === 'lifetime' ? { ...body, fate } : body));
}

/** Extends the deployment's lifetime, as far as the policy allows. Never shortens the lifetime. */
export async function extendLifetime(
  services: Services,
  tx: Transaction,
  deployment: Deployment,
  { lengthMs, by }: { lengthMs: number; by: Account },
): Promise<{ endsAt: number; cappedAt?: number; withdrawn: string[] }> {
  const policy = policyOf(services.config(), deployment.broker, deployment.brokers);
  checkLength(policy, lengthMs);
  const now = services.now();
  const from = Math.max(now, deployment.lifetime?.endsAt ?? now);
  const mostLeft = policy.maxTtl ?? LONGEST_MS;
  const endsAt = Math.min(from + lengthMs, now + mostLeft);
  if (endsAt <= from) {
    throw new Refusal(
      `${deployment.name} already has all the time that policy.maxTtl allows (${lengthText(mostLeft)}).`,
      'Extend it nearer to its end.',
    );
  }

  const withdrawn = await cancelExpiryRuns(services, tx, deployment.name, by);
  await resolveExpiryWarning(services, tx, deployment, { is: 'extended', by: by.name, endsAt });
  // The warning time depends on `lengthMs`, so a short extension must not reduce that length.
  const longest = Math.max(lengthMs, deployment.lifetime?.lengthMs ?? 0);
  const lifetime = lifetimeUntil(policy, endsAt, longest, deployment.lifetime ?? { setBy: [by] });
  services.deployments.put(tx, { ...deployment, lifetime });
  return { endsAt, cappedAt: endsAt < from + lengthMs ? mostLeft : undefined, withdrawn };
}

/**
 * Cancels the destroy runs that the expiry started, and returns their ids. A worker checks `stop` in the transaction
 * that begins the apply, so the extension and the destroy cannot both succeed.
 */
async function cancelExpiryRuns({ runs }: Services, tx: Transaction, name: string, by: Account): Promise<string[]> {
  const withdrawn: string[] = [];
  for (const { id } of (await runs.unfinished(name)).filter(expiryOf)) {
    const run = await runs.get(id, tx);
    if (!run || isFinal(run.status)) continue;
    if (run.applyBegun) {
      throw new Refusal(
        `It is too late: run ${id} is already destroying ${name}.`,
        `To save what is left: cancel ${id}`,
      );
    }
    const notes = [...run.notes, `${by.name} extended its lifetime.`];
    if (run.status === 'running') runs.save(tx, { ...run, notes, stop: run.stop ?? { by, force: false } });
    else await runs.move(tx, run, 'cancelled', { notes, outcome: { endedBy: by } });
    withdrawn.push(id);
  }
  return withdrawn;
}
