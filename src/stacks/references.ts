import type { Path } from '../config/problems.ts';
import { isContainer } from '../lib/json.ts';
import { mapValues } from '../lib/objects.ts';

/** What stands between `${{` and `}}`, such as `nodes.network.subnet_ids[0]`. */
export interface Reference {
  written: string;
  scope: string;
  name: string;
  /** The keys and indexes after the name. For a node, the first is the output's name. */
  steps: (string | number)[];
}

export const SCOPES = ['inputs', 'secrets', 'nodes', 'muster'];
/** What `muster.…` can name. */
export const FACTS = ['name', 'id', 'public_key'];

export const factsOf = ({ name, id, publicKey }: Record<'name' | 'id' | 'publicKey', string>) => ({
  name,
  id,
  public_key: publicKey,
});

/** `.key`, `[0]`, or any key in quotes. A template's output may have spaces in its name. */
const STEP = /\.((?<=^nodes\.[\w-]+\.)[\w-]+(?: \w[\w-]*)+|[\w-]+)|\[(\d+)\]|\["([^"]+)"\]|\['([^']+)'\]/g;

/** Parses a reference. A malformed reference gets an empty scope. */
function referenceOf(inner: string): Reference {
  const written = inner.trim();
  const scope = /^[a-z]+/i.exec(written)?.[0] ?? '';
  const found = [...written.matchAll(STEP)];
  if (!scope || found.length === 0 || scope + found.map(([step]) => step).join('') !== written)
    return { written, scope: '', name: '', steps: [] };
  const [name, ...steps] = found.map(([, key, index, ...inQuotes]) => {
    const bare = key ?? index ?? '';
    return /^\d+$/.test(bare) ? Number(bare) : bare || inQuotes.join('');
  });
  return { written, scope, name: String(name), steps };
}

/** Splits a string into literal text and references. `$${{` stands for a literal `${{`. */
export function splitAtReferences(text: string): (string | Reference)[] {
  return text
    .split(/(\$\$\{\{|\$\{\{.*?(?:\}\}|$))/s)
    .filter(Boolean)
    .map((piece) => {
      if (piece === '$${{') return '${{';
      if (!piece.startsWith('${{')) return piece;
      return referenceOf(piece.endsWith('}}') ? piece.slice(3, -2) : piece);
    });
}

/** Returns the reference if the value is exactly one reference. Such a value keeps the referenced type. */
export function wholeReference(value: unknown): Reference | undefined {
  const [first, ...others] = typeof value === 'string' ? splitAtReferences(value) : [];
  return typeof first === 'object' && others.length === 0 ? first : undefined;
}

/** The expression of `{ hcl: … }`. */
export function rawExpression(value: unknown): string | undefined {
  const isRaw = isContainer(value) && Object.keys(value).join() === 'hcl' && !isContainer(value.hcl);
  return isRaw ? String(value.hcl) : undefined;
}

/** Replaces every string in some data. `key` is the string's key in its map or, for an item of a list, the list's. */
export function mapStrings(data: unknown, change: (text: string, key: string) => unknown, key = ''): unknown {
  if (Array.isArray(data)) return data.map((item) => mapStrings(item, change, key));
  if (isContainer(data)) return mapValues(data, (item, own) => mapStrings(item, change, own));
  return typeof data === 'string' ? change(data, key) : data;
}

/** Expands each `<<node` shorthand into a reference to that node's output with the same name as the key. */
export function expandShorthand(value: unknown, key = ''): unknown {
  const expand = (text: string, output: string) =>
    text.replace(/^<< ?([\w-]+)$/, (_, node) => `\${{ nodes.${node}.${output} }}`);
  return mapStrings(value, expand, key);
}

export function* referencesIn(value: unknown, path: Path = []): Generator<{ reference: Reference; path: Path }> {
  if (isContainer(value)) for (const [key, item] of Object.entries(value)) yield* referencesIn(item, [...path, key]);
  if (typeof value !== 'string') return;
  for (const part of splitAtReferences(value)) if (typeof part !== 'string') yield { reference: part, path };
}

export const hasRawExpression = (value: unknown): boolean =>
  rawExpression(value) !== undefined || (isContainer(value) && Object.values(value).some(hasRawExpression));

export const valueAtSteps = (value: unknown, steps: Reference['steps']): unknown =>
  steps.reduce((parent, step) => (isContainer(parent) && Object.hasOwn(parent, step) ? parent[step] : null), value);

/** Returns a value as it is written inside a text. */
export const textOf = (value: unknown): string => (isContainer(value) ? JSON.stringify(value) : String(value ?? ''));

/** Replaces a value's references with their values. The substituted values are never scanned for more references. */
export function evaluate(value: unknown, resolve: (reference: Reference) => unknown): unknown {
  return mapStrings(value, (text) => {
    const whole = wholeReference(text);
    if (whole) return resolve(whole);
    return splitAtReferences(text)
      .map((part) => (typeof part === 'string' ? part : textOf(resolve(part))))
      .join('');
  });
}

/** Escapes `${{` throughout the data, so that nothing in it is read as a reference. */
export const asLiteral = (data: unknown): unknown => mapStrings(data, (text) => text.replaceAll('${{', () => '$${{'));
