import { entryOf } from '../config/config.ts';
import { isContainer } from '../lib/json.ts';
import { literal } from './hcl.ts';
import { evaluate, factsOf, type Reference, referencesIn, valueAtSteps } from './references.ts';
import type { SharedValue, StackRevision } from './revision.ts';

// When a team's folder runs as Terraform's root, Muster itself evaluates its inputs and outputs.

/** Starts the name of each file that Muster adds to a root. Terraform reads files by name, and the last one wins. */
export const LAST = '~muster';

type Outputs = Record<string, SharedValue>;
type Secrets = Record<string, string>;

function lookUp(of: StackRevision, { scope, name, steps }: Reference, secrets: Secrets, outputs: Outputs): SharedValue {
  const key = `${scope}.${name}`;
  if (key in of.secrets) return { value: secrets[key], sensitive: true };
  if (scope === 'inputs') return { value: valueAtSteps(of.values[name], steps), sensitive: false };
  if (scope === 'muster') return { value: entryOf(factsOf(of), name), sensitive: false };

  const [output, ...within] = steps;
  const { value = null, sensitive = false } = entryOf(entryOf(of.uses, name)?.outputs ?? outputs, String(output)) ?? {};
  return { value: valueAtSteps(value, within), sensitive };
}

function evaluateAll(of: StackRevision, written: Record<string, unknown>, secrets: Secrets, outputs: Outputs) {
  return Object.entries(written).map(([name, value]) => ({
    name,
    value: evaluate(value, (reference) => lookUp(of, reference, secrets, outputs).value),
    sensitive: [...referencesIn(value)].some(({ reference }) => lookUp(of, reference, secrets, outputs).sensitive),
  }));
}

/** The root's variables that hold no secret. */
export function plainRootInputs(of: StackRevision): Record<string, unknown> {
  const plain = evaluateAll(of, of.root?.inputs ?? {}, {}, {}).filter(({ sensitive }) => !sensitive);
  return Object.fromEntries(plain.map(({ name, value }) => [name, value]));
}

const argumentText = (value: unknown): string => (isContainer(value) ? literal(value) : String(value));

/** Returns the root's `-backend-config` arguments, quoted as for a shell. */
export const backendArguments = (of: StackRevision, secrets: Secrets): string[] =>
  (of.root?.backend?.config ?? [])
    .flatMap((entry) =>
      typeof entry === 'string'
        ? entry
        : evaluateAll(of, entry, secrets, {}).map(({ name, value }) => `${name}=${argumentText(value)}`),
    )
    .map((argument) => `-backend-config='${argument.replaceAll("'", `'\\''`)}'`);

/**
 * Adds a root's workspace, secret variables and backend arguments to its brokers' environment. Unlike a command line,
 * an environment is hidden from the worker's other users.
 */
export function rootEnvironment(of: StackRevision, secrets: Secrets, env: Record<string, string>) {
  const { inputs = {}, workspace, env: defaults } = of.root ?? {};
  const hidden = evaluateAll(of, inputs, secrets, {}).filter(({ sensitive }) => sensitive);
  const forInit = [env.TF_CLI_ARGS_init ?? [], backendArguments(of, secrets)].flat().join(' ');
  return {
    ...defaults,
    ...env,
    ...Object.fromEntries(hidden.map(({ name, value }) => [`TF_VAR_${name}`, argumentText(value)])),
    ...(workspace && { TF_WORKSPACE: workspace }),
    ...(forInit && { TF_CLI_ARGS_init: forInit }),
  };
}

/** The names of the root's variables that are lists or maps, which the environment has as HCL. */
export const structuredRootInputs = (of: StackRevision): string[] =>
  evaluateAll(of, of.root?.inputs ?? {}, {}, {}).flatMap(({ name, value }) => (isContainer(value) ? [name] : []));

/** The stack's outputs and its playbooks' inputs, given the root's own outputs. */
export const sharedByRoot = (of: StackRevision, secrets: Secrets, outputs: Outputs): Outputs =>
  Object.fromEntries(evaluateAll(of, of.root?.shared ?? {}, secrets, outputs).map(({ name, ...rest }) => [name, rest]));
