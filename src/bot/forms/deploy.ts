import { entryOf } from '../../config/config.ts';
import { valueText } from '../../features/lifecycle/views/stack.ts';
import type { Services } from '../../runs/services.ts';
import { findStack, readStackVersions, stackNames } from '../../stacks/catalog.ts';
import { type InputSpec, isRequired, parseInputValue, TYPE_WORDS } from '../../stacks/inputs.ts';
import { subjectOfDeployment } from '../context.ts';
import { validVersions } from '../views/catalog.ts';
import { brokerQuestion } from './create.ts';
import { unlessRefused } from './errors.ts';
import {
  byDefault,
  type FormSpecBuilder,
  labelOf,
  pairName,
  type Question,
  questionsFor,
  YES_OR_NO,
} from './questions.ts';

/** The names of the inputs of the stack that a `deploy` is about. */
export async function stackInputKeys(given: Map<string, string>, { config, deployments }: Services): Promise<string[]> {
  const earlier = (await deployments.get(given.get('name') ?? ''))?.stack;
  const name = given.get('stack') ?? earlier?.name ?? '';
  const stack = unlessRefused(() => findStack(config().folder, name, given.get('version') ?? earlier?.version));
  return Object.keys(stack?.inputs ?? {});
}

/** Builds the deploy form. It asks for the name and the stack first, and then for the stack's inputs. */
export const deployFormSpec: FormSpecBuilder = async (answers, context) => {
  const { config, services } = context;
  const named = answers.name ? await services.deployments.get(answers.name) : undefined;
  // The form must not give away that there is a deployment which the sender may not see.
  const found = named && context.may(subjectOfDeployment(named)) ? named : undefined;
  const earlier = found?.stack;
  const name = answers.stack ?? earlier?.name;
  const stack = name && unlessRefused(() => findStack(config.folder, name, answers.version ?? earlier?.version));

  const stacks = stackNames(config.folder);
  const which = {
    choices: stacks,
    required: !found && stacks.length > 0,
    waivable: true,
    placeholder: byDefault(earlier?.name),
  };
  if (!stack || (found && !earlier)) {
    const questions = questionsFor(context, { name: {}, stack: which, ...(answers.version && { version: {} }) });
    return { title: 'Deploy a stack', questions, partial: true };
  }

  const sets = entryOf(config.stacks, stack.name)?.values ?? {};
  const setName = answers.values ?? earlier?.values;
  const set = entryOf(sets, setName ?? '') ?? {};
  const inputs = Object.entries(stack.inputs)
    .filter(([, { secret }]) => !secret)
    .map(([key, spec]): Question => {
      const question = inputQuestion(key, spec);
      const inSet = entryOf(set, key) !== undefined;
      const last = inSet && answers.values ? undefined : entryOf(earlier?.inputs ?? {}, key);
      if (last !== undefined) return { ...question, required: false, placeholder: `Now: ${last}` };
      if (inSet) return { ...question, required: false, placeholder: `From the set ${setName}` };
      return { ...question, waivable: Object.values(sets).some((each) => key in each) };
    });

  const hasSets = Object.keys(sets).length > 0 || answers.values !== undefined;
  const versions = validVersions(readStackVersions(config.folder, stack.name));
  const defaultVersion = earlier?.version ?? unlessRefused(() => findStack(config.folder, stack.name))?.version;
  return {
    title: `Deploy ${stack.name}`,
    questions: [
      ...questionsFor(context, { name: {} }),
      ...inputs,
      ...questionsFor(context, {
        ...(hasSets && { values: { choices: Object.keys(sets), placeholder: byDefault(earlier?.values) } }),
        broker: brokerQuestion(context, found?.broker ?? stack.broker),
        ttl: {},
        stack: which,
        version: { choices: versions, placeholder: byDefault(defaultVersion) },
        ...(answers.ref && { ref: {} }),
        preview: {},
        reason: {},
      }),
    ],
  };
};

export function inputQuestion(key: string, spec: InputSpec): Question {
  const { type, label, description, choices } = spec;
  // A menu selects only one value, so a list input gets a text field.
  const [menu, shape] =
    type === 'list'
      ? [undefined, `${choices ? `Any of ${choices.join(', ')}` : 'Values'}, joined by commas`]
      : [choices ?? (type === 'boolean' ? YES_OR_NO : undefined), labelOf(TYPE_WORDS[type])];
  const isPlain = menu !== undefined || type === 'string';
  return {
    name: pairName('inputs', key),
    key: key.toLowerCase(),
    label: label ?? labelOf(key),
    description: [description?.replace(/\.$/, ''), !isPlain && shape].filter(Boolean).join('. ') || undefined,
    required: isRequired(spec),
    placeholder: isRequired(spec) ? undefined : byDefault(valueText(spec.default)),
    choices: menu,
    check(value) {
      const result = parseInputValue(value, spec);
      return 'fault' in result ? `It ${result.fault}.` : undefined;
    },
  };
}
