import { z } from 'zod';
import type { Config } from '../../config/config.ts';
import type { Path } from '../../config/problems.ts';
import type { ValueType } from '../../config/sections/input-spec.ts';
import { listOf, names, text } from '../../config/values.ts';
import type { Play } from '../playbooks/play.ts';
import type { Root, SshSettings } from '../revision.ts';
import type { Vendor } from '../sources/vendor.ts';
import type { StepList } from '../steps/step-list.ts';

/** An input or an output of a node. One with no type takes anything. */
export interface NodePort {
  type?: ValueType;
  required?: boolean;
}
export type NodePorts = Record<string, NodePort>;

/** The keys that every node may have. */
export const commonKeys = {
  description: text.optional(),
  /** A node with resources in several clouds names a broker for each. */
  broker: names.optional(),
  region: text.optional(),
  inputs: z.record(z.string(), z.unknown()).default({}),
  blocks: listOf(z.record(z.string(), z.unknown())).default([]),
  depends_on: names.default([]),
};

/**
 * A node's position in its stack, and the compiler functions that its kind may call. A "term" is an HCL expression as
 * source text.
 */
export interface NodeContext {
  name: string;
  /** The node's name, prefixed with the names of the enclosing components, such as `metrics.db`. */
  path: string;
  /** The folder of its stack's file, where relative paths start. */
  folder: string;
  config: Config;
  vendor: Vendor;
  /** Terms for the deployment's name and id, and for the tags of this node's broker. */
  deployment: { name: string; id: string; tags: string };
  /** Stops compiling this node with a problem at one of its keys. `message` is printed after the key's name. */
  refuse(path: Path, message: string): never;
  /** Returns a key of the node as plain data. Numbers and booleans are typed, and `!Ref` becomes `{ '!Ref': … }`. */
  data(key: string): unknown;
  /** Checks the node's inputs and blocks against `takes`, if given, and returns a term for each. */
  inputs(takes?: NodePorts): Record<string, string>;
  /** Like `inputs`, for a node that runs after the apply. The worker finds the values under the node's path. */
  inputsForLater(): void;
  /** Returns a term for each needed provider's configuration. Refuses a cloud that none of the node's brokers is on. */
  providers(needed: string[]): Record<string, string>;
  /** The term for `depends_on`. Undefined if the node has no dependencies. */
  dependsOn?: string;
  /** Puts a file beside the generated Terraform, and returns a term for its path. */
  attach(name: string, content: string): string;
  /** Returns the full paths of the nodes named under `key`. Refuses a node that cannot have machines. */
  hosts(key: string, nodes: string[]): string[];
}

/** What a node adds to its stack. */
export interface CompiledNode {
  /** Terraform blocks. */
  hcl?: string;
  /** The prefix of the node's resource addresses, such as `module.network`. */
  address?: string;
  /** Absent if the outputs cannot be known before the plan. */
  outputs?: NodePorts;
  /** The term for one of its outputs. */
  output?(name: string): string;
  /** What runs after the apply. */
  play?: Play;
  stepList?: StepList;
  /** A folder that runs as Terraform's root, and the files to add to it. */
  root?: Omit<Root, 'shared'> & { folder: string; files: Record<string, string> };
  /** Where the folder may have a state that Muster does not use. */
  unusedState?: string;
  /** The aliased providers that its module is given, such as `aws.west`. */
  aliases?: string[];
  /** SSH settings for the node's machines that override the broker's. */
  ssh?: Partial<SshSettings>;
}

export interface NodeKind<Spec = unknown> {
  /** The key that makes a node of this kind. */
  name: string;
  /** The whole node: a strict object with `commonKeys` and the kind's own. */
  schema: z.ZodType<Spec>;
  build(node: Spec, context: NodeContext): Promise<CompiledNode>;
}

export const defineKind = <Spec>(kind: NodeKind<Spec>): NodeKind<Spec> => kind;
