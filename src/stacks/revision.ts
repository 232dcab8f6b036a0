import { z } from 'zod';
import { knownErrors, machineShape, metadataService } from '../clouds/cloud.ts';
import { cloudAccess } from '../clouds/credentials.ts';
import { settingValues } from '../clouds/settings.ts';
import { engineName } from '../config/schema.ts';
import { secretRef } from '../config/secret.ts';
import { backend } from '../config/sections/backend.ts';
import { hcp } from '../config/sections/hcp.ts';
import { healLimits } from '../config/sections/heal.ts';
import { joinMethod } from '../config/sections/join.ts';
import { sshAddress } from '../config/sections/ssh.ts';
import { type Content, content } from '../store/content/content.ts';
import { clusterSpec } from './cluster/cluster.ts';
import { CLUSTER_MODULE } from './cluster/render.ts';
import { play } from './playbooks/play.ts';
import { stackRequest } from './request.ts';
import { gitSource, otherRef } from './sources/commits.ts';
import { stepListSchema, storedBastion } from './steps/step-list.ts';

const strings = z.record(z.string(), z.string());
const values = z.record(z.string(), z.unknown());
const login = { port: z.number(), user: z.string() };

/** `label` is its name under `terraform.engines`. The default engine has none. */
export const engineVersion = z.object({ name: engineName, version: z.string(), label: z.string().optional() });

const sshSettings = z.object({
  ...login,
  address: sshAddress,
  wait: z.number(),
  bastion: storedBastion.optional(),
  /** For machines that do not take the deployment's own key. */
  key: secretRef.optional(),
});
export type SshSettings = z.infer<typeof sshSettings>;

const identity = { name: z.string(), id: z.string(), publicKey: z.string() };

/** How one machine differs from its cluster's settings. */
const override = z
  .object({
    size: z.string(),
    /** Merged over the template's tags. Null removes a tag. */
    tags: z.record(z.string(), z.string().nullable()),
    securityGroups: z.array(z.string()),
    /** An adopted instance's original attributes, under the names that `machine.keeps` in cloud.yaml gives. */
    adopted: values,
  })
  .partial();
export type Override = z.infer<typeof override>;

/** What `drift accept`, `drift adopt` and `machine remove` have added to a revision. */
const acceptedDriftFields = {
  /** By machine name. */
  overrides: z.record(z.string(), override).optional(),
  /** The rules of a security group as its provider spells them, by the group's address. */
  rules: z.record(z.string(), values).optional(),
  /** Gaps in the machine numbers, in ascending order. They do not count towards `spec.count`. */
  holes: z.array(z.number()).optional(),
  /** The numbers of the machines that `machine remove` took out. No later machine gets one of them. */
  removed: z.array(z.number()).optional(),
};

/** A group of identical machines: a standalone cluster, or one node of a stack. `name` is the machine names' prefix. */
const clusterPart = z.object({
  ...identity,
  module: z.string().default(CLUSTER_MODULE),
  /** The next three are set only for a stack's node. `declared` is the stack file's count, before any `scale`. */
  node: z.string().optional(),
  broker: z.string().optional(),
  declared: z.number().optional(),
  spec: clusterSpec,
  finder: strings.optional(),
  settings: settingValues,
  sizes: z.object({ small: z.string(), medium: z.string(), large: z.string() }),
  tags: strings,
  sshKeys: z.array(z.string()),
  join: joinMethod.default('ansible'),
  /** The profiles' user-data. Muster's own part holds a token, so it is generated again for each plan. */
  userData: z.array(z.string()).default([]),
  ssh: sshSettings,
  access: cloudAccess,
  machine: machineShape,
  api: z.string().optional(),
  metadata: metadataService.optional(),
  errors: knownErrors,
  /** Set if the cluster heals automatically. */
  heal: healLimits.optional(),
  ...acceptedDriftFields,
});
export type ClusterPart = z.infer<typeof clusterPart>;

export const storedFiles = z.object({
  /** What was vendored. */
  archive: content.optional(),
  /** The folder in the vendored tree that is Terraform's root module, if it is not the top folder. */
  workdir: z.string().optional(),
  /** The modules that `init` fetched for the vendored ones. */
  fetched: content.optional(),
});
export type StoredFiles = z.infer<typeof storedFiles>;

export const contentOf = ({ archive, fetched }: StoredFiles): (Content | undefined)[] => [archive, fetched];

/** The fields needed to write any deployment out as a Terraform folder. */
const folder = {
  files: strings,
  ...storedFiles.shape,
  /** The step lists, in the order of their nodes. */
  routines: z.array(stepListSchema).optional(),
  /** Where its state is kept, if not in Redis. Both are chosen once, when the deployment is created. */
  backend: backend.optional(),
  hcp: hcp.optional(),
  /** `engine` and `providerLock` are set once the revision has been planned. */
  engine: engineVersion.optional(),
  providerLock: z.string().optional(),
};

const clusterRevision = clusterPart.extend(folder);
export type ClusterRevision = z.infer<typeof clusterRevision>;

/** One provider configuration: a broker and its provider settings. Stored under `accounts`. */
const providerConfig = z.object({
  /** The configuration's alias, unless it is the default one. */
  key: z.string(),
  isDefault: z.boolean(),
  broker: z.string(),
  settings: settingValues,
  access: cloudAccess,
  /** Sources by local name. */
  providers: strings,
  /** The cloud's provider.tf. */
  configuration: z.string().optional(),
  machine: machineShape,
  errors: knownErrors,
  /** Set when no node uses this configuration any more. It stays only until its resources have been deleted. */
  retired: z.boolean().optional(),
});
export type ProviderConfig = z.infer<typeof providerConfig>;

const placedNode = z.object({
  path: z.string(),
  kind: z.string(),
  /** The prefix of the node's resource addresses. Empty for a module that runs as the root. */
  address: z.string().optional(),
  broker: z.string(),
  /** The keys of the provider configurations that the node's resources use. */
  accounts: z.array(z.string()),
  cloud: z.string(),
  aliases: z.array(z.string()).optional(),
  /** Where the node's folder may have a state that Muster does not use. */
  unusedState: z.string().optional(),
  /** The SSH settings for the node's machines, if it has any. */
  ssh: sshSettings,
});
export type PlacedNode = z.infer<typeof placedNode>;

/** The node `to` depends on the node `from`. `via` is the output that it reads, or else `depends_on` or `hosts`. */
const nodeEdge = z.object({ from: z.string(), to: z.string(), via: z.string() });
export type NodeEdge = z.infer<typeof nodeEdge>;

export const sharedValue = z.object({ value: z.unknown(), sensitive: z.boolean() });
export type SharedValue = z.infer<typeof sharedValue>;

/** The backend that a root folder declares, when the state stays there. */
const ownBackend = z.object({
  type: z.string(),
  /** For `-backend-config`: files relative to the root, and unevaluated arguments. */
  config: z.array(z.union([z.string(), values])),
  /** A digest of all that says which state is meant. */
  location: z.string(),
});
export type OwnBackend = z.infer<typeof ownBackend>;

const root = z.object({
  inputs: values,
  shared: values,
  /** Absent for `default`. */
  workspace: z.string().optional(),
  backend: ownBackend.optional(),
  /** Environment variables, which the broker's own override. */
  env: strings.optional(),
  /** The names in the folder's `required_providers`. Absent if the folder configures its own providers. */
  declared: z.array(z.string()).optional(),
});
export type Root = z.infer<typeof root>;

const stackRevision = z.object({
  ...identity,
  ...folder,
  stack: stackRequest,
  /** The stack's own repository comes first. Absent from formats 1 to 3. */
  sources: z.array(gitSource).optional(),
  otherRefs: z.array(otherRef).optional(),
  /** The inputs' values, except the secret ones. */
  values,
  /** By `inputs.NAME` or `secrets.NAME`. */
  secrets: z.record(z.string(), secretRef),
  accounts: z.array(providerConfig),
  nodes: z.array(placedNode),
  /** Only for the diagram, so no digest and no comparison of revisions includes them. Older revisions have none. */
  edges: z.array(nodeEdge).optional(),
  clusters: z.array(clusterPart),
  plays: z.array(play),
  /** The other deployments that this one reads, by node, with their outputs at compile time. */
  uses: z.record(z.string(), z.object({ name: z.string(), outputs: z.record(z.string(), sharedValue) })),
  /**
   * Set when a team's module runs as the root. There is then no generated Terraform to evaluate references, so the
   * inputs and shared values are stored unevaluated.
   */
  root: root.optional(),
  errors: knownErrors,
});
export type StackRevision = z.infer<typeof stackRevision>;

/** All that a deployment was last applied with. It can be checked, scaled and destroyed from this alone. */
export const revision = z.union([clusterRevision, stackRevision]);
export type Revision = ClusterRevision | StackRevision;
