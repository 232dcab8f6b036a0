import { randomUUID } from 'node:crypto';
import { ImportedStates } from '../deployments/imported-states.ts';
import { writeFiles } from '../engines/folder.ts';
import { stateText } from '../engines/terraform/exact-json.ts';
import type { Operation } from '../engines/terraform/operations.ts';
import { readState } from '../engines/terraform/state-file.ts';
import type { Job } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { currentState, secretsIn } from '../jobs/tools.ts';
import { isFirst } from '../runs/run.ts';
import { mergeImportedStates } from '../stacks/imported-state/merge.ts';
import { stateFileOf, type UserData } from '../stacks/layout.ts';
import { isStack, ownBackendIn, stateIsElsewhere } from '../stacks/parts.ts';
import { providerTerm } from '../stacks/providers-file.ts';
import type { Revision } from '../stacks/revision.ts';
import { refuseEncryptedState } from './encryption.ts';
import { type Planner, prepareModule } from './executor.ts';
import { RemoteTerraform } from './hcp/terraform.ts';
import { doubtsOnOwnState, doubtsOnUnusedStates, refuseOtherState, refuseSharedState } from './own-state.ts';
import { rootMoveOf } from './root-move.ts';
import { scratchTerraform } from './scratch-state.ts';
import { WorkspaceTerraform } from './workspace-terraform.ts';

/** Returns the state with facts that Terraform cannot read itself, such as that a machine is gone. */
export type StateEdit = (state: string) => Promise<string> | string;

interface Prepared {
  terraform: Planner;
  /**
   * Set if the plan needs a state that the backend does not have. `planner` plans on a copy of that state, and the
   * backend's version, `replaces`, stays as it is until the run has begun.
   */
  edited?: { state: string; planner: Planner; replaces: string };
  /** The version of the backend's state, if it was read. */
  storedVersion?: string;
  /** The resources that were moved in the state before the plan. */
  moves: Operation[];
  doubts: string[];
}

export function versionOf(content: string | undefined): string {
  const state = readState(content);
  return state?.serial ? `${state.lineage}/${state.serial}` : 'none';
}

/** Prepares the job's folder with the deployment's state or, the first time, with one that was imported for it. */
export async function preparePlan(
  job: Job,
  revision: Revision,
  userData: UserData,
  goalsEdit?: StateEdit,
): Promise<Prepared> {
  const before = await job.services.deployments.revisions.get(job.run.deploymentId);
  const deployment = before && (await job.deployment());
  if (before) refuseOtherState(before, revision);
  else await refuseSharedState(job, revision);
  const move = deployment && rootMoveOf(deployment, before, revision);
  const edit = move && goalsEdit ? (state: string) => goalsEdit(move.edit(state)) : (move?.edit ?? goalsEdit);

  const imported = await importedStateFor(job, revision);
  const terraform = await prepareModule(job, revision, imported ?? (await currentState(job)), userData);
  await refuseEncryptedState(job, revision);
  const doubts = await doubtsOnUnusedStates(job, revision, before, imported);
  const prepared = { terraform, moves: move?.operations ?? [], doubts };

  if (imported && terraform instanceof RemoteTerraform) {
    // The workspace is new, and is deleted again unless this run applies.
    await terraform.pushState(imported);
    return prepared;
  }
  if (!stateIsElsewhere(revision)) {
    const state = edit && (await job.folder.localState());
    if (state) await writeFiles(job.folder.module, { [stateFileOf(revision)]: await edit(state) });
    return prepared;
  }
  const lacksWorkspace = terraform instanceof WorkspaceTerraform && !(await terraform.exists());
  if (!imported && !edit && !lacksWorkspace && !ownBackendIn(revision)) return prepared;

  const stored = await terraform.pullState();
  job.masker.add(secretsIn(stored));
  doubts.push(...(await doubtsOnOwnState(job, revision, stored, deployment)));
  const state = imported ?? (lacksWorkspace ? emptyState(job) : stored && (await edit?.(stored)));
  const storedVersion = versionOf(stored);
  if (!state || state === stored) return { ...prepared, storedVersion };
  const planner = await scratchTerraform(job, 'planned', revision, state, userData);
  return { ...prepared, storedVersion, edited: { state, planner, replaces: storedVersion } };
}

const emptyState = ({ worker }: Job): string =>
  stateText({ version: 4, terraform_version: worker.engine.version, serial: 1, lineage: randomUUID(), resources: [] });

/** The state that `muster state import` left for a first deploy to start from. */
async function importedStateFor(job: Job, revision: Revision): Promise<string | undefined> {
  if (!isStack(revision) || !isFirst(job.run.request)) return undefined;
  const imported = await new ImportedStates(job.services.store).get(revision.name);
  if (!imported) return undefined;
  if (ownBackendIn(revision)) {
    await addNotes(job, ['The state that was imported for it is not used, since it has backend: own.']);
    return undefined;
  }
  const aliases = revision.accounts.flatMap((account) =>
    Object.keys(account.providers).map((provider) => providerTerm(account, provider)),
  );
  const state = mergeImportedStates(imported, revision.nodes, aliases);
  await addNotes(job, [`It starts from what was imported: ${imported.files.map(({ file }) => file).join(', ')}.`]);
  return state;
}
