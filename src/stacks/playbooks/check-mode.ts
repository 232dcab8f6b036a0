import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { entryAt } from '../sources/paths.ts';
import type { PinnedPlaybook } from './play.ts';

/** Matches any `check_mode` except a literal true or yes, since a template or an alias may evaluate to `false`. */
const TURNS_IT_OFF = /(?<![\w.])check_mode["']?\s*:(?!\s*(true|yes)\b)/i;
const NOT_TASKS = /\.(pyc?|ps1|md|rst)$/;

/** Reads in overlapping pieces, since a large file that is decoded at once would block the event loop. */
async function turnsItOff(file: string): Promise<boolean> {
  let text = '';
  for await (const piece of createReadStream(file, { encoding: 'utf8', highWaterMark: 2 ** 20 })) {
    text = text.slice(-1000) + piece;
    if (TURNS_IT_OFF.test(text)) return true;
  }
  return false;
}

/** The first of a playbook's files, its roles' included, in which a task may run for real during a check. */
export async function actsInCheckMode(playbook: PinnedPlaybook, tree: string): Promise<string | undefined> {
  if ('awx' in playbook) return undefined;
  const paths = [playbook.folder, playbook.outside ?? [], playbook.requirements ?? []].flat();
  for (const folder of paths.map((each) => join(tree, each)).filter((each) => entryAt(each)?.isDirectory())) {
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (!entry.isFile() || NOT_TASKS.test(path)) continue;
      if (await turnsItOff(path)) return relative(folder, path);
    }
  }
  return undefined;
}
