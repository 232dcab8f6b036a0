import { join } from 'node:path';
import { parseExactly, stateText } from '../../engines/terraform/exact-json.ts';
import { TerraformFailure } from '../../engines/terraform/failure.ts';
import { type Attributes, editableState } from '../../engines/terraform/state-edits.ts';
import { addressOf } from '../../engines/terraform/state-file.ts';
import { Terraform } from '../../engines/terraform/terraform.ts';
import type { Job } from '../../jobs/job.ts';
import { secretsIn, terraformContext } from '../../jobs/tools.ts';
import type { Revision } from '../../stacks/revision.ts';
import { scratchTerraform } from '../../state/scratch-state.ts';

/** One object in a raw state. */
export interface Instance {
  attributes?: Attributes;
  [field: string]: unknown;
}

/** Replaces each current managed object with what `edit` returns, and removes it if that is undefined. */
export function mapInstances(content: string, edit: (address: string, instance: Instance) => Instance | undefined) {
  const state = editableState.parse(parseExactly(content));
  const resources = state.resources.flatMap((resource) => {
    if (resource.mode !== 'managed') return [resource];
    const instances = resource.instances.flatMap((each) =>
      each.deposed ? [each] : (edit(addressOf(resource, each.index_key), each) ?? []),
    );
    return instances.length > 0 ? [{ ...resource, instances }] : [];
  });
  return stateText({ ...state, resources });
}

export function instancesIn(content: string): Map<string, Instance> {
  const instances = new Map<string, Instance>();
  mapInstances(content, (address, instance) => void instances.set(address, instance));
  return instances;
}

/** A copy of a state that `recover` works on. It goes in and out through Terraform, which may encrypt its own file. */
export class Draft {
  #held?: string;

  private constructor(
    private readonly job: Job,
    private readonly terraform: Terraform,
  ) {}

  static async open(job: Job, revision: Revision): Promise<Draft> {
    await scratchTerraform(job, 'recovered', revision, '');
    const folder = join(job.folder.path, 'recovered', revision.workdir ?? '');
    return new Draft(job, new Terraform(terraformContext(job, folder, revision)));
  }

  /** Runs Terraform on a state, and returns the state after that. */
  async change(state: string | undefined, work: (terraform: Terraform) => Promise<void>): Promise<string | undefined> {
    if (state && state !== this.#held) await this.terraform.pushState(state);
    await work(this.terraform);
    this.#held = await this.terraform.pullState();
    this.job.masker.add(secretsIn(this.#held));
    if (state && !this.#held) throw new TerraformFailure("The worker's copy of the state is empty.", '', true);
    return this.#held;
  }
}

/** Returns whether a Terraform command succeeded. Recovery continues after an error, but a cancel or crash is thrown. */
export async function succeeds(job: Job, command: Promise<unknown>): Promise<boolean> {
  try {
    await command;
    return true;
  } catch (error) {
    if (error instanceof TerraformFailure && !error.abrupt && !job.interrupt.signal.aborted) return false;
    throw error;
  }
}
