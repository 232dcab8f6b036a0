import { type Config, entryOf } from '../../config/config.ts';
import type { SecretRef } from '../../config/secret.ts';
import type { ListedPlaybook } from '../../config/sections/playbooks/listed.ts';
import { suggest } from '../../lib/nearest.ts';
import { matchesAny } from '../../lib/patterns.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { type InputSpecs, isRequired, matchInputs, missingInput, missingSecret, parseInputValue } from '../inputs.ts';

/** The arguments of `play`. */
const ARGUMENTS = /^(playbook|limit|tags|check|version|variables)$/i;

export function listedPlaybook({ playbooks = {} }: Partial<Pick<Config, 'playbooks'>>, name: string): ListedPlaybook {
  const listed = entryOf(playbooks, name);
  if (listed) return listed;
  throw new UserError(`muster.yaml lists no playbook named "${name}".`, suggest(name, Object.keys(playbooks)));
}

/** Returns a listed playbook. Refuses it unless it is allowed for the deployment and for every broker in `on`. */
export function playbookFor(config: Config, name: string, deployment: string, on: string[]): ListedPlaybook {
  const listed = listedPlaybook(config, name);
  requireListedFor(`The playbook ${name}`, listed, deployment, on);
  return listed;
}

type Scope = Pick<ListedPlaybook, 'deployments' | 'brokers'>;

/** Refuses a playbook or a task that is limited to other deployments or brokers. */
export function requireListedFor(title: string, listed: Scope, deployment: string, on: string[]): void {
  const { deployments = ['*'], brokers = ['*'] } = listed;
  if (!matchesAny(deployments, deployment))
    throw new Refusal(`${title} is not for ${deployment}.`, `It is for: ${deployments.join(', ')}.`);
  const other = on.find((broker) => !matchesAny(brokers, broker));
  if (other) throw new Refusal(`${title} is not for the broker ${other}.`, `It is for: ${brokers.join(', ')}.`);
}

export const fillVariables = (config: Config, name: string, given: Record<string, string>) =>
  fillDeclared(config, { kind: 'playbook', name, variables: listedPlaybook(config, name).variables }, given);

/** Resolves each variable: from chat, or else its default. Throws one error listing all problems. */
export function fillDeclared(
  config: Config,
  of: { kind: 'playbook' | 'task'; name: string; variables: InputSpecs },
  given: Record<string, string>,
) {
  const { kind, variables } = of;
  const { typed, problems } = matchInputs(variables, given, `${of.name} has no variable`);
  const values: Record<string, unknown> = {};
  const secrets: Record<string, SecretRef> = {};
  for (const [name, spec] of Object.entries(variables)) {
    if (spec.secret) {
      const secret = entryOf(config.secrets, name);
      if (secret) secrets[name] = secret;
      else problems.push(missingSecret(name));
    } else if (!typed.has(name) && isRequired(spec)) {
      problems.push(missingInput(name, spec, ARGUMENTS.test(name) ? `variables="${name}=…"` : undefined));
    } else {
      const result = parseInputValue(typed.get(name) ?? spec.default, spec);
      if ('fault' in result) problems.push(`${name} ${result.fault}.`);
      else values[name] = result.value;
    }
  }
  if (problems.length > 0)
    throw new UserError(problems.join('\n'), `See the ${kind}s and their variables with: catalog`);
  return { values, secrets };
}
