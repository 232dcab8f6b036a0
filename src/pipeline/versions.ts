import { TITLE } from '../engines/hcp/errors.ts';
import { engineText } from '../engines/terraform/engine.ts';
import { lockedIn } from '../engines/terraform/provider-cache.ts';
import type { Job } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { Refusal } from '../lib/user-error.ts';
import type { Revision } from '../stacks/revision.ts';

const PUBLIC_REGISTRY = /^registry\.(terraform\.io|opentofu\.org)\//;

function versionsIn({ engine, hcp, providerLock }: Revision): Map<string, string> {
  const providers = lockedIn(providerLock).map(
    ({ address, version }) => [address.replace(PUBLIC_REGISTRY, ''), version] as const,
  );
  // A worker's engine does not make the plans of HCP Terraform.
  return new Map([...(engine && !hcp ? [['engine', engineText(engine)] as const] : []), ...providers]);
}

/** Returns each provider, and the engine, that both revisions use in different versions. */
export function versionChanges(before: Revision, after: Revision) {
  const earlier = versionsIn(before);
  return [...versionsIn(after)].flatMap(([name, to]) => {
    const from = earlier.get(name);
    return from && from !== to ? { name, from, to } : [];
  });
}

/** Puts a planned revision's new versions on the card. Returns the reason to wait, if its stack has changed engine. */
export async function compareVersions(job: Job, planned: Revision): Promise<string[]> {
  const deployed = await job.services.deployments.revisions.get(job.run.deploymentId);
  if (!deployed) return [];
  job.show({ newVersions: versionChanges(deployed, planned) });
  const [from, to] = [deployed.engine, planned.engine];
  if (!from || !to || planned.hcp || !(from.label || to.label)) return [];
  // An admin who upgrades a program decides that for all its deployments.
  const isSame = from.name === to.name && (from.label === to.label || from.version === to.version);
  const change = `it changes the engine from ${engineText(from)} to ${engineText(to)}`;
  return isSame ? [] : [`${change}, after which the old engine may not read the state`];
}

/** Uses the engine that a stored revision was planned with. A stack that was just compiled has already chosen one. */
export async function useEngineOf(job: Job, { engine, hcp }: Revision): Promise<void> {
  if (engine) await job.useEngine(engine.label);
  const { label, name } = job.worker.engine;
  if (!hcp || !label) return;
  if (name === 'opentofu')
    throw new Refusal(
      `The stack's engine, ${label}, is OpenTofu, which ${TITLE} cannot run.`,
      'Remove engine from the stack, or deploy it on a broker without hcp.',
    );
  await addNotes(job, [
    `${TITLE} plans with the workspace's own version. The engine ${label} is used only for repairs.`,
  ]);
}
