import { writeFiles } from '../engines/folder.ts';
import type { Terraform } from '../engines/terraform/terraform.ts';
import type { BegunJob, Job } from '../jobs/job.ts';
import { environmentOf, secretsIn, terraformContext } from '../jobs/tools.ts';
import { contentsFor } from '../jobs/vendor.ts';
import { stateFileOf, type UserData, writeRevision } from '../stacks/layout.ts';
import { stateIsElsewhere } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';
import { RemoteTerraform } from './hcp/terraform.ts';
import { withMadeFiles } from './made-files.ts';
import { localTerraform } from './workspace-terraform.ts';

/** Terraform's commands that change neither a cloud nor a state. */
export type Planner = Pick<Terraform, 'init' | 'initForSavedPlan' | 'plan' | 'lookUp' | 'pullState'>;

/** Returns all of Terraform's commands, for a run that has passed the gate. */
export const executorOf = (_job: BegunJob, planner: Planner): Terraform => planner as Terraform;

/**
 * Returns the Terraform runner for a folder. Any folder other than the deployment's own is a scratch copy, and runs on
 * the worker even if the deployment uses HCP Terraform.
 */
export function terraformFor(job: Job, revision: Revision, folder = job.folder.module): Planner {
  const setting = terraformContext(job, folder, revision);
  const { hcp } = revision;
  if (!hcp || folder !== job.folder.module) return localTerraform(setting, revision);
  return new RemoteTerraform(setting, job, { ...revision, hcp }, () => environmentOf(job, revision));
}

/** Writes a revision and a state into a Terraform folder, and runs `terraform init`. */
export async function prepareModule(
  job: Job,
  revision: Revision,
  state: string | undefined,
  userData?: UserData,
): Promise<Planner> {
  job.masker.add(secretsIn(state));
  await writeRevision(contentsFor(job), job.folder.tree, revision, job.worker.engine.name, userData);
  await job.folder.enter(revision.workdir);
  await writeFiles(job.folder.module, { [stateFileOf(revision)]: stateIsElsewhere(revision) ? undefined : state });
  const terraform = terraformFor(job, revision);
  await withMadeFiles(job, job.folder.tree, () => terraform.init(job.sourceEnvironment));
  return terraform;
}
