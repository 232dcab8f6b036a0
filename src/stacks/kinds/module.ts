import { z } from 'zod';
import type { Problem } from '../../config/problems.ts';
import { text } from '../../config/values.ts';
import { suggest } from '../../lib/nearest.ts';
import { fromKeys, mapValues } from '../../lib/objects.ts';
import { declaredWires } from '../compile/declared-inputs.ts';
import type { CompilerNodeContext } from '../compile/node-context.ts';
import { type ModuleType, readModuleType } from '../module-types.ts';
import type { ModuleContract } from '../sources/modules/contract.ts';
import { defineKind } from './kind.ts';
import { callKeys, callModule } from './terraform.ts';

export const kind = defineKind({
  name: 'module',
  schema: z.strictObject({ ...callKeys, module: text }),
  async build(node, context: CompilerNodeContext) {
    const type = readModuleType(context.config.folder, node.module);
    const fetched = await context.vendor.module(type, type.folder);
    if (fetched) type.refuse([...moduleTypeMismatches(type, fetched.contract)]);

    const fixed = mapValues(type.fixed, (value) => ({ value, path: ['nodes', context.name, 'module'] }));
    const wires = { ...declaredWires(context, type.inputs), ...fixed };
    return { ...(await callModule(context, node, fetched, wires)), outputs: fromKeys(type.outputs, () => ({})) };
  },
});

/** Yields the places where a module type does not match its module's variables and outputs. */
export function* moduleTypeMismatches(type: ModuleType, { variables, outputs }: ModuleContract): Generator<Problem> {
  const [takes, gives] = [Object.keys(variables), Object.keys(outputs)];
  for (const section of ['inputs', 'fixed'] as const) {
    for (const name of Object.keys(type[section]).filter((each) => !takes.includes(each)))
      yield { path: [section, name], message: `is not a variable of the module. ${suggest(name, takes)}` };
  }
  const unset = takes.filter((name) => variables[name]?.required && !(name in type.inputs || name in type.fixed));
  if (unset.length > 0) yield { path: ['inputs'], message: `lacks ${unset.join(', ')}, which the module needs.` };
  for (const name of type.outputs.filter((each) => !gives.includes(each)))
    yield {
      path: ['outputs'],
      message: `names "${name}", which is not an output of the module. ${suggest(name, gives)}`,
    };
}
