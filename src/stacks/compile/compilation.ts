import type { Config } from '../../config/config.ts';
import type { Path } from '../../config/problems.ts';
import type { Play } from '../playbooks/play.ts';
import type { ClusterPart, NodeEdge, PlacedNode, SharedValue, StackRevision } from '../revision.ts';
import type { ProviderLocks } from '../sources/modules/lock-file.ts';
import type { Source, Vendor } from '../sources/vendor.ts';
import type { Stack } from '../stack.ts';
import type { StepList } from '../steps/step-list.ts';
import type { ProviderConfigs } from './provider-configs.ts';

/** One compilation: what it is given, and what its nodes have added so far. */
export interface Compilation {
  config: Config;
  vendor: Vendor;
  /** The outermost stack's `engine`. */
  engine?: string;
  deployment: Pick<StackRevision, 'name' | 'id' | 'publicKey'>;
  previous?: StackRevision;
  /** Another deployment's outputs. Absent under `muster validate`. */
  outputsOf?(deployment: string): Promise<Record<string, SharedValue>>;
  /** Reads a component's stack. Returns undefined for a remote archive under `muster validate`. */
  loadComponent(source: Source, from: string): Promise<Stack | undefined>;

  accounts: ProviderConfigs;
  files: Record<string, string>;
  /** What the modules' lock files say, with the first node that says it. */
  locks: Record<string, ProviderLocks[string] & { node: string }>;
  secrets: StackRevision['secrets'];
  uses: StackRevision['uses'];
  nodes: PlacedNode[];
  edges: NodeEdge[];
  clusters: ClusterPart[];
  plays: Play[];
  stepLists: StepList[];
  components: number;
}

/** An error at one path in the stack file. It stops the compilation of that node only. */
export class CompileError extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}

/** Thrown under `muster validate` when a node's structure depends on an input that has no value until a deploy. */
export class UndecidedInputError extends Error {}
