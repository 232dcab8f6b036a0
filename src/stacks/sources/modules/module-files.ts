import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { EngineName } from '../../../config/schema.ts';
import { messageOf, UserError } from '../../../lib/user-error.ts';
import { MOST_CODE_BYTES, tooMuchCode } from '../limits.ts';
import { HclParser } from './hcl.ts';

/** A block's arguments and inner blocks, in the shape of Terraform's JSON syntax. */
export type HclBody = Record<string, unknown>;

const hcl = new HclParser();
const body = z.record(z.string(), z.unknown());

/**
 * Returns a value's block bodies. In Terraform's JSON syntax, one object can stand for a list, and `//` is a comment.
 */
export const bodiesOf = (value: unknown): HclBody[] =>
  [value].flat().flatMap((item) => {
    const parsed = body.safeParse(item).data;
    return parsed ? [Object.fromEntries(Object.entries(parsed).filter(([key]) => key !== '//'))] : [];
  });

/** Blocks by their first label. */
export const blocksByLabel = (value: unknown): [string, HclBody][] =>
  bodiesOf(value)
    .flatMap((labels) => Object.entries(labels))
    .flatMap(([label, blocks]) => bodiesOf(blocks).map((block): [string, HclBody] => [label, block]));

/** The files that the engine would read in a folder, in its order: by name, with override files last. */
export async function readModuleFiles(folder: string, shown: string, engine: EngineName): Promise<HclBody[]> {
  const listed = await readdir(folder).catch(() => {
    throw new UserError(`${shown} is not a folder.`, 'Name the folder that holds the .tf files.');
  });
  const all = listed.filter((name) => /^[^.].*\.(tf|tofu)(\.json)?$/.test(name)).sort();
  const isTofu = (name: string) => /\.tofu(\.json)?$/.test(name);
  const isShadowed = (name: string) => !isTofu(name) && all.includes(name.replace(/\.tf(?=(\.json)?$)/, '.tofu'));
  const names = all.filter((name) => !(engine === 'opentofu' ? isShadowed(name) : isTofu(name)));
  if (names.length === 0) {
    throw all.length > 0
      ? new UserError(
          `${shown} has only .tofu files, which Terraform ignores.`,
          "Set terraform.engine to opentofu, or name an OpenTofu as the stack's engine.",
        )
      : new UserError(`${shown} has no Terraform files.`, 'Name the folder that holds the .tf files.');
  }
  const sizes = await Promise.all(names.map(async (name) => (await stat(join(folder, name))).size));
  if (sizes.reduce((sum, size) => sum + size) > MOST_CODE_BYTES) throw tooMuchCode(shown);
  const isOverride = (name: string) => /(^|_)override\.(tf|tofu)(\.json)?$/.test(name);
  const files = new Map<string, HclBody>();
  for (const name of names) files.set(name, await readBody(folder, name, shown));
  return [...files].sort(([a], [b]) => Number(isOverride(a)) - Number(isOverride(b))).map(([, body]) => body);
}

/** Reads one file of a folder, in HCL or in Terraform's JSON syntax. `shown` is the folder's name in errors. */
export async function readBody(folder: string, name: string, shown: string): Promise<HclBody> {
  const facts = await stat(join(folder, name));
  if (!facts.isFile()) throw new UserError(`${shown}/${name} is a folder.`, 'Name a file.');
  if (facts.size > MOST_CODE_BYTES) throw tooMuchCode(shown);
  const text = (await readFile(join(folder, name), 'utf8')).replace(/^\ufeff/, '');
  const parse = name.endsWith('.json') ? parseJsonSyntax : parseNativeSyntax;
  return bodiesOf(await parse(text, `${shown}/${name}`))[0] ?? {};
}

async function parseNativeSyntax(text: string, file: string): Promise<unknown> {
  const { body, problem } = await hcl.parse(text);
  if (problem === undefined) return body;
  const [, line, reason] = /file:(\d+),[\d,-]+: (.*?)(?:, and \d+ other diagnostic\(s\))?\]?$/m.exec(problem) ?? [];
  throw syntaxError(file, line, reason ?? problem);
}

function parseJsonSyntax(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    throw syntaxError(file, position && text.slice(0, Number(position)).split('\n').length, 'this is not valid JSON.');
  }
}

const syntaxError = (file: string, line: string | number | undefined, reason: string) =>
  new UserError(`${file}${line ? `:${line}` : ''}: ${reason}`, 'Correct the module.');
