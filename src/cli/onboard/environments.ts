import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { readTextFile } from '../../config/files/text-file.ts';
import { isAutoLoaded, isVariableFile } from '../../engines/terraform/variable-files.ts';
import { isWithin } from '../../stacks/sources/paths.ts';
import type { Repository } from './repository.ts';
import type { RootFolder } from './roots.ts';

/** One way in which a root folder is planned. Each has a state of its own. Paths start at the root folder. */
export interface Environment {
  /** Such as `prod`, where one folder serves several environments. */
  name?: string;
  /** The name that the team already has for this folder and environment. */
  stackName?: string;
  workspace?: string;
  varFiles: string[];
  /** Files, and maps of arguments. */
  backendConfig: (string | Record<string, string>)[];
  notes: string[];
  /** Why it gets no stack. */
  problem?: string;
}

const BACKEND_FILE = /\.tfbackend$|backend.*\.(hcl|conf|config|tfvars)$/;
const SAMPLE_FILE = /\b(example|sample|template)s?\b/;
/** Words in a file's path that do not name an environment. */
const FILLER =
  /\b(terraform|tfvars|tfbackend|json|hcl|conf|configs?|backends?|vars|variables|values|envs?|environments?|workspaces?|auto|s3|gcs|azurerm|common|shared|globals?|defaults?|base|secrets?)\b/g;

/** `env/prod.tfvars`, `envs/prod/terraform.tfvars` and `backend-prod.hcl` are all for `prod`. Empty for a shared file. */
const environmentOf = (file: string): string =>
  file
    .replace(/_(vars|backend)\b|\b(vars|backend)_/g, ' ')
    .replace(FILLER, ' ')
    .split(/[ ./]+/)
    .map((word) => word.replace(/^-+|-+$/g, ''))
    .filter(Boolean)
    .join('-');

/** Infers a root folder's environments from the names of its variable files and backend files, and from the clone. */
export function environmentsOf(root: RootFolder, repository: Repository): Environment[] {
  const own = filesOf(root, repository).filter((file) => !SAMPLE_FILE.test(file));
  const backendFiles = root.contract.backend ? own.filter((file) => BACKEND_FILE.test(file)) : [];
  const varFiles = own.filter((file) => isVariableFile(file) && !BACKEND_FILE.test(file) && !isAutoLoaded(file));
  const filesFor = (name: string, files: string[]) =>
    [...new Set(['', name])].flatMap((each) => files.filter((file) => environmentOf(file) === each));

  const workspaces = workspacesInClone(root, repository);
  const [ofBackends, ofVariables] = [backendFiles.map(environmentOf), varFiles.map(environmentOf)];
  const names = [...new Set([...ofVariables, ...ofBackends, ...workspaces])].filter(Boolean);
  const unpaired = (of: string[], others: string[]) => of.filter((name) => name && !others.includes(name));
  // With prod.tfbackend and production.tfvars, prod's state would be planned with the variables' defaults.
  const [lonelyBackends, lonelyVariables] = [unpaired(ofBackends, ofVariables), unpaired(ofVariables, ofBackends)];
  const doubtful =
    lonelyBackends.length > 0 && lonelyVariables.length > 0 ? [...lonelyBackends, ...lonelyVariables] : [];
  return (names.length > 0 ? names.sort() : ['']).map((name) => {
    const hasOwnBackend = ofBackends.includes(name);
    const isGuess = !workspaces.includes(name) && !hasOwnBackend && (root.readsWorkspace || names.length > 1);
    const workspace = name && (isGuess || workspaces.includes(name)) ? name : undefined;
    return {
      name: names.length > 1 || workspace ? name : undefined,
      workspace,
      varFiles: filesFor(name, varFiles),
      backendConfig: filesFor(name, backendFiles),
      problem: doubtful.includes(name)
        ? `The backend files and variable files of ${doubtful.join(', ')} do not pair up by name. Write those stacks yourself.`
        : undefined,
      notes: workspace && isGuess ? [`The workspace ${name} is inferred from a file's name.`] : [],
    };
  });
}

/** The files below a root folder, without those of the root folders and modules inside it. */
function filesOf({ path }: RootFolder, { files }: Repository): string[] {
  const code = files.filter((file) => /\.(tf|tofu)(\.json)?$|terragrunt\.hcl$/.test(file)).map(dirname);
  const inner = [...new Set(code)].filter((each) => each !== path && isWithin(path, each));
  return files
    .filter((file) => isWithin(path, file) && !inner.some((folder) => isWithin(folder, file)))
    .map((file) => relative(path, file))
    .filter((file) => !/(^|\/)tests?\//.test(file) && !basename(file).startsWith('.'));
}

/** The selected workspace, and those with a local state. */
function workspacesInClone({ path }: RootFolder, { clone }: Repository): string[] {
  if (!clone) return [];
  const [selected, local] = [join(clone, path, '.terraform/environment'), join(clone, path, 'terraform.tfstate.d')];
  const names = [
    existsSync(selected) ? [readTextFile(selected).trim()] : [],
    existsSync(local) ? readdirSync(local) : [],
  ];
  return names.flat().filter((name) => name !== 'default');
}

/** The variable files that Terraform would read in the clone, but that git does not have. */
export function uncommittedVariableFiles({ path }: RootFolder, { clone, files }: Repository): string[] {
  const names = clone && existsSync(join(clone, path)) ? readdirSync(join(clone, path)) : [];
  return names.filter((name) => isAutoLoaded(name) && !files.includes(join(path, name)));
}
