import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { PlaybookSource } from '../../config/sections/playbooks/source.ts';
import type { Deployment } from '../../deployments/deployment.ts';
import { inventoryOf } from '../../deployments/inventory.ts';
import { withinLimit } from '../../engines/ansible/limit.ts';
import type { Job } from '../../jobs/job.ts';
import { addNotes } from '../../jobs/notes.ts';
import { contentsFor, vendorFor } from '../../jobs/vendor.ts';
import { UserError } from '../../lib/user-error.ts';
import { runToCarryOn } from '../../pipeline/carry-on.ts';
import { canBePlayed } from '../../provisioning/playbooks/playbook.ts';
import type { PlayRequest, ResolvedPlay } from '../../runs/play-request.ts';
import { untouchedIn } from '../../runs/roll.ts';
import { fillVariables } from '../../stacks/playbooks/listed.ts';
import { pathsInRepository, pinPlaybook } from '../../stacks/playbooks/pin.ts';
import type { StoredPlaybook } from '../../stacks/playbooks/play.ts';
import type { Revision } from '../../stacks/revision.ts';
import { storeTree } from '../../stacks/sources/tree.ts';
import { inChunksIfLarge } from '../../stacks/stored-files.ts';

export interface PlayContext {
  request: PlayRequest;
  source: PlaybookSource;
  deployment: Deployment;
  revision: Revision;
}

export const pinnedCommit = ({ deployment, request }: PlayContext): string | undefined =>
  deployment.playbooks?.find(({ name }) => name === request.playbook)?.git?.commit;

/** Decides on the machines, the variables and the files. */
export async function resolvePlay(job: Job, asked: PlayContext): Promise<ResolvedPlay> {
  const { playbook, variables } = asked.request;
  const filled = fillVariables(job.services.config(), playbook, variables);
  return {
    machines: await machinesOf(job, asked),
    ...filled,
    ...(await filesOf(job, asked)),
    heldTo: pinnedCommit(asked),
  };
}

async function machinesOf(job: Job, { request, deployment, revision }: PlayContext): Promise<string[]> {
  const { limit } = request;
  const { machines } = deployment;
  const all = machines.map(({ name }) => name);
  const hosts = machines.map((machine) => ({ deployment, revision, machine, outputs: {}, sshConfig: '' }));
  const left = await leftByRoll(job, request);
  const chosen =
    left?.names.filter((name) => all.includes(name)) ?? (limit ? withinLimit(all, limit, inventoryOf(hosts)) : all);
  if (machines.some((machine) => chosen.includes(machine.name) && canBePlayed(machine))) return chosen;
  throw new UserError(
    `${deployment.name} has no running, joined machine${limit ? ' within that limit' : ''} to run it on.`,
    `See how they stand with: machines ${deployment.name}`,
  );
}

/** If the limit is the id of a roll, returns the machines that it did not finish, and those of them that it began. */
export async function leftByRoll(job: Job, request: PlayRequest) {
  const earlier = await runToCarryOn(job, request);
  if (!earlier) return undefined;
  if (!earlier.roll) throw new UserError(`${earlier.id} had no batches.`, 'Name the machines in limit= instead.');
  const begun = [...earlier.roll.failed, ...earlier.roll.started];
  return { names: [...begun, ...untouchedIn(earlier.roll)], begun };
}

/**
 * Returns the playbook's files. A playbook from git stays at the commit that the deployment last used, and is read from
 * the deployment's stored copy, until a version is requested.
 */
async function filesOf(job: Job, { request, source, deployment }: PlayContext): Promise<StoredPlaybook> {
  const stored = (await job.services.deployments.playbooks.get(deployment.id))?.find(
    ({ name }) => name === request.playbook,
  );
  const kept = stored && !request.version && !('awx' in stored.playbook) ? stored.playbook : undefined;
  if (!stored || !kept?.git || kept.git.repo !== source.repo)
    return fetched(job, { ...source, version: source.repo && (request.version ?? source.version) });

  const { version, commit } = kept.git;
  if (version !== source.version) {
    const move = `To move to ${source.version}, which muster.yaml names, add: version=${source.version}`;
    await addNotes(job, [`${deployment.name} keeps ${request.playbook} at ${version}. ${move}`]);
  }
  const { file, project = kept.project, inventory } = pathsInRepository(source);
  if (isDeepStrictEqual([file, project, inventory], [kept.file, kept.project, kept.inventory]))
    return {
      archive: await inChunksIfLarge(contentsFor(job), stored.archive),
      playbook: { ...kept, vault: source.vault },
    };
  const { playbook, archive } = await fetched(job, { ...source, version: commit });
  return { archive, playbook: 'awx' in playbook ? playbook : { ...playbook, git: kept.git } };
}

async function fetched(job: Job, source: PlaybookSource): Promise<StoredPlaybook> {
  const vendor = vendorFor(job, join(job.folder.path, 'fetched'));
  const playbook = await pinPlaybook(source, job.services.config().folder, vendor);
  if (!playbook) throw new Error("A worker's vendor is never offline");
  return { playbook, archive: await storeTree(contentsFor(job), vendor.tree, 'The playbook, with its requirements,') };
}
