// What Discord's client does with a slash command. It knows only the registered commands, and sends nothing else.

const [SUBCOMMAND, GROUP, INTEGER, BOOLEAN] = [1, 2, 4, 5];
const WORD = /(?:([\w-]+)=)?(?:"([^"]*)"|'([^']*)'|(\S+))/g;

const refusal = (reason) => new Error(`Discord's client would not send this: ${reason}`);

const wordsOf = (text) =>
  [...text.matchAll(WORD)].map(([, key, double, single, bare]) => ({ key, value: double ?? single ?? bare }));

/** Takes the subcommand's words off `words`. Gives its options, and a function that wraps values as Discord does. */
function descend(entry, words) {
  const options = entry.options ?? [];
  const wrap = (inner) => ({ type: entry.type, name: entry.name, options: inner });
  if (!options.some(({ type }) => type === SUBCOMMAND || type === GROUP)) return { options, wrap };
  const word = words.shift()?.value.toLowerCase();
  const next = options.find(({ name }) => name === word);
  if (!next) throw refusal(`${entry.name} has no subcommand "${word ?? ''}"`);
  const below = descend(next, words);
  return { options: below.options, wrap: (inner) => wrap([below.wrap(inner)]) };
}

function typedValue({ name, type }, text) {
  if (type === INTEGER) {
    if (!/^-?\d+$/.test(text) || !Number.isSafeInteger(Number(text))) throw refusal(`${name} takes an integer`);
    return Number(text);
  }
  if (type === BOOLEAN) {
    if (!/^(true|false)$/i.test(text)) throw refusal(`${name} takes true or false`);
    return text.toLowerCase() === 'true';
  }
  if (text.length === 0 || text.length > 6000) throw refusal(`${name} takes 1 to 6,000 characters`);
  return text;
}

/** Text that starts with a slash names its slash command. Any other goes to the root, or else to `/ROOT-WORD`. */
function pick(commands, text) {
  const [main] = commands;
  if (!main) throw refusal('no command is registered');
  const words = wordsOf(text);
  const first = words[0]?.value ?? '';
  const isNamed = first.startsWith('/');
  if (!isNamed && main.options?.some(({ name }) => name === first.toLowerCase())) return { root: main, words };
  const root = commands.find(({ name }) => name === (isNamed ? first.slice(1) : `${main.name}-${first}`));
  if (!root && isNamed) throw refusal(`there is no command ${first}`);
  return root ? { root, words: words.slice(1) } : { root: main, words };
}

export function composeCommand(commands, text) {
  const { root, words } = pick(commands, text);
  const { options, wrap } = descend(root, words);
  const given = new Map();
  for (const { key, value } of [...words.filter((word) => word.key), ...words.filter((word) => !word.key)]) {
    const option = options.find(({ name }) => !given.has(name) && (!key || name === key.toLowerCase()));
    if (!option) throw refusal(`no option is left for "${key ?? value}"`);
    given.set(option.name, { name: option.name, type: option.type, value: typedValue(option, value) });
  }
  const missing = options.find(({ name, required }) => required && !given.has(name));
  if (missing) throw refusal(`${missing.name} is required`);
  return { id: root.id, ...wrap([...given.values()]) };
}

export function composeAutocomplete(commands, command, arg, typed) {
  const { root, words } = pick(commands, command);
  const { options, wrap } = descend(root, words);
  const option = options.find(({ name, autocomplete }) => name === arg && autocomplete);
  if (!option) throw refusal(`${command} does not complete ${arg}`);
  const focused = { name: arg, type: option.type, value: typed, focused: true };
  // What follows the command's name is its other options, as `key=value`.
  const others = words.map(({ key, value }) => ({
    name: key,
    type: options.find(({ name }) => name === key).type,
    value,
  }));
  return { focused, data: { id: root.id, ...wrap([...others, focused]) } };
}
