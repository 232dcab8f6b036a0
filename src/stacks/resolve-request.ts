import { type Config, entryOf } from '../config/config.ts';
import { type SecretRef, secretRef } from '../config/secret.ts';
import { suggest } from '../lib/nearest.ts';
import { UserError } from '../lib/user-error.ts';
import { type CatalogStack, findStack } from './catalog.ts';
import { chooseRef } from './git-refs.ts';
import { chatSyntaxFor, isRequired, matchInputs, missingInput, missingSecret, parseInputValue } from './inputs.ts';
import type { StackRequest, StackRequestChange } from './request.ts';

export interface ResolvedStackRequest {
  request: StackRequest;
  stack: CatalogStack;
  values: Record<string, unknown>;
  secrets: Record<string, SecretRef>;
}

/**
 * Finds the stack and resolves each input: from chat, or else the named set of values, or else its default. Throws one
 * error listing all problems.
 */
export function resolveStackRequest(
  config: Config,
  change: StackRequestChange,
  earlier?: StackRequest,
): ResolvedStackRequest {
  const name = change.name ?? earlier?.name ?? '';
  if (earlier && name !== earlier.name)
    throw new UserError(`It is a deployment of ${earlier.name}, not of ${name}.`, 'Give the new one another name.');
  const stack = findStack(config.folder, name, change.version ?? earlier?.version);
  const setName = change.values ?? earlier?.values;
  const set = setOf(config, name, setName);

  const chosen = change.refs ?? earlier?.refs;
  const refs = change.ref === undefined ? chosen : chooseRef(stack, change.ref, chosen);

  const { typed: typedNow, problems } = matchInputs(stack.inputs, change.inputs, `${name} has no input`);
  // When the command names a set, the set's values replace inputs that were typed in earlier deploys.
  const kept = Object.entries(earlier?.inputs ?? {}).filter(([key]) => !(change.values && key in set));
  const typed = new Map([...kept, ...typedNow]);

  const values: ResolvedStackRequest['values'] = {};
  const secrets: ResolvedStackRequest['secrets'] = {};
  for (const [input, spec] of Object.entries(stack.inputs)) {
    const inSet = entryOf(set, input);
    const place = `stacks.${name}.values.${setName}.${input}`;
    const reference = secretRef.safeParse(inSet).data;
    if (spec.secret) {
      const secret = reference ?? entryOf(config.secrets, input);
      if (inSet !== undefined && !reference) problems.push(`${place} must be { env: NAME } or { file: PATH }.`);
      else if (secret) secrets[input] = secret;
      else problems.push(missingSecret(input));
      continue;
    }
    const given = typed.get(input) ?? inSet;
    const result = given === undefined ? { value: spec.default } : parseInputValue(given, spec);
    if ('fault' in result) problems.push(`${typed.has(input) ? input : place} ${result.fault}.`);
    else if (given === undefined && isRequired(spec)) problems.push(missingInput(input, spec, chatSyntaxFor(input)));
    else values[input] = result.value;
  }
  if (problems.length > 0) throw new UserError(problems.join('\n'), `See its inputs with: catalog ${name}`);

  const request = { name, version: stack.version, values: setName, inputs: Object.fromEntries(typed) };
  return { request: refs?.length ? { ...request, refs } : request, stack, values, secrets };
}

function setOf(config: Config, stack: string, name: string | undefined): Record<string, unknown> {
  const sets = entryOf(config.stacks, stack)?.values ?? {};
  const set = name === undefined ? {} : entryOf(sets, name);
  if (set) return set;
  throw new UserError(`${stack} has no set of values named "${name}".`, suggest(name ?? '', Object.keys(sets)));
}
