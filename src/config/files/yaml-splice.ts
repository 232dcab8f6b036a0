import { Document, isMap, isNode, isScalar, parseDocument, visit, type YAMLMap } from 'yaml';
import { UserError } from '../../lib/user-error.ts';

type Entries = Record<string, unknown>;

/**
 * Adds entries at the top level of a YAML text, or under one of its keys. It only inserts text, because printing the
 * document again would change its spacing and quotes.
 */
export function withEntries(text: string, entries: Entries, under?: string): string {
  // Each replacement keeps its length, so that offsets hold for the original.
  const source = text.replace(/\r(?!\n)/g, '\n').replace(/[\u00a0\u2007\u202f]/g, ' ');
  const root = parseDocument(source, { schema: 'failsafe' }).contents;
  if (!isMap(root)) throw unsupported('its top level');

  const columnOf = (map: YAMLMap) => {
    const start = startOf(map.items[0]?.key);
    return start - lineStart(source, start);
  };
  const nested = root.items.map(({ value }) => value).find((value) => isMap(value) && !value.flow);
  const step = isMap(nested) ? columnOf(nested) - columnOf(root) : 2;
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? '\n';

  const inBraces = (map: YAMLMap) => {
    const at = startOf(map) + 1;
    return `${text.slice(0, at)}${JSON.stringify(entries).slice(1, -1)}${map.items.length ? ',' : ''}${text.slice(at)}`;
  };
  const asLines = (limit: number, column: number) => {
    const at = afterContent(source, limit, column);
    const lines = blockOf(entries, step).map((line) => `${' '.repeat(column)}${line}${eol}`);
    return `${text.slice(0, at)}${source[at - 1] === '\n' ? '' : eol}${lines.join('')}${text.slice(at)}`;
  };
  const end = /^\.\.\.(\s|$)/m.exec(source)?.index ?? source.length;

  if (!under) return root.flow ? inBraces(root) : asLines(end, columnOf(root));
  const index = root.items.findIndex(({ key }) => isScalar(key) && key.value === under);
  if (index < 0) return withEntries(text, { [under]: entries });

  const value = root.items[index]?.value;
  const next = root.items[index + 1];
  const limit = next ? lineStart(source, startOf(next.key)) : end;
  if (isMap(value) && !value.flow) return asLines(limit, columnOf(value));
  if (isMap(value) && (root.flow || !/^\{ *\}/.test(source.slice(startOf(value))))) return inBraces(value);
  if (root.flow || !(isMap(value) || isScalar(value))) throw unsupported(under);

  // What is left is a way to write "nothing": `{}`, `~`, `null` or no value at all.
  const [from, to] = value.range;
  if (from === to) return asLines(limit, columnOf(root) + step);
  return withEntries(text.slice(0, from).replace(/ +$/, '') + text.slice(to), entries, under);
}

const unsupported = (place: string) =>
  new UserError(`Nothing can be added to ${place} as the configuration is written.`, 'Write it as "key: value" lines.');

const startOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0);
const lineStart = (source: string, offset: number): number => source.slice(0, offset).lastIndexOf('\n') + 1;

/**
 * Returns the offset at which to insert: before the blank lines and comments that introduce the next entry. A comment
 * that is indented deeper than `column` belongs to the last entry.
 */
function afterContent(source: string, limit: number, column: number): number {
  const lines = source.slice(0, limit).split(/(?<=\n)/);
  const last = lines.findLastIndex((line) => /^\s*[^\s#]/.test(line) || line.indexOf('#') > column);
  return lines.slice(0, last + 1).join('').length;
}

/** A reference to a secret goes on one line, as people write it. */
function blockOf(entries: Entries, indent: number): string[] {
  const document = new Document(entries, { aliasDuplicateObjects: false });
  visit(document, {
    Map(_, map) {
      map.flow = isScalar(map.get('file', true));
    },
  });
  return document.toString({ indent, lineWidth: 0 }).trimEnd().split('\n');
}
