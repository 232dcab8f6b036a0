import { join } from 'node:path';
import { withRevision } from '../deployments/from-state.ts';
import type { Machine } from '../deployments/machines/machines.ts';
import { readIfThere, writeFiles } from '../engines/folder.ts';
import type { Terraform } from '../engines/terraform/terraform.ts';
import type { BegunJob, Job } from '../jobs/job.ts';
import { currentState, secretsIn } from '../jobs/tools.ts';
import { contentsFor } from '../jobs/vendor.ts';
import { UserError } from '../lib/user-error.ts';
import { stateFileOf, type UserData, variablesFile, writeRevision } from '../stacks/layout.ts';
import { ownBackendIn, stateIsElsewhere, withoutBackend } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import { executorOf, type Planner, prepareModule, terraformFor } from './executor.ts';
import { withMadeFiles } from './made-files.ts';
import { refuseOtherLineage, requireUnchanged } from './own-state.ts';
import { recordState } from './state-keeper.ts';

/** On a copy of the state, a refresh and an import change nothing that is kept. */
type ScratchTerraform = Planner & Pick<Terraform, 'refresh' | 'import'>;

const scratchFolder = (job: Job, name: string, { workdir = '' }: Revision) => join(job.folder.path, name, workdir);

/** Lays a revision out in a folder of this name, with no backend and with a copy of a state. */
export async function scratchTerraform(
  job: Job,
  name: string,
  revision: Revision,
  state: string,
  userData?: UserData,
): Promise<ScratchTerraform> {
  const folder = scratchFolder(job, name, revision);
  job.masker.add(secretsIn(state));
  const local = withoutBackend(revision);
  await writeRevision(contentsFor(job), join(job.folder.path, name), local, job.worker.engine.name, userData);
  await writeFiles(folder, { [stateFileOf(revision)]: state });
  const terraform = terraformFor(job, local, folder);
  await withMadeFiles(job, join(job.folder.path, name), () => terraform.init(job.sourceEnvironment));
  return terraform as ScratchTerraform;
}

/** A scratch copy of a deployment's state. With any backend, the real state is unchanged until `save` is called. */
export class ScratchState {
  readonly #folder: string;

  private constructor(
    private readonly job: Job,
    private revision: Revision,
    /** The state as it was when the copy was made. */
    readonly original: string,
    readonly terraform: ScratchTerraform,
    private readonly backend?: Planner,
  ) {
    this.#folder = scratchFolder(job, 'draft', revision);
  }

  static async open(job: Job, revision: Revision): Promise<ScratchState> {
    const backend = stateIsElsewhere(revision) ? await prepareModule(job, revision, undefined) : undefined;
    const state = await (backend ? backend.pullState() : currentState(job));
    if (!state) throw new UserError(`${revision.name} has no state yet.`, `Build it with: update ${revision.name}`);
    refuseOtherLineage(await job.deployment(), state);
    return new ScratchState(job, revision, state, await scratchTerraform(job, 'draft', revision, state), backend);
  }

  async read(): Promise<string> {
    const state = (await readIfThere(join(this.#folder, stateFileOf(this.revision)))) ?? '';
    this.job.masker.add(secretsIn(state));
    return state;
  }

  write(state: string): Promise<void> {
    this.job.masker.add(secretsIn(state));
    return writeFiles(this.#folder, { [stateFileOf(this.revision)]: state });
  }

  /** Switches to another revision's variables. The Terraform templates are unchanged. */
  revise(revision: Revision): Promise<void> {
    this.revision = revision;
    return writeFiles(this.#folder, variablesFile(revision));
  }

  /** Stores the state, the revision and the deployment record together. `mark` makes a final edit to each machine. */
  async save(job: BegunJob, mark: (machine: Machine) => Machine = (machine) => machine): Promise<Machine[]> {
    const { revision, backend } = this;
    const { deployments, states } = job.services;
    const state = await this.read();
    if (backend && ownBackendIn(revision)) await requireUnchanged(backend, revision, this.original);
    if (backend) await executorOf(job, backend).pushState(state);
    return job.commit(async (tx) => {
      tx.durable = true;
      if (!backend) await states.save(tx, job.folder.owner, state);
      deployments.revisions.put(tx, revision.id, revision);
      deployments.put(tx, withRevision(await job.deployment(tx), revision));
      await recordState(job, tx, revision, state);
      await job.advanceGeneration(tx);
      return job.updateMachines(tx, mark);
    });
  }
}
