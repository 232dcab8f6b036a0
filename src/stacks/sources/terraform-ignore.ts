import { join, relative } from 'node:path';
import ignore from 'ignore';
import { readIfThere } from '../../engines/folder.ts';

export interface IgnoreRule {
  /** The line starts with `!`. */
  keeps: boolean;
  matches(path: string, isFolder: boolean): boolean;
}

/** Returns the rules of a folder's .terraformignore, if it has one. */
export async function ignoreRulesIn(folder: string): Promise<IgnoreRule[]> {
  const lines = (await readIfThere(join(folder, '.terraformignore')))?.split('\n') ?? [];
  const rules = lines.map((line) => line.trim()).filter((line) => line && !line.startsWith('#'));
  return rules.map((line) => {
    const pattern = ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, ''));
    return {
      keeps: line.startsWith('!'),
      matches: (path, isFolder) => pattern.ignores(relative(folder, path) + (isFolder ? '/' : '')),
    };
  });
}

/** The last rule that matches decides. Unlike git, Terraform lets a later `!` rule keep a file in an ignored folder. */
export function isIgnored(rules: IgnoreRule[], path: string, isFolder: boolean): boolean {
  const last = rules.findLastIndex(({ matches }) => matches(path, isFolder));
  return last >= 0 && !rules.slice(last, isFolder ? undefined : last + 1).some(({ keeps }) => keeps);
}
