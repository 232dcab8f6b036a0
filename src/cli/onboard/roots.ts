import { basename, dirname, join, relative } from 'node:path';
import type { EngineName } from '../../config/schema.ts';
import { UserError } from '../../lib/user-error.ts';
import { type ModuleContract, readContract } from '../../stacks/sources/modules/contract.ts';
import { type HclBody, readModuleFiles } from '../../stacks/sources/modules/module-files.ts';
import { withPresets } from '../../stacks/sources/modules/presets.ts';
import { isWithin } from '../../stacks/sources/paths.ts';
import type { Repository } from './repository.ts';

export interface RootFolder {
  /** From the top of the repository, which is `.` itself. */
  path: string;
  contract: ModuleContract;
  readsWorkspace: boolean;
}

/** Something in the repository that gets no stack. */
export interface Skipped {
  path: string;
  reason: string;
}

const TERRAFORM_FILE = /(^|\/)[^./][^/]*\.(tf|tofu)(\.json)?$/;
const MODULES_FOLDER = /(^|\/)[_.]?(\w+[-_])?modules?(\/|$)/;
export const SAMPLES_FOLDER = /(^|\/)(examples?|samples?|tests?|fixtures|testdata|molecule)(\/|$)/;

const OTHER_TOOLS: [RegExp, string][] = [
  [/^terragrunt(\.stack)?\.hcl(\.json)?$/, 'Terragrunt'],
  [/^cdktf\.json$/, 'CDK for Terraform'],
  [/\.(tfstack|tfcomponent|tfdeploy)\.hcl$/, 'Terraform Stacks'],
  [/^atmos\.ya?ml$/, 'Atmos'],
  [/^Pulumi\.ya?ml$/, 'Pulumi'],
];

/** Tells root folders from modules. `declared` are the folders that atlantis.yaml names. */
export async function findRoots(repository: Repository, engine: EngineName, declared: string[]) {
  const { folder: top, files, subfolder } = repository;
  const skipped = new Map<string, string>();
  for (const file of files) {
    const tool = OTHER_TOOLS.find(([pattern]) => pattern.test(basename(file)))?.[1];
    if (tool) skipped.set(dirname(file), `It is run by ${tool}, and Muster runs only plain Terraform and OpenTofu.`);
  }

  const read = new Map<string, Promise<HclBody[]>>();
  const called = new Set<string>();
  const candidates: RootFolder[] = [];
  for (const path of new Set(files.filter((file) => TERRAFORM_FILE.test(file)).map(dirname))) {
    if (skipped.has(path)) continue;
    const family: HclBody[][] = [];
    const open = async (folder: string) => {
      const each = relative(top, folder) || '.';
      if (!isWithin(top, folder)) throw new UserError(`It calls ${each}, which is outside the repository.`, '');
      // An example calls the root folder that it shows, which does not make that folder a module.
      if (each !== path && !SAMPLES_FOLDER.test(path)) called.add(each);
      const bodies = read.get(each) ?? readModuleFiles(folder, each, engine);
      read.set(each, bodies);
      family.push(await bodies);
      return bodies;
    };
    try {
      const contract = await withPresets(await readContract(join(top, path), open), join(top, path), path);
      const readsWorkspace = /\b(terraform|tofu)\.workspace\b/.test(JSON.stringify(family));
      candidates.push({ path, contract, readsWorkspace });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      skipped.set(path, `${error.problem} ${error.nextStep}`.trim());
    }
  }

  for (const path of declared) {
    if (!skipped.has(path) && !candidates.some((root) => root.path === path))
      skipped.set(path, 'atlantis.yaml names it, but it has no Terraform files.');
  }

  const isModule = ({ path, contract: { backend } }: RootFolder) =>
    // Modules for Terragrunt have an empty backend block.
    Object.keys(backend?.settings ?? {}).length === 0 && (MODULES_FOLDER.test(path) || (!backend && called.has(path)));
  const isWanted = (path: string) => isWithin(join(top, subfolder), join(top, path));
  const roots = candidates.filter((root) => {
    if (!isWanted(root.path)) return false;
    const isNamed = root.path === subfolder || declared.includes(root.path);
    if (!isNamed && isModule(root)) return false;
    const reason = reasonToSkip(root, isNamed);
    if (reason) skipped.set(root.path, reason);
    return !reason;
  });
  const listed = [...skipped].map(([path, reason]): Skipped => ({ path, reason }));
  return { roots, skipped: listed.filter(({ path }) => isWanted(path)) };
}

function reasonToSkip({ path, contract: { backend } }: RootFolder, isNamed: boolean): string | undefined {
  if (backend?.type === 'cloud' || backend?.type === 'remote')
    return 'Its state is in an HCP Terraform workspace, which Muster cannot share. Write its stack, and move the state with muster state import.';
  if (SAMPLES_FOLDER.test(path) && !backend && !isNamed)
    return 'It looks like an example or a test. To take it, run muster onboard on that folder.';
  return undefined;
}
