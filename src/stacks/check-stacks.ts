import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Config, entryOf } from '../config/config.ts';
import { isLocated, type Problem } from '../config/problems.ts';
import { secretRef } from '../config/secret.ts';
import { suggest } from '../lib/nearest.ts';
import { UserError } from '../lib/user-error.ts';
import { type CatalogStack, readStackVersions, stackNames } from './catalog.ts';
import { compileStack } from './compile/stack.ts';
import { type InputSpecs, parseInputValue } from './inputs.ts';
import { moduleTypeMismatches } from './kinds/module.ts';
import { moduleTypeFiles, readModuleType } from './module-types.ts';
import { checkListedPlaybooks } from './playbooks/check-listed.ts';
import { Vendor } from './sources/vendor.ts';
import { pinProfiles } from './steps/of-profiles.ts';

/**
 * Returns the problems in the stacks, module types, profiles' steps, listed playbooks and sets of values. Remote
 * sources are not fetched.
 */
export async function checkStacks(config: Config): Promise<string[]> {
  const folder = await mkdtemp(join(tmpdir(), 'muster-validate-'));
  const tools = { env: {}, log: () => {}, mask: () => {} };
  const [tree, scratch] = [join(folder, 'tree'), join(folder, 'scratch')];
  const vendor = new Vendor({ config, tree, scratch, offline: true, tools });
  const problems: string[] = [];
  try {
    for (const name of moduleTypeFiles(config.folder).keys())
      problems.push(...(await problemsOf(() => checkType(config, vendor, name))));
    for (const name of Object.keys(config.profiles))
      problems.push(...(await problemsOf(() => pinProfiles(config, [name], vendor))));
    problems.push(...(await problemsOf(() => checkListedPlaybooks(config, vendor))));
    const validStacks: CatalogStack[] = [];
    for (const stackVersion of stackNames(config.folder).flatMap((name) => readStackVersions(config.folder, name))) {
      if ('error' in stackVersion) problems.push(stackVersion.error.problem);
      else validStacks.push(stackVersion.stack);
    }
    for (const [at, stack] of validStacks.entries()) {
      const { engines } = config.terraform;
      const named = stack.engine && entryOf(engines, stack.engine);
      if (stack.engine && !named) {
        const message = `is not under terraform.engines in muster.yaml. ${suggest(stack.engine, Object.keys(engines))}`;
        problems.push(...(await problemsOf(() => stack.refuse([{ path: ['engine'], message }]))));
        continue;
      }
      // OpenTofu reads other files than Terraform.
      const own =
        named &&
        new Vendor({ config, tree: `${tree}-${at}`, scratch, offline: true, tools, engine: { name: named.engine } });
      problems.push(...(await checkOnAnyBroker(config, own || vendor, stack)));
    }
    problems.push(...(await problemsOf(() => config.refuse([...checkSets(config, validStacks)]))));
    return problems.flatMap((problem) => problem.split('\n'));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function problemsOf(check: () => unknown, about = ''): Promise<string[]> {
  try {
    await check();
    return [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return (isLocated(error) ? error.problem : about + error.message).split('\n');
  }
}

async function checkType(config: Config, vendor: Vendor, name: string): Promise<void> {
  const type = readModuleType(config.folder, name);
  const fetched = await vendor.module(type, type.folder).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    type.refuse([{ path: ['source'], message: `cannot be used. ${error.message}` }]);
  });
  if (fetched) type.refuse([...moduleTypeMismatches(type, fetched.contract)]);
}

/**
 * Returns a stack's problems. `deploy` can choose the broker, so a stack is invalid only if it compiles on no broker.
 * The problems returned are those of the broker that came closest.
 */
async function checkOnAnyBroker(config: Config, vendor: Vendor, stack: CatalogStack): Promise<string[]> {
  const { name, version, inputs, broker: own } = stack;
  const names = Object.keys(config.brokers);
  if (own && !names.includes(own))
    return problemsOf(() => stack.refuse([{ path: ['broker'], message: `names no broker. ${suggest(own, names)}` }]));

  const samples = Object.entries(inputs).flatMap(([input, spec]) => {
    const sample = parseInputValue(spec.default ?? spec.choices?.[0] ?? (spec.type === 'integer' ? 1 : []), spec);
    const hasSample = spec.default !== undefined || spec.choices || spec.type === 'integer';
    return hasSample && !spec.secret && 'value' in sample ? [[input, sample.value]] : [];
  });
  const resolved = { stack, request: { name, version, inputs: {} }, values: Object.fromEntries(samples), secrets: {} };
  const deployment = { name: 'a', id: 'validate', publicKey: '' };

  let closest: string[] | undefined;
  for (const broker of own ? [own] : new Set([config.defaultBroker ?? [], names].flat())) {
    const problems = await problemsOf(
      () => compileStack(resolved, { config, vendor, broker, deployment }),
      `${stack.file}: `,
    );
    if (problems.length === 0) return [];
    const distance = (lines: string[]) => lines.length + lines.filter((line) => /needs a broker on/.test(line)).length;
    if (!closest || distance(problems) < distance(closest)) closest = problems;
  }
  return closest ?? [];
}

/** Checks the named sets of values. All versions of a stack share a set, so a value need be valid for only one. */
function* checkSets(config: Config, validStacks: CatalogStack[]): Generator<Problem> {
  const known = stackNames(config.folder);
  for (const [name, { values: sets }] of Object.entries(config.stacks)) {
    if (!known.includes(name)) yield { path: ['stacks', name], message: `is not a stack. ${suggest(name, known)}` };
    const versions = validStacks.filter((stack) => stack.name === name).map(({ inputs }) => inputs);
    if (versions.length === 0) continue;
    for (const [set, values] of Object.entries(sets)) {
      for (const [input, value] of Object.entries(values)) {
        const message = problemInSet(versions, input, value);
        if (message) yield { path: ['stacks', name, 'values', set, input], message };
      }
    }
  }
}

function problemInSet(versions: InputSpecs[], input: string, value: unknown): string | undefined {
  const specs = versions.flatMap((inputs) => entryOf(inputs, input) ?? []);
  if (specs.length === 0) return `is not an input. ${suggest(input, versions.flatMap(Object.keys))}`;
  const problems = specs.map((spec) => {
    if (spec.secret)
      return secretRef.safeParse(value).success ? '' : 'is a secret, so it must be { env: NAME } or { file: PATH }.';
    const parsed = parseInputValue(value, spec);
    return 'fault' in parsed ? `${parsed.fault}.` : '';
  });
  return problems.includes('') ? undefined : problems[0];
}
