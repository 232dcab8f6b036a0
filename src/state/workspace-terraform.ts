import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { runCommand, type TerraformContext } from '../engines/terraform/command.ts';
import type { Plan } from '../engines/terraform/plan.ts';
import { type PlanGoal, Terraform } from '../engines/terraform/terraform.ts';
import { UserError } from '../lib/user-error.ts';
import { backendTypeOf, workspaceOf } from '../stacks/parts.ts';
import type { Revision } from '../stacks/revision.ts';

const IN_DEFAULT = { TF_WORKSPACE: 'default' };

/**
 * Terraform in a named workspace of a backend. Most backends create the selected workspace at any command, even at
 * `init` or `state pull`. Here only `pushState` does.
 */
export class WorkspaceTerraform extends Terraform {
  #exists = false;

  constructor(
    context: TerraformContext,
    private readonly workspace: string,
  ) {
    super(context);
  }

  override init(own: Record<string, string> = {}): Promise<void> {
    return super.init({ ...own, ...IN_DEFAULT });
  }

  async exists(): Promise<boolean> {
    if (this.#exists) return true;
    const unsupervised = { ...this.context, supervision: undefined };
    const listed = await runCommand(unsupervised, ['workspace', 'list', '-no-color'], {
      capture: true,
      env: IN_DEFAULT,
    });
    this.#exists = listed.split('\n').some((line) => line.slice(2) === this.workspace);
    return this.#exists;
  }

  override async plan(goal?: PlanGoal): Promise<Plan> {
    if (await this.exists()) return super.plan(goal);
    throw new UserError(
      `The backend no longer has the workspace ${this.workspace}.`,
      "Restore its state from the backend's history, or send deploy to start from an empty one.",
    );
  }

  override async pullState(): Promise<string | undefined> {
    return (await this.exists()) ? super.pullState() : undefined;
  }

  /** With a local backend, these write their backup to the default `workspace_dir`, whichever one is set. */
  override async editState(verb: 'rm' | 'mv', ...addresses: string[]): Promise<void> {
    await mkdir(join(this.context.folder, 'terraform.tfstate.d', this.workspace), { recursive: true, mode: 0o700 });
    await super.editState(verb, ...addresses);
  }

  override async pushState(content: string): Promise<void> {
    if (!(await this.exists()))
      await runCommand(this.context, ['workspace', 'new', '-no-color', this.workspace], { capture: true });
    await super.pushState(content);
  }
}

/** Returns the Terraform that runs a revision on this machine. */
export function localTerraform(context: TerraformContext, revision: Revision): Terraform {
  const workspace = backendTypeOf(revision) && workspaceOf(revision);
  return workspace ? new WorkspaceTerraform(context, workspace) : new Terraform(context);
}
