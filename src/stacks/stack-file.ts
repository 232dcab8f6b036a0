import { dirname } from 'node:path';
import { z } from 'zod';
import { readYamlFile } from '../config/files/yaml-file.ts';
import { checkAgainstSchema, type Path, type Problem } from '../config/problems.ts';
import { engineLabel } from '../config/schema.ts';
import { inputSpec } from '../config/sections/input-spec.ts';
import { label, text } from '../config/values.ts';
import { isContainer } from '../lib/json.ts';
import { suggest } from '../lib/nearest.ts';
import { sortByDependencies } from './graph.ts';
import { portName, typeDefaults } from './inputs.ts';
import { commonKeys } from './kinds/kind.ts';
import { KINDS } from './kinds/kinds.ts';
import { expandShorthand, valueAtSteps } from './references.ts';
import type { Stack, StackNode } from './stack.ts';
import { versionText } from './versions.ts';

/** A node's name becomes part of its machines' names. */
const nodeName = z
  .string()
  .regex(/^[a-z]([_-]?[a-z0-9])*$/, 'must start with a letter and hold only a-z, 0-9 and single _ or -');

const MOST_NODES = 500;

export const stackSchema = z.strictObject({
  version: versionText.optional(),
  description: text.optional(),
  /** The broker to use when the command names none. */
  broker: label.optional(),
  /** One of `terraform.engines` in muster.yaml. */
  engine: engineLabel.optional(),
  inputs: z.record(portName, inputSpec).default({}),
  nodes: z
    .record(nodeName, z.record(z.string(), z.unknown()))
    .refine((nodes) => Object.keys(nodes).length > 0, 'must have at least one node')
    .refine((nodes) => Object.keys(nodes).length <= MOST_NODES, `must have at most ${MOST_NODES} nodes`),
  outputs: z.record(portName, z.unknown()).default({}),
});

export const MAY_BE_EMPTY =
  /^(description|inputs|outputs|nodes\.[^.]+\.((inputs|blocks)(\..+)?|(cloudformation|arm)\..+))$/;

const common = z.object(commonKeys);

/** Reads a stack file, and runs every check that needs no other file. */
export function readStack(file: string, shown = file): Stack {
  const yaml = readYamlFile(file, stackSchema, MAY_BE_EMPTY, { keepsTags: true, shown });
  const { value, refuse } = yaml;
  const data = yaml.data();
  const mapAt = (...steps: string[]) => {
    const found = valueAtSteps(data, steps);
    return isContainer(found) ? found : {};
  };

  const problems = [...typeDefaults(value.inputs, (name) => mapAt('inputs', name).default)];
  const nodes = Object.entries(value.nodes).flatMap(([name, written]) => {
    const read = readNode(name, written, mapAt('nodes', name));
    if ('node' in read) return [read.node];
    problems.push(...read.problems.map(({ path, message }) => ({ path: ['nodes', name, ...path], message })));
    return [];
  });
  refuse(problems);

  const outputs = expandShorthandMap(mapAt('outputs'));
  const graph = sortByDependencies(nodes, value.inputs, outputs);
  refuse(graph.problems);
  return { ...value, file, folder: dirname(file), nodes: graph.nodes, edges: graph.edges, outputs, refuse };
}

const expandShorthandMap = (map: unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(map ?? {}).map(([key, item]) => [key, expandShorthand(item, key)]));

function readNode(
  name: string,
  written: Record<string, unknown>,
  data: Record<string, unknown>,
): { node: StackNode } | { problems: Problem[] } {
  const [kind, second] = KINDS.filter((each) => each.name in written);
  const problem = (path: Path, message: string) => ({ problems: [{ path, message }] });
  if (second) return problem([second.name], `cannot be in a ${kind?.name} node. Give it a node of its own.`);
  if (!kind) {
    const kinds = KINDS.map((each) => each.name);
    const other = Object.keys(written).find((key) => !(key in commonKeys));
    return other
      ? problem([other], `is not a kind of node. ${suggest(other, kinds)}`)
      : problem([], `needs one of: ${kinds.join(', ')}.`);
  }

  const checked = checkAgainstSchema(kind.schema, written);
  if ('problems' in checked) return checked;
  const blocks = [data.blocks ?? []].flat().map(expandShorthandMap);
  const keys = { ...common.parse(written), inputs: expandShorthandMap(data.inputs), blocks };
  return { node: { ...keys, name, kind, spec: checked.value, data } };
}
