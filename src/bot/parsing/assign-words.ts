import { entryOf } from '../../config/config.ts';
import type { Services } from '../../runs/services.ts';
import type { Command } from '../command.ts';
import { asWord, excerpt, wordsOf } from './tokenize.ts';
import { UsageError } from './usage-error.ts';

/**
 * A prefix that marks a key as a `key=value` pair, although an argument has the same name. No typed key can start with
 * a space.
 */
const PAIR_PREFIX = ' ';

/** Returns the name of the argument that collects `key=value` pairs, if the command has one. */
export const gathererOf = ({ args }: Command) => Object.keys(args).find((key) => args[key]?.gathers);

/** In `deploy shop name=cart`, the bare word is the deployment's name, and `name=` is an input. */
export function markPositionalKeysAsPairs(command: Command, given: Map<string, string>): void {
  for (const key of gathererOf(command) ? [...given.keys()] : []) {
    if (entryOf(command.args, key)?.placeholder) markAsPair(given, key);
  }
}

function markAsPair(given: Map<string, string>, key: string): void {
  given.set(PAIR_PREFIX + key, given.get(key) ?? '');
  given.delete(key);
}

/** In `deploy shop reason=sale`, `reason=` is an input if the stack has one of that name, and `inputs=` does not. */
export async function markDeclaredKeysAsPairs(command: Command, given: Map<string, string>, services: Services) {
  const nested = () => wordsOf(given.get(gathererOf(command) ?? '') ?? '');
  const contested = [...given.keys()].filter(
    (key) => entryOf(command.args, key)?.yieldsToPair && !nested().some((word) => word.key === key),
  );
  const declared = contested.length > 0 ? await command.pairKeys?.(given, services) : [];
  for (const key of contested) if (declared?.some((name) => name.toLowerCase() === key)) markAsPair(given, key);
}

/** Removes from `given` the pairs that match no argument, and returns them. `words` is their normalized text. */
export function gatherPairs(
  command: Command,
  given: Map<string, string>,
): { values: unknown; words: string[] } | undefined {
  const own = gathererOf(command);
  const arg = own && command.args[own];
  if (!own || !arg) return undefined;
  const loose = [...given].filter(([key]) => !entryOf(command.args, key));
  const written = wordsOf(given.get(own) ?? '').map(({ key, value }) => {
    if (key) return [key, value] as const;
    const problem = `It is not clear what "${excerpt(value)}" means in ${own}.`;
    throw new UsageError(command, problem, 'Write each as name=value.');
  });
  for (const key of [own, ...loose.map(([name]) => name)]) given.delete(key);

  const pairs = new Map<string, string>();
  for (const [key, value] of [...loose, ...written]) {
    if (pairs.has(key.trim())) throw new UsageError(command, `${key.trim()} is given twice.`, 'Give it once.');
    pairs.set(key.trim(), value);
  }
  const { data: values, error } = arg.schema.safeParse(Object.fromEntries(pairs));
  if (error)
    throw new UsageError(command, error.issues.map(({ path, message }) => `${path.join()} ${message}.`).join('\n'));

  const pairText = (key: string, value: string) => {
    const word = asWord(value);
    if (word === undefined) throw new UsageError(command, `${key} must not mix all three kinds of quote.`);
    return `${key}=${word}`;
  };
  // A pair whose key is also an argument's name must be nested in the collecting argument to be parsed as a pair.
  const isShadowed = (key: string) => key in command.args && !entryOf(command.args, key)?.placeholder;
  const textOf = (shadowed: boolean) =>
    [...pairs].filter(([key]) => isShadowed(key) === shadowed).map(([key, value]) => pairText(key, value));
  const within = textOf(true).join(' ');
  return { values, words: [...textOf(false), ...(within ? [pairText(own, within)] : [])] };
}
