import type { Deployment } from '../deployments/deployment.ts';
import { readState } from '../engines/terraform/state-file.ts';
import type { Job } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { Refusal, UserError } from '../lib/user-error.ts';
import { traitsOf } from '../runs/kinds.ts';
import { isStack, isUnder, ownBackendIn, workspaceOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Planner } from './executor.ts';

// The checks on a state that a team's folder declares. A doubt is also noted, since a preview's card shows no doubts.

/** Refuses a revision whose state would be somewhere else than the deployment's is. */
export function refuseOtherState(before: Revision, after: Revision): void {
  const { name } = before;
  const [was, now] = [ownBackendIn(before), ownBackendIn(after)];
  const anew = `To move it, run "muster state forget ${name}", which destroys nothing, and deploy it again.`;
  if (was && !now) throw new Refusal(`${name} keeps its state in its own backend, so it needs backend: own.`, anew);
  if (now && !was)
    throw new Refusal(
      `Muster keeps the state of ${name}, so it cannot change to backend: own.`,
      isStack(before) && !before.root
        ? 'Deploy it with root: true first, so that its addresses are those of plain Terraform.'
        : `Copy the state to that backend with "muster state pull ${name}" and "terraform state push". Then run "muster state forget ${name} --force", and deploy it again.`,
    );
  const [from = 'default', to = 'default'] = [workspaceOf(before), workspaceOf(after)];
  if ((was || before.backend) && from !== to)
    throw new Refusal(
      `The state of ${name} is in the workspace ${from}, and this would use ${to}.`,
      `Deploy ${to} under another name.`,
    );
  if (was?.location !== now?.location)
    throw new Refusal(`The backend's arguments now name another state than the one that ${name} has.`, anew);
}

/** A lineage tells states apart where the arguments cannot, as when a secret or the environment names the server. */
export function hasOtherLineage({ stateLineage }: Deployment, content?: string): boolean {
  const state = stateLineage ? readState(content) : undefined;
  return Boolean(state?.resources.length) && state?.lineage !== stateLineage;
}

export function refuseOtherLineage(deployment: Deployment, state?: string): void {
  if (!hasOtherLineage(deployment, state)) return;
  throw new Refusal(
    `The backend holds a state of another lineage than the one that ${deployment.name} has.`,
    `Check the backend's arguments and the broker's env. To use that state, run "muster state forget ${deployment.name}", which destroys nothing, and deploy it again.`,
  );
}

/** Reads the state again before a forced push, since the team may have applied meanwhile. */
export async function requireUnchanged(backend: Planner, { name }: Revision, original?: string): Promise<void> {
  // A backend with no state may show an empty one, with a new lineage each time.
  const [was, now] = [original, await backend.pullState()].map(readState);
  if (was?.serial !== now?.serial || (was?.serial && was.lineage !== now?.lineage))
    throw new UserError(`The state of ${name} changed meanwhile, and was left as it is.`, 'Try again.');
}

/** Refuses a first deploy onto a state that another deployment has. Each would undo the other's changes. */
export async function refuseSharedState({ services }: Job, revision: Revision, tx?: Transaction): Promise<void> {
  const { location } = ownBackendIn(revision) ?? {};
  if (!location) return;
  const { deployments, store } = services;
  // Of two first deploys that commit at once, one must read the deployments again.
  await tx?.watch('GET', store.key('own-states-edition'));
  tx?.write('INCR', store.key('own-states-edition'));
  for await (const { found } of deployments.read(deployments.list())) {
    const other = found.find(({ id, stateLocation }) => id !== revision.id && stateLocation === location);
    if (other)
      throw new Refusal(
        `The deployment ${other.name} already uses this state.`,
        `Change ${other.name} instead, or give ${revision.name} another workspace or backendConfig.`,
      );
  }
}

/** Returns a doubt if the folder's own backend does not hold what it should. */
export async function doubtsOnOwnState(job: Job, revision: Revision, state?: string, deployment?: Deployment) {
  const backend = ownBackendIn(revision);
  if (!backend) return [];
  if (deployment) refuseOtherLineage(deployment, state);
  const workspace = workspaceOf(revision);
  const place = `${workspace ? `the workspace ${workspace} of ` : ''}the folder's backend "${backend.type}"`;
  const { resources = [], outputs = {} } = readState(state) ?? {};
  const isNew = !deployment?.generation;
  if (isNew) await addNotes(job, [`The state stays in ${place}.`]);
  if (traitsOf(job.run).destroys)
    await addNotes(job, [
      `The state is your team's own, in ${place}. To leave Muster without destroying anything, run "muster state forget ${revision.name}" instead.`,
    ]);
  const isEmpty = resources.length + Object.keys(outputs).length === 0;
  if (!isEmpty || !(isNew || deployment.resources.length > 0)) return [];
  await addNotes(job, [
    `It starts from an empty state, since ${place} has none. If its resources exist, check the backend's arguments and the workspace.`,
  ]);
  return [`it starts from an empty state in ${place}`];
}

/** Returns a doubt for each new node that starts empty, though its folder may have a state elsewhere. */
export async function doubtsOnUnusedStates(job: Job, revision: Revision, before?: Revision, imported?: string) {
  const known = before && isStack(before) ? before.nodes : [];
  const resources = readState(imported)?.resources ?? [];
  const nodes = (isStack(revision) ? revision.nodes : []).filter(
    ({ path, address = '', unusedState }) =>
      unusedState &&
      !known.some((node) => node.path === path || node.address === address) &&
      !resources.some((resource) => isUnder(resource.address, address)),
  );
  const advice = 'If its resources exist, they will be created again: use backend: own or muster state import instead.';
  await addNotes(
    job,
    nodes.map(
      ({ path, unusedState }) =>
        `The node ${path} has ${unusedState}, but starts from an empty state in Muster. ${advice}`,
    ),
  );
  return nodes.map(
    ({ path, unusedState }) => `the node ${path} starts from an empty state, though it has ${unusedState}`,
  );
}
