// Limits from Discord's documentation, which hold with or without the OpenAPI file. Each check lists what is broken.

const MESSAGE_KEYS = [
  'content',
  'embeds',
  'components',
  'allowed_mentions',
  'attachments',
  'flags',
  'nonce',
  'enforce_nonce',
];
const NAME = /^[-_'\p{L}\p{N}\p{sc=Deva}\p{sc=Thai}]{1,32}$/u;

const over = (what, size, limit) => size > limit && `${what}: ${size} is over ${limit}`;
const outside = (what, text, limit) => (text ? over(what, String(text).length, limit) : `${what} is empty`);
const repeats = (what, values) => new Set(values).size < values.length && `${what} is repeated`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const embedTexts = (embed) =>
  [
    embed.author?.name,
    embed.title,
    embed.description,
    ...(embed.fields ?? []).flatMap(({ name, value }) => [name, value]),
    embed.footer?.text,
  ].filter(Boolean);

export function messageProblems(body, files) {
  const { content = '', embeds = [], components = [], attachments = [], allowed_mentions: allowed } = body;
  const buttons = components.flatMap((row) => row.components);
  return [
    ...Object.keys(body).map((key) => !MESSAGE_KEYS.includes(key) && `unknown key ${key}`),
    over('content', content.length, 2000),
    over('embeds', embeds.length, 10),
    over('text of all embeds', embeds.flatMap(embedTexts).join('').length, 6000),
    ...embeds.flatMap((embed) => [
      embedTexts(embed).length === 0 && 'an embed is empty',
      over('embed title', embed.title?.length, 256),
      over('embed description', embed.description?.length, 4096),
      over('embed fields', embed.fields?.length, 25),
    ]),
    ![content, ...embeds.flatMap(embedTexts)].join('\n').isWellFormed() && 'half of a surrogate pair',
    over('rows', components.length, 5),
    ...components.map((row) => over('buttons in a row', row.components.length, 5)),
    ...buttons.flatMap((button) => [outside('label', button.label, 80), outside('custom_id', button.custom_id, 100)]),
    repeats(
      'custom_id',
      buttons.map((button) => button.custom_id),
    ),
    over('nonce', body.nonce?.length, 25),
    over('allowed users', allowed?.users?.length, 100),
    allowed?.parse?.includes('users') && allowed.users?.length > 0 && 'allowed_mentions both parses and lists users',
    over('attachments', Math.max(attachments.length, files.length), 10),
    ...files.map((file) => over('file', file.bytes, 10 * 2 ** 20)),
  ].filter(Boolean);
}

const characters = (entry) => entry.name.length + entry.description.length + sum((entry.options ?? []).map(characters));

function entryProblems({ name, description, type, autocomplete, options = [] }, depth) {
  return [
    (!NAME.test(name) || name !== name.toLowerCase()) && `bad name ${name}`,
    outside(`description of ${name}`, description, 100),
    over(`options of ${name}`, options.length, 25),
    repeats(
      `an option of ${name}`,
      options.map((option) => option.name),
    ),
    options.some((option, at) => option.required && at > 0 && !options[at - 1].required) && 'required after optional',
    autocomplete && ![3, 4, 10].includes(type) && `${name} cannot be completed`,
    ((type === 2 && depth > 1) || (type === 1 && depth > 2)) && `${name} is nested too deep`,
    ...options.flatMap((option) => entryProblems(option, depth + 1)),
  ];
}

export const commandProblems = (commands) =>
  [
    over('commands', commands.length, 100),
    repeats(
      'a command',
      commands.map(({ name }) => name),
    ),
    ...commands.flatMap((command) => [over('command text', characters(command), 8000), ...entryProblems(command, 0)]),
  ].filter(Boolean);

export const choiceProblems = (choices, option) =>
  [
    over('choices', choices.length, 25),
    ...choices.flatMap(({ name, value }) => [
      outside('choice name', name, 100),
      over('choice value', String(value).length, 100),
      typeof value !== (option.type === 3 ? 'string' : 'number') && `choice ${name} has the wrong type`,
    ]),
  ].filter(Boolean);

const controlProblems = ({ type, custom_id, value = '', placeholder = '', max_length = 4000, options, ...rest }) => [
  outside('custom_id', custom_id, 100),
  over('placeholder', placeholder.length, type === 3 ? 150 : 100),
  over('value', value.length, max_length),
  over('max_length', max_length, 4000),
  rest.label && 'a control within a label has a label of its own',
  type === 3 && (rest.required ?? true) && rest.min_values === 0 && 'a required menu has min_values 0',
  type === 3 && (options.length === 0 ? 'a menu is empty' : over('options', options.length, 25)),
  ...(options ?? []).flatMap((option) => [outside('option', option.label, 100), outside('value', option.value, 100)]),
  repeats('an option', options?.map((option) => option.value) ?? []),
];

export const modalProblems = ({ custom_id, title, components }) =>
  [
    outside('custom_id', custom_id, 100),
    outside('title', title, 45),
    components.length === 0 ? 'the modal is empty' : over('components', components.length, 5),
    repeats(
      'custom_id',
      components.map(({ component }) => component.custom_id),
    ),
    ...components.flatMap(({ label, description, component }) => [
      outside('label', label, 45),
      description !== undefined && outside('description', description, 100),
      ...controlProblems(component),
    ]),
  ].filter(Boolean);
