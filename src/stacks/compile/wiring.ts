import { z } from 'zod';
import { entryOf } from '../../config/config.ts';
import { checkAgainstSchema, type Path } from '../../config/problems.ts';
import type { ValueType } from '../../config/sections/input-spec.ts';
import { flag, text } from '../../config/values.ts';
import { isContainer } from '../../lib/json.ts';
import { suggest } from '../../lib/nearest.ts';
import { convertToType, portName, TYPE_WORDS } from '../inputs.ts';
import type { NodePorts } from '../kinds/kind.ts';
import { rawExpression, splitAtReferences, wholeReference } from '../references.ts';
import type { StackNode } from '../stack.ts';
import type { Scope } from './scope.ts';

/** A value for one of a node's inputs, and where it is written. */
export interface Wire {
  value: unknown;
  path: Path;
}
export type Wires = Record<string, Wire>;

const blockEntry = z.strictObject({
  variable: text,
  values: z.record(z.string(), z.unknown()),
  /** Pass the value as a list even if there is only one entry. */
  list: z.union([z.boolean(), flag]).default(false),
});

/** A node's `blocks` by the variable that they name, in the order written. */
export function blocksOf(scope: Scope, node: StackNode) {
  const merged = new Map<string, { entries: unknown[]; list: boolean; path: Path }>();
  for (const [index, written] of node.blocks.entries()) {
    const at = ['nodes', node.name, 'blocks', index];
    const checked = checkAgainstSchema(blockEntry, written);
    if ('problems' in checked) {
      scope.problems.push(...checked.problems.map(({ path, message }) => ({ path: [...at, ...path], message })));
      continue;
    }
    const { variable, values, list } = checked.value;
    const known = merged.get(variable) ?? { entries: [], list, path: [...at, 'variable'] };
    merged.set(variable, { ...known, entries: [...known.entries, values], list: known.list || list });
  }
  return merged;
}

/** Returns a node's inputs and blocks, checked against the inputs that it accepts and converted to their types. */
export function wiresOf(scope: Scope, node: StackNode, takes?: NodePorts): Wires {
  const report = (path: Path, message: string) => scope.problems.push({ path, message });
  const wires = new Map<string, Wire>(
    Object.entries(node.inputs).map(([name, value]) => [name, { value, path: ['nodes', node.name, 'inputs', name] }]),
  );
  for (const [name, { entries, list, path }] of blocksOf(scope, node)) {
    if (wires.has(name)) report(path, `names ${name}, which is also under inputs. Keep one of the two.`);
    const asList = list || entries.length > 1 || entryOf(takes ?? {}, name)?.type === 'list';
    wires.set(name, { value: asList ? entries : entries[0], path });
  }

  for (const [name, wire] of wires) {
    const port = takes && entryOf(takes, name);
    const coerced = port?.type ? coerceWireValue(scope, wire.value, port.type) : wire;
    if (takes && !port) report(wire.path, `is not an input of this node. ${suggest(name, Object.keys(takes))}`);
    else if (!takes && !portName.safeParse(name).success) report(wire.path, 'cannot be the name of an input.');
    else if ('fault' in coerced) report(wire.path, coerced.fault);
    else wire.value = coerced.value;
  }
  reportMissing(scope, node, takes ?? {}, [...wires.keys()]);
  return Object.fromEntries(wires);
}

export function reportMissing(scope: Scope, node: StackNode, takes: NodePorts, given: string[]): void {
  const missing = Object.keys(takes).filter((name) => takes[name]?.required && !given.includes(name));
  if (missing.length > 0)
    scope.problems.push({ path: ['nodes', node.name, 'inputs'], message: `lacks a value for ${missing.join(', ')}.` });
}

const isCollection = (type: ValueType) => type === 'list' || type === 'map';

function coerceWireValue(scope: Scope, value: unknown, type: ValueType): { value: unknown } | { fault: string } {
  if (value === null || rawExpression(value) !== undefined) return { value };
  const reference = wholeReference(value);
  if (reference) {
    const has = scope.typeOf(reference);
    if (!has || has === type) return { value };
    if (type === 'list' && !isCollection(has)) return { value: [value] };
    // An output is often a number in a string. Every CloudFormation output is a string.
    const converts = type === 'string' || reference.scope !== 'inputs' || (has === 'integer' && type === 'number');
    if (converts && !isCollection(has) && !isCollection(type)) return { value };
    return { fault: `must be ${TYPE_WORDS[type]}, but ${reference.written} is ${TYPE_WORDS[has]}.` };
  }

  // A single value is accepted for a list of one.
  if (type === 'list' && !isContainer(value)) return { value: [value] };
  const isTemplate = typeof value === 'string' && splitAtReferences(value).some((part) => typeof part !== 'string');
  const typed = isTemplate ? value : convertToType(value, type);
  if (typed !== undefined && (type !== 'map' || isContainer(value))) return { value: typed };
  return { fault: `must be ${TYPE_WORDS[type]}.` };
}
