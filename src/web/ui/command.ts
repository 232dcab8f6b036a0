import { asWord, normalizeText } from '../../bot/parsing/tokenize.ts';
import type { CommandAnswer } from '../api/commands-schema.ts';
import { post } from './api.ts';

/** A key for one command. Sending it again with the same key, after a lost answer, starts no second run. */
export const newIdempotencyKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

export const sendCommand = (text: string, key = newIdempotencyKey()): Promise<CommandAnswer> =>
  post('/commands', { text }, { 'Idempotency-Key': key });

/** Adds each value that is not empty as `name=value`. Returns undefined if no kind of quote can enclose one. */
export function withArguments(command: string, values: Record<string, string>): string | undefined {
  const words = Object.entries(values)
    .filter(([, value]) => normalizeText(value))
    .map(([name, value]) => [name, asWord(normalizeText(value))]);
  if (words.some(([, word]) => word === undefined)) return undefined;
  return [command, ...words.map((pair) => pair.join('='))].join(' ');
}
