import type { z } from 'zod';
import type { YamlFile } from '../config/files/yaml-file.ts';
import type { InputSpecs } from './inputs.ts';
import type { commonKeys, NodeKind } from './kinds/kind.ts';
import type { NodeEdge } from './revision.ts';

export interface StackNode extends z.infer<z.ZodObject<typeof commonKeys>> {
  name: string;
  kind: NodeKind;
  /** The node as parsed by its kind's schema. */
  spec: unknown;
  /** The whole node as plain data. */
  data: Record<string, unknown>;
}

export interface Stack extends Pick<YamlFile<unknown>, 'refuse'> {
  file: string;
  folder: string;
  version?: string;
  description?: string;
  broker?: string;
  engine?: string;
  inputs: InputSpecs;
  /** In dependency order. */
  nodes: StackNode[];
  edges: NodeEdge[];
  outputs: Record<string, unknown>;
}
