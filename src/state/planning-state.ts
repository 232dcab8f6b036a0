import { ImportedStates } from '../deployments/imported-states.ts';
import { writeFiles } from '../engines/folder.ts';
import { readState, STATE_FILE } from '../engines/terraform/state-file.ts';
import type { Job } from '../jobs/job.ts';
import { addNotes } from '../jobs/notes.ts';
import { currentState } from '../jobs/tools.ts';
import { isFirst } from '../runs/run.ts';
import { mergeImportedStates } from '../stacks/imported-state/merge.ts';
import type { UserData } from '../stacks/layout.ts';
import { isStack, stateIsElsewhere } from '../stacks/parts.ts';
import { providerTerm } from '../stacks/providers-file.ts';
import type { Revision } from '../stacks/revision.ts';
import { refuseEncryptedState } from './encryption.ts';
import { type Planner, prepareModule } from './executor.ts';
import { RemoteTerraform } from './hcp/terraform.ts';
import { scratchTerraform } from './scratch-state.ts';

/** Returns the state with facts that Terraform cannot read itself, such as that a machine is gone. */
export type StateEdit = (state: string) => Promise<string> | string;

interface Prepared {
  terraform: Planner;
  /**
   * Set if the plan needs a state that the backend does not have. `planner` plans on a copy of that state, and the
   * backend's version, `replaces`, stays as it is until the run has begun.
   */
  edited?: { state: string; planner: Planner; replaces: string };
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
  edit?: StateEdit,
): Promise<Prepared> {
  const imported = await importedStateFor(job, revision);
  const terraform = await prepareModule(job, revision, imported ?? (await currentState(job)), userData);
  await refuseEncryptedState(job, revision);

  if (imported && terraform instanceof RemoteTerraform) {
    // The workspace is new, and is deleted again unless this run applies.
    await terraform.pushState(imported);
    return { terraform };
  }
  if (!stateIsElsewhere(revision)) {
    const state = edit && (await job.folder.localState());
    if (state) await writeFiles(job.folder.module, { [STATE_FILE]: await edit(state) });
    return { terraform };
  }
  if (!imported && !edit) return { terraform };

  const stored = await terraform.pullState();
  const state = imported ?? (stored && (await edit?.(stored)));
  if (!state || state === stored) return { terraform };
  const planner = await scratchTerraform(job, 'planned', revision, state, userData);
  return { terraform, edited: { state, planner, replaces: versionOf(stored) } };
}

/** The state that `muster state import` left for a first deploy to start from. */
async function importedStateFor(job: Job, revision: Revision): Promise<string | undefined> {
  if (!isStack(revision) || !isFirst(job.run.request)) return undefined;
  const imported = await new ImportedStates(job.services.store).get(revision.name);
  if (!imported) return undefined;
  const aliases = revision.accounts.flatMap((account) =>
    Object.keys(account.providers).map((provider) => providerTerm(account, provider)),
  );
  const state = mergeImportedStates(imported, revision.nodes, aliases);
  await addNotes(job, [`It starts from what was imported: ${imported.files.map(({ file }) => file).join(', ')}.`]);
  return state;
}
