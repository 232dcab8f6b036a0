import { z } from 'zod';
import { settingValues } from '../clouds/settings.ts';
import { account, platformName } from '../config/sections/account.ts';
import { shown } from '../secrets/shown.ts';
import { clusterSpec } from '../stacks/cluster/cluster.ts';
import { item } from '../stacks/mappers/item.ts';
import { prefixOf } from '../stacks/parts.ts';
import { stackRequest } from '../stacks/request.ts';
import { gitSource } from '../stacks/sources/commits.ts';
import { recordedAccounts } from './accounts.ts';
import { drift } from './drift/drift.ts';
import { lastPlay } from './last-play.ts';
import { lifetime } from './lifetime.ts';
import { machine, stepMarks } from './machines/machines.ts';
import { pendingJoinTokens } from './machines/pending-joins.ts';
import { personalKey } from './personal-keys.ts';
import { healing } from './remedies.ts';
import { revisionEntries } from './revision-history.ts';
import { schedule } from './schedule.ts';
import { tracking } from './tracking.ts';
import { unapplied } from './unapplied.ts';
import { unfinishedRoll } from './unfinished-roll.ts';

/** A channel on one platform. */
export const place = z.object({ platform: platformName, channel: z.string() });
export type Place = z.infer<typeof place>;

/** A cluster's scan scope, and the rules of its security groups as the state has them. */
const watch = z.object({
  scope: settingValues,
  rules: z.array(z.object({ id: z.string(), address: z.string(), rules: z.array(z.string()) })),
});

/** A cluster as it is stored in its deployment's record. */
const clusterRecord = z.object({
  node: z.string().optional(),
  name: z.string(),
  /** What its resources are tagged with. */
  id: z.string(),
  broker: z.string(),
  count: z.number(),
  /** A stack's node has these three from its first apply by this release. */
  module: z.string().optional(),
  size: z.string().optional(),
  region: z.string().optional(),
  watch: watch.optional(),
});
export type ClusterRecord = z.infer<typeof clusterRecord>;

export const deployment = z.object({
  name: z.string(),
  /** Distinguishes the deployment from an earlier one of the same name, in Redis and in the cloud. */
  id: z.string(),
  broker: z.string(),
  /** The other brokers that a stack's nodes use. Acting on the deployment needs rights on these too. */
  brokers: z.array(z.string()).optional(),
  accounts: recordedAccounts.optional(),
  /** The channel in which the deployment was created. Its alerts go there. */
  home: place,
  createdBy: account,
  createdAt: z.number(),
  /** For a stack, this holds only the total machine count of its clusters. */
  spec: clusterSpec,
  stack: stackRequest.optional(),
  sources: z.array(gitSource).optional(),
  tracking: tracking.optional(),
  /** With `backend: own`, a digest that says which state it uses. */
  stateLocation: z.string().optional(),
  /** With `backend: own`, the lineage of that state while it has resources. */
  stateLineage: z.string().optional(),
  /** The node whose move to or from the root may be in the backend's state, though its revision is not stored yet. */
  movingNode: z.string().optional(),
  clusters: z.array(clusterRecord).optional(),
  size: z.string().optional(),
  region: z.string().optional(),
  /** The ports that its settings open to everyone. */
  publicPorts: z.array(z.string()).optional(),
  /** Grows with every change to its state, so a plan made at another generation is stale. 0 until the first apply. */
  generation: z.number(),
  revisions: revisionEntries.optional(),
  machines: z.array(machine),
  invitations: pendingJoinTokens.optional(),
  resources: shown(z.array(z.object({ address: z.string(), id: z.string().optional(), tainted: z.boolean() }))),
  /** What mappers made of its resources. */
  items: z.array(item).optional(),
  /** By `ansible` node. */
  plays: z.record(z.string(), lastPlay).optional(),
  /** The last `play` of each listed playbook, not counting runs in check mode. */
  playbooks: z.array(lastPlay.pick({ git: true, succeeded: true }).extend({ name: z.string() })).optional(),
  /** The steps that run one time for a whole cluster, by node and id. */
  stepsDone: stepMarks.optional(),
  /** The commits that the deployment's playbook steps are pinned to. */
  pins: z.array(z.object({ step: z.string(), version: z.string(), commit: z.string() })).optional(),
  /** `uses` names the deployments whose outputs this one reads. `usedBy` names those that read its outputs. */
  uses: z.array(z.string()).optional(),
  usedBy: z.array(z.string()).optional(),
  /** The run whose apply began and has not ended cleanly. Once that run is over, only `recover` clears this. */
  unsettledBy: z.string().optional(),
  unapplied: unapplied.optional(),
  rolling: unfinishedRoll.optional(),
  /** A run was to run steps or playbooks, and no run has got through all that are due since. */
  unconfigured: z.boolean().optional(),
  /** The keys of its creator and of those it is shared with. They are in no revision, so no rollback restores one. */
  personalKeys: z.array(personalKey).optional(),
  /** Removed keys, which a machine that is `keysOutdated` may still have. */
  removedKeys: z.array(personalKey).optional(),
  protectedBy: account.optional(),
  lifetime: lifetime.optional(),
  schedule: schedule.optional(),
  healing: healing.optional(),
  watch: watch.optional(),
  drift: drift.optional(),
});
export type Deployment = z.infer<typeof deployment>;

/** Returns a stack's cluster nodes, or the single cluster of a deployment that is not a stack. */
export function clusterRecordsOf(of: Deployment): ClusterRecord[] {
  const { name, id, broker, spec, size, region, watch } = of;
  return of.stack ? (of.clusters ?? []) : [{ name, id, broker, count: spec.count, size, region, watch }];
}

export const brokersOf = ({ broker, brokers = [] }: Pick<Deployment, 'broker' | 'brokers'>): string[] => [
  broker,
  ...brokers,
];

/** What the names of its machines begin with. */
export const prefixesOf = (of: Deployment): string[] => [
  ...clusterRecordsOf(of).map(({ name }) => name),
  ...of.machines.map(({ name }) => prefixOf(name)),
];
