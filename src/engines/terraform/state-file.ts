import { z } from 'zod';
import { isContainer, parseJson } from '../../lib/json.ts';
import { markedStrings } from './attributes.ts';

export const STATE_FILE = 'terraform.tfstate';
/** The local backend's `workspace_dir`. With a state in the default folder, `init` would ask to migrate it. */
export const WORKSPACES_FOLDER = 'terraform.tfstate.workspaces';
/** Where the local backend keeps a workspace's state. */
export const stateFileIn = (workspace?: string, folder = WORKSPACES_FOLDER): string =>
  workspace ? `${folder}/${workspace}/${STATE_FILE}` : STATE_FILE;
/** Where Terraform puts a state that its backend would not take. */
export const ERRORED_STATE_FILE = 'errored.tfstate';
export const PLAN_FILE = 'muster.tfplan';
export const LOCK_FILE = '.terraform.lock.hcl';

/** The output through which a stack shares values. Each entry has its own `sensitive` flag. */
export const SHARED_OUTPUT = 'muster_shared';

const pathStep = z.object({
  value: z.union([z.string(), z.object({ value: z.unknown() }).transform(({ value }) => String(value))]),
});

const stateJson = z.object({
  serial: z.number(),
  lineage: z.string(),
  outputs: z.record(z.string(), z.object({ value: z.unknown(), sensitive: z.boolean().default(false) })).default({}),
  resources: z.array(
    z.object({
      module: z.string().optional(),
      mode: z.string(),
      type: z.string(),
      name: z.string(),
      instances: z.array(
        z.object({
          index_key: z.union([z.string(), z.number()]).optional(),
          deposed: z.string().optional(),
          status: z.string().optional(),
          attributes: z.record(z.string(), z.unknown()).default({}),
          sensitive_attributes: z.array(z.array(pathStep)).catch([]),
        }),
      ),
    }),
  ),
});

export interface StateResource {
  address: string;
  type: string;
  key?: string | number;
  id?: string;
  /** Its creation failed part-way, so the next plan replaces it. */
  tainted: boolean;
  attributes: Record<string, unknown>;
  /** The paths of the attributes that Terraform marks as sensitive. */
  sensitive?: string[][];
}

export interface State {
  serial: number;
  lineage: string;
  resources: StateResource[];
  outputs: Record<string, { value: unknown; sensitive: boolean }>;
  /** The values that Terraform marks as sensitive. */
  secrets: string[];
}

export function addressOf(
  { module, type, name }: { module?: string; type: string; name: string },
  key: unknown,
): string {
  return [module, type, name].filter(Boolean).join('.') + (key === undefined ? '' : `[${JSON.stringify(key)}]`);
}

const managedIn = ({ resources }: z.infer<typeof stateJson>, withDeposed: boolean): StateResource[] =>
  resources
    .filter(({ mode }) => mode === 'managed')
    .flatMap((resource) =>
      resource.instances
        .filter(({ deposed }) => withDeposed || !deposed)
        .map(({ index_key: key, attributes, status, sensitive_attributes: paths }) => ({
          address: addressOf(resource, key),
          type: resource.type,
          key,
          id: typeof attributes.id === 'string' ? attributes.id : undefined,
          tainted: status === 'tainted',
          attributes,
          sensitive: paths.map((path) => path.map(({ value }) => value)),
        })),
    );

/** Returns every object that a state tracks, including the deposed ones that a replacement has yet to delete. */
export function objectsIn(text: string | undefined): StateResource[] {
  const state = stateJson.safeParse(parseJson(text ?? '')).data;
  return state ? managedIn(state, true) : [];
}

/** Returns nothing for text that is not a whole state, as a file is while Terraform rewrites it. */
export function readState(text: string | undefined): State | undefined {
  const state = stateJson.safeParse(parseJson(text ?? '')).data;
  if (!state) return undefined;
  const resources = managedIn(state, false);
  const { serial, lineage, outputs } = state;
  const { [SHARED_OUTPUT]: shared, ...others } = outputs;
  const sensitive = [
    ...Object.values({ ...others, ...stateJson.shape.outputs.safeParse(shared?.value).data }).flatMap(
      ({ value, sensitive }) => (sensitive ? [value] : []),
    ),
    ...state.resources
      .flatMap(({ instances }) => instances)
      .flatMap(({ attributes, sensitive_attributes: paths }) =>
        paths.map((path) => path.reduce<unknown>((parent, step) => childOf(parent, step.value), attributes)),
      ),
  ];
  return { serial, lineage, resources, outputs, secrets: [...markedStrings(sensitive, true)] };
}

const childOf = (parent: unknown, key: string): unknown => unwrapped(isContainer(parent) ? parent[key] : undefined);

/**
 * Returns the value inside a {value, type} wrapper. A state wraps dynamically typed values this way, and the paths to
 * sensitive values skip the wrapper.
 */
export function unwrapped(child: unknown): unknown {
  if (!isContainer(child) || Object.keys(child).sort().join() !== 'type,value') return child;
  return Array.isArray(child.type) || ['string', 'number', 'bool'].includes(String(child.type)) ? child.value : child;
}
