import { readdir } from 'node:fs/promises';
import { isAutoLoaded } from '../../../engines/terraform/variable-files.ts';
import { isContainer } from '../../../lib/json.ts';
import { mapValues } from '../../../lib/objects.ts';
import { mapStrings } from '../../references.ts';
import type { ModuleContract } from './contract.ts';
import { type HclBody, readBody } from './module-files.ts';

/** Returns the .tfvars files that Terraform loads automatically, in its order. The last to set a variable wins. */
const variableFilesIn = (names: string[]): string[] =>
  names
    .filter(isAutoLoaded)
    .sort()
    .sort((a, b) => Number(a.includes('.auto.')) - Number(b.includes('.auto.')));

/** Whether a value was parsed exactly. The HCL parser returns an expression as `${…}`, and rounds a long number. */
function isExact(value: unknown, isJson: boolean): boolean {
  if (isContainer(value)) return Object.values(value).every((item) => isExact(item, isJson));
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isJson || !/(?<!\$)\$\{|(?<!%)%\{/.test(String(value));
}

/** Unescapes `$${` and `%%{`, which the HCL parser leaves escaped. */
const unescaped = (value: unknown) => mapStrings(value, (text) => text.replace(/([$%])\1\{/g, '$1{'));

/** Returns a module's contract with the values of one variables file as the defaults. */
export function withValues(contract: ModuleContract, file: string, values: HclBody): ModuleContract {
  const isJson = file.endsWith('.json');
  const variables = mapValues(contract.variables, (variable, name) => {
    if (!Object.hasOwn(values, name)) return variable;
    const value = values[name];
    const preset = { file, isExact: isExact(value, isJson) };
    return { ...variable, required: false, default: isJson ? value : unescaped(value), preset };
  });
  return { ...contract, variables };
}

/** A module's contract, with the values of its own variables files as the defaults. */
export async function withPresets(declared: ModuleContract, folder: string, shown: string): Promise<ModuleContract> {
  let contract = declared;
  for (const file of variableFilesIn(await readdir(folder)))
    contract = withValues(contract, file, await readBody(folder, file, shown));
  return contract;
}
