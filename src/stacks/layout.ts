import type { EngineName } from '../config/schema.ts';
import type { Backend } from '../config/sections/backend.ts';
import { writeFiles } from '../engines/folder.ts';
import { LOCK_FILE, stateFileIn, WORKSPACES_FOLDER } from '../engines/terraform/state-file.ts';
import { fromKeys, mapValues } from '../lib/objects.ts';
import type { ContentStore } from '../store/content/content.ts';
import { machineNames, overrideVariables } from './cluster/overrides.ts';
import { jsonFile } from './hcl.ts';
import { isStack, ownBackendIn, workspaceOf } from './parts.ts';
import { providersFile } from './providers-file.ts';
import { factsOf } from './references.ts';
import type { ClusterPart, Revision, StackRevision } from './revision.ts';
import { LAST, plainRootInputs } from './root-module.ts';
import { unpackFiles } from './stored-files.ts';
import { variableFor } from './variable-names.ts';

/** By machine name. */
export type UserData = Record<string, string | null>;

/** The backend argument that gives each deployment its own state. */
const STATE_LOCATIONS: Record<Backend['type'], (path: string) => Record<string, string>> = {
  s3: (path) => ({ key: `${path}/terraform.tfstate` }),
  azurerm: (path) => ({ key: `${path}/terraform.tfstate` }),
  gcs: (path) => ({ prefix: path }),
  // PostgreSQL cuts a name at 63 bytes, and the end of the path is what is unique.
  pg: (path) => ({ schema_name: path.replace(/\W/g, '_').slice(-63) }),
};

function clusterVariables(of: ClusterPart, userData: UserData) {
  const machine = (name: string) => ({ user_data: userData[name] ?? null, ...overrideVariables(of, name) });
  return {
    name: of.name,
    id: of.id,
    machines: fromKeys(machineNames(of), machine),
    settings: of.settings,
    tags: of.tags,
    rules: of.rules ?? {},
    public_key: of.publicKey,
    user: of.ssh.user,
    ssh_port: of.ssh.port,
  };
}

function stackVariables(of: StackRevision, userData: UserData) {
  const clusters = of.clusters.map((each) => [
    each.node,
    { ...clusterVariables(each, userData), names: machineNames(each) },
  ]);
  return {
    ...Object.fromEntries(Object.entries(of.values).map(([name, value]) => [variableFor(name), value])),
    muster: {
      ...factsOf(of),
      accounts: Object.fromEntries(of.accounts.map(({ key, settings }) => [key, settings])),
      clusters: Object.fromEntries(clusters),
      uses: mapValues(of.uses, ({ outputs }) => outputs),
    },
  };
}

export const clusterVariablesFile = (of: ClusterPart, userData: UserData = {}): Record<string, string> => ({
  'terraform.tfvars.json': jsonFile(clusterVariables(of, userData)),
});

/** Returns the variables file. Terraform never evaluates JSON variables, so user input stays literal text. */
export function variablesFile(of: Revision, userData: UserData = {}): Record<string, string> {
  if (!isStack(of)) return clusterVariablesFile(of, userData);
  if (of.root) return { [`${LAST}.auto.tfvars.json`]: jsonFile(plainRootInputs(of)) };
  return { 'terraform.tfvars.json': jsonFile(stackVariables(of, userData)) };
}

function backendFile({ type, prefix, settings }: Backend, { name, id }: Revision): string {
  const location = STATE_LOCATIONS[type](`${prefix.replace(/\/+$/, '')}/${name}-${id}`);
  return jsonFile({ terraform: { backend: { [type]: { ...settings, ...location } } } });
}

/** Returns the backend file. A team's root module may declare a backend, which only an override file can replace. */
function backendFiles(of: Revision): Record<string, string | undefined> {
  if (ownBackendIn(of)) return {};
  const brokers = of.backend && backendFile(of.backend, of);
  if (of.workdir === undefined) return { 'backend.tf.json': brokers };
  const local = { workspace_dir: workspaceOf(of) && WORKSPACES_FOLDER };
  return { [`${LAST}_override.tf.json`]: brokers ?? jsonFile({ terraform: { backend: { local } } }) };
}

/** The files that Muster writes for a revision. */
export const moduleFiles = (
  of: Revision,
  engine: EngineName | undefined,
  userData?: UserData,
): Record<string, string | undefined> => ({
  ...of.files,
  ...variablesFile(of, userData),
  ...backendFiles(of),
  ...(isStack(of) && { 'providers.tf': providersFile(of) }),
  // Terraform and OpenTofu use different registry hosts for providers, so neither can use the other's lock file.
  [LOCK_FILE]: (of.engine?.name === engine && of.providerLock) || of.files[LOCK_FILE],
});

/** Where a revision's state lies in its folder, when no backend has it. */
export const stateFileOf = (of: Revision): string => stateFileIn(workspaceOf(of));

/** Writes a revision's files, but not its state. Returns the folder within `tree` where Terraform is to run. */
export async function writeRevision(
  contents: ContentStore,
  tree: string,
  of: Revision,
  engine: EngineName | undefined,
  userData?: UserData,
): Promise<string> {
  const root = await unpackFiles(contents, tree, of);
  await writeFiles(root, moduleFiles(of, engine, userData));
  return root;
}
