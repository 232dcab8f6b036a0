import { type Config, entryOf, notUnder, withoutPatterns } from '../../config/config.ts';
import type { Path, Problem } from '../../config/problems.ts';
import type { ListedPlaybook } from '../../config/sections/playbooks/listed.ts';
import { UserError } from '../../lib/user-error.ts';
import { typeDefaults } from '../inputs.ts';
import type { Vendor } from '../sources/vendor.ts';
import { actsInCheckMode } from './check-mode.ts';
import { pinPlaybook } from './pin.ts';

/** Throws one error listing all problems in the listed playbooks and the tasks, and in the policies that name them. */
export async function checkListedPlaybooks(config: Config, vendor: Vendor): Promise<void> {
  const problems: Problem[] = [];
  for (const [name, listed] of Object.entries(config.playbooks)) {
    const found = [...declarationProblems(config, listed), ...(await sourceProblems(listed, vendor))];
    problems.push(...found.map(({ path, message }) => ({ path: ['playbooks', name, ...path], message })));
  }
  for (const [name, task] of Object.entries(config.tasks))
    for (const { path, message } of declarationProblems(config, task))
      problems.push({ path: ['tasks', name, ...path], message });
  const unlisted = (at: Path, patterns?: string[]) =>
    problems.push(...notUnder(config, 'playbooks', [...at, 'policy', 'approvePlaybooks'], withoutPatterns(patterns)));
  unlisted([], config.policy.approvePlaybooks);
  for (const [name, { policy }] of Object.entries(config.brokers)) unlisted(['brokers', name], policy.approvePlaybooks);
  config.refuse(problems);
}

function* declarationProblems(
  config: Config,
  { variables, brokers }: Pick<ListedPlaybook, 'variables' | 'brokers'>,
): Generator<Problem> {
  yield* notUnder(config, 'brokers', ['brokers'], withoutPatterns(brokers));
  for (const { path, message } of typeDefaults(structuredClone(variables), (name) => variables[name]?.default))
    yield { path: ['variables', ...path.slice(1)], message };
  for (const [name, { secret }] of Object.entries(variables)) {
    if (secret && !entryOf(config.secrets, name))
      yield { path: ['variables', name], message: `is a secret, so it needs an entry named ${name} under secrets.` };
  }
}

async function sourceProblems({ source, safeCheck }: ListedPlaybook, vendor: Vendor): Promise<Problem[]> {
  try {
    const pinned = await pinPlaybook(source, vendor.config.folder, vendor);
    const file = safeCheck && pinned && (await actsInCheckMode(pinned, vendor.tree));
    return file ? [{ path: ['safeCheck'], message: `does not hold, as ${file} turns check_mode off.` }] : [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [{ path: ['source'], message: `cannot be used. ${error.message}` }];
  }
}
