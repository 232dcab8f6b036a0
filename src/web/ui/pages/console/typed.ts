import { asWord, normalizeText, stripBackticks, type Word, wordsOf } from '../../../../bot/parsing/tokenize.ts';
import { exposesPrivateKey } from '../../../../secrets/private-key.ts';
import type { CommandUsage } from '../../../api/console-schema.ts';

export interface Grammar {
  /** The root command without its slash. */
  root: string;
  commands: CommandUsage[];
}

export interface Option {
  label: string;
  description?: string;
  /** The whole text up to the caret, once this is chosen. */
  text: string;
}

export interface Completion {
  command?: CommandUsage;
  /** The argument that the caret is in. */
  arg?: CommandUsage['args'][number];
  options: Option[];
  /** The query for /suggestions, and the text before a value that it returns. */
  values?: { query: string; before: string };
}

/** The arguments that narrow another's values. No other is sent, since a query ends up in proxies' logs. */
const NARROWING = ['name', 'broker', 'stack'];
const PLAIN_VALUE = /^[\w.,:@/-]{0,60}$/;

/** A private key or an API token. The dash hides the command's name, so that a key counts as a stack's input too. */
export const holdsKey = (text: string): boolean => exposesPrivateKey(`- ${text}`) || /muster_api_/i.test(text);

const withoutRoot = (text: string, root: string) => text.replace(new RegExp(`^\\s*(/${root}(\\s+|-|$))?`, 'i'), '');

/** Reads as much as can be read of a command that may be unfinished. Each word of `rest` has its argument's key. */
export function readTyped(text: string, { root, commands }: Grammar) {
  const body = stripBackticks(withoutRoot(stripBackticks(normalizeText(text)), root));
  const command = commands.find(({ name }) => `${body} `.toLowerCase().replace(/ +/g, ' ').startsWith(`${name} `));
  let words: Word[] | undefined;
  try {
    words = wordsOf(body).slice(command?.name.split(' ').length ?? 0);
  } catch {
    // A quote is still open.
  }
  const given = new Map<string, string>();
  for (const { key, value } of words ?? []) if (key) given.set(key, value);
  const bare = words?.filter((word, at) => !word.key && !word.flag && !(words[at - 1]?.flag && !words[at - 1]?.key));
  for (const { name, placeholder } of command?.args ?? []) {
    const word = placeholder && !given.has(name) ? bare?.shift() : undefined;
    if (word) given.set(name, word.value);
  }
  return { body, command, words, given };
}

/** Returns what can follow or finish `text`, which is all that is before the caret. */
export function complete(text: string, grammar: Grammar): Completion {
  const current = text.slice(text.search(/\S*$/));
  const before = text.slice(0, text.length - current.length);
  const { command, words, given } = readTyped(before, grammar);
  if (!command) {
    const body = withoutRoot(text, grammar.root);
    const typed = body.toLowerCase().replace(/\s+/g, ' ');
    const root = text.slice(0, text.length - body.length).replace(/\w$/, '$& ');
    const named = grammar.commands.filter(({ name }) => ` ${name}`.includes(` ${typed}`));
    named.sort((a, b) => Number(b.name.startsWith(typed)) - Number(a.name.startsWith(typed)));
    return {
      command: named.find(({ name }) => name === typed),
      options: named.map(({ name, description }) => ({ label: name, description, text: `${root}${name} ` })),
    };
  }
  if (!words) return { command, options: [] };

  const [, key, typed = ''] = /^(?:([a-z][\w-]*)=)?(.*)$/i.exec(current) ?? [];
  const unused = command.args.filter(({ name }) => !given.has(name));
  const arg = key
    ? command.args.find(({ name }) => name === key.toLowerCase())
    : unused.find(({ placeholder }) => placeholder);
  const start = key ? `${before}${key}=` : before;
  const names = key || arg?.required ? [] : unused.filter(({ placeholder, gathers }) => !placeholder && !gathers);
  const options = [
    ...names.map(({ name, description }) => ({ label: `${name}=`, description, text: `${before}${name}=` })),
    ...(arg?.type === 'boolean' ? ['true', 'false'].map((value) => valueOption(start, value)) : []),
  ].filter(({ label }) => label.startsWith(typed.toLowerCase()));
  if (!arg?.suggests || !PLAIN_VALUE.test(typed) || holdsKey(text)) return { command, arg, options };

  const others = [...given].filter(([name, value]) => NARROWING.includes(name) && PLAIN_VALUE.test(value));
  const query = new URLSearchParams({ ...Object.fromEntries(others), command: command.name, arg: arg.name, typed });
  return { command, arg, options, values: { query: String(query), before: start } };
}

export const valueOption = (before: string, value: string): Option => ({
  label: value,
  text: `${before}${asWord(value) ?? value} `,
});

/**
 * Returns the command as it may be kept and shown again, or undefined if none of it may be. A stack's input or a
 * playbook's variable may be a secret, and so may any word that is not understood, so those values are left out.
 */
export function withoutSecrets(text: string, grammar: Grammar): string | undefined {
  const { body, command, words } = readTyped(text, grammar);
  if (holdsKey(body)) return undefined;
  // What does not even look like a command was probably pasted by mistake.
  if (!command && !/^[a-z]{1,12}( |$)/i.test(body)) return undefined;
  const takesPairs = command?.args.some(({ gathers }) => gathers);
  const isOwn = (key?: string) => command?.args.some(({ name, gathers }) => name === key && !gathers);
  if (command && !takesPairs && words?.every(({ key, value, flag }) => (key || flag ? isOwn(key ?? value) : true)))
    return body;
  if (!words) return command?.name;

  let bareLeft = command ? command.args.filter(({ placeholder }) => placeholder).length : 2;
  const kept = words.flatMap(({ key, value, flag }) => {
    if (key) return `${key}=${isOwn(key) ? (asWord(value) ?? '') : ''}`;
    if (flag) bareLeft = 0;
    return bareLeft-- > 0 ? (asWord(value) ?? []) : [];
  });
  return [...(command ? [command.name] : []), ...kept].join(' ');
}
