import { BUTTONS_PER_ROW, fieldsOf, listBlocks, textBlocks, withHeading } from '../../cards/blocks.ts';
import type { Block, Button, Card, Span, Text } from '../../cards/card.ts';
import { type Config, entryOf } from '../../config/config.ts';
import type { ListedPlaybook } from '../../config/sections/playbooks/listed.ts';
import type { Task } from '../../config/sections/tasks.ts';
import { valueText } from '../../features/lifecycle/views/stack.ts';
import { type CatalogStack, newestStackVersion, readStackVersions, type StackVersion } from '../../stacks/catalog.ts';
import { chatSyntaxFor, isRequired } from '../../stacks/inputs.ts';

export const validVersions = (versions: StackVersion[]): string[] =>
  versions.flatMap((each) => ('stack' in each ? each.version : []));

/** Returns a stack's catalog entry, with the inputs of the version `shown`, or else of the newest version. */
export function stackEntry(config: Config, name: string, shown?: CatalogStack) {
  const versions = readStackVersions(config.folder, name);
  const newest = newestStackVersion(versions);
  const stack = shown ?? (newest && 'stack' in newest ? newest.stack : undefined);
  return {
    name,
    version: stack?.version ?? null,
    versions: validVersions(versions),
    description: stack?.description ?? '',
    inputs: Object.entries(stack?.inputs ?? {}).map(([input, spec]) => ({
      name: input,
      ...spec,
      required: isRequired(spec),
    })),
    outputs: Object.keys(stack?.outputs ?? {}),
    values: Object.keys(entryOf(config.stacks, name)?.values ?? {}),
    problems: versions.flatMap((each) => ('error' in each ? each.error.problem.split('\n', 1) : [])),
  };
}
type Entry = ReturnType<typeof stackEntry>;

export function stackBlocks(stacks: Entry[]): Block[] {
  const items = stacks.map(({ name, versions, description, inputs, problems }): Text => {
    const takes = inputs.length > 0 && `Inputs: ${inputs.map((input) => input.name).join(', ')}.`;
    const about = [description.replace(/[^.!?]$/, '$&.'), takes, ...problems.map((problem) => `Broken: ${problem}`)];
    return [
      { code: name },
      ` ${[versions.length > 0 && `(${versions.join(', ')})`, ...about].filter(Boolean).join(' ')}`,
    ];
  });
  return withHeading('Stacks', listBlocks(items));
}

export const stackButtons = (stacks: Entry[]): Button[] =>
  stacks
    .filter(({ version }) => version)
    .slice(0, BUTTONS_PER_ROW)
    .map(({ name }) => ({ label: name, command: `catalog ${name}` }));

function inputText(input: Entry['inputs'][number]): Span[] {
  const { name, type, label, description, choices, secret, required } = input;
  const source = required ? 'required' : `default ${valueText(input.default)}`;
  const shape = secret ? 'secret, from the configuration' : `${choices?.join(' | ') ?? type}, ${source}`;
  return [{ code: name }, ` (${shape}) ${[label, description].filter(Boolean).join(': ')}`.trimEnd()];
}

export function stackCard(stack: Entry, root: string): Card {
  const { name, version, versions, description, inputs, outputs, values } = stack;
  const fields = fieldsOf({
    Versions: versions.join(', '),
    'Sets of values': values.join(', '),
    Outputs: outputs.join(', '),
  });
  const needed = inputs
    .filter(({ required, secret }) => required && !secret)
    .map((input) => ` ${chatSyntaxFor(input.name) ?? `${input.name}=`}`);
  const blocks: Block[] = [
    ...textBlocks(description),
    ...listBlocks(inputs.map(inputText)),
    { type: 'fields', fields },
    { type: 'text', text: ['Deploy it with ', { code: `/${root} deploy NAME stack=${name}${needed.join('')}` }] },
  ];
  return {
    tone: 'info',
    title: `${name} ${version}`,
    blocks,
    buttons: [{ label: 'Its deployments', command: `list stack=${name}` }],
  };
}

const listedEntry = (name: string, listed: ListedPlaybook | Task) => ({
  name,
  description: listed.description ?? '',
  variables: Object.entries(listed.variables).map(([name, spec]) => ({ name, ...spec, required: isRequired(spec) })),
  deployments: listed.deployments ?? null,
  brokers: listed.brokers ?? null,
  approval: listed.approval,
});

/** Returns the catalog entry of a playbook that is listed in the configuration. */
export const playbookEntry = (name: string, listed: ListedPlaybook) => ({
  ...listedEntry(name, listed),
  version: listed.source.version ?? null,
});

export const taskEntry = (name: string, task: Task) => ({
  ...listedEntry(name, task),
  role: task.role,
  readOnly: task.readOnly,
});

type ListedEntry = ReturnType<typeof listedEntry> & { version?: string | null; role?: string; readOnly?: boolean };

/** Lists playbooks or tasks. */
export function listedBlocks(heading: string, entries: ListedEntry[]): Block[] {
  const items = entries.map((entry): Text => {
    const { name, description, version, variables, deployments, brokers, approval, role, readOnly } = entry;
    const about = [
      version && `(${version})`,
      description.replace(/[^.!?]$/, '$&.'),
      readOnly && 'Read-only.',
      deployments && `For ${deployments.join(', ')}.`,
      brokers && `On ${brokers.join(', ')}.`,
      role && role !== 'operator' && `Needs the ${role} role.`,
      approval && 'Needs approval.',
      variables.length > 0 && 'Variables:',
    ];
    const takes = variables.flatMap((variable, at) => [at > 0 ? '; ' : ' ', ...inputText(variable)]);
    return [{ code: name }, ` ${about.filter(Boolean).join(' ')}`, ...takes];
  });
  return withHeading(heading, listBlocks(items));
}
