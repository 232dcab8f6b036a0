import { posix } from 'node:path';
import type { History } from '../../engines/git/history.ts';
import { isAutoLoaded, isVariableFile } from '../../engines/terraform/variable-files.ts';
import { UserError } from '../../lib/user-error.ts';
import type { GitSource } from '../../stacks/sources/commits.ts';

/** What one commit's files say about each other. All paths start at the top of the repository. */
export interface Layout {
  /** The relative paths that lead out of a file's folder, as the file writes them. A link's target is one. */
  mentions: { file: string; path: string }[];
  /** The folders that hold an ansible.cfg. */
  projects: string[];
}

const RELATIVE_PATH = `\\.\\./[^][:space:]"'$*{}(),:;]*[$*{]?|["/]\\.\\."`;
const TERRAFORM_FILE = /\.(tf|tofu|tfvars)(\.json)?$|\.terraform\.lock\.hcl$/;
const needsVarFile = (path: string) => isVariableFile(path) && !isAutoLoaded(posix.basename(path));

/** Git puts a name with a quote or a control character in quotes. */
const unquoted = (name: string) => name.replace(/^"|"$/g, '');

export const changedFiles = async (history: History, from: string, to: string): Promise<string[]> =>
  (await history.git('diff-tree', '-r', '--name-only', '--no-renames', from, to)).map(unquoted);

export async function readLayout(history: History, commit: string): Promise<Layout> {
  // Git fails, and says nothing, if no line matches.
  const found = await history
    .git('grep', '-I', '-o', '-E', RELATIVE_PATH, commit, '--', ':!*.md')
    .catch((error) => (error instanceof UserError && !error.diagnosis ? [] : Promise.reject(error)));
  const mentions = found.map((line) => ({
    file: unquoted(line.slice(commit.length + 1, line.lastIndexOf(':'))),
    // Where a variable or a wildcard follows, the whole of the folder before it counts.
    path: line.endsWith('"') ? '..' : line.slice(line.lastIndexOf(':') + 1).replace(/[^/]*[$*{]$/, ''),
  }));

  const projects: string[] = [];
  const targets = new Map<string, string>();
  for (const line of await history.git('ls-tree', '-r', commit)) {
    const [, mode, id = '', file = ''] = /^(\d+) \w+ (\w+)\t"?(.*?)"?$/.exec(line) ?? [];
    if (posix.basename(file) === 'ansible.cfg') projects.push(posix.dirname(file));
    if (mode !== '120000') continue;
    const path = targets.get(id) ?? (await history.git('cat-file', 'blob', id)).join('');
    targets.set(id, path);
    mentions.push({ file, path });
  }
  return { mentions, projects };
}

const isIn = (folder: string, path: string) => folder === '.' || `${path}/`.startsWith(`${folder}/`);
const resolve = (...parts: string[]) => posix.join(...parts).replace(/\/$/, '');

/** Returns the given paths, and those that the files in them lead to. `counts` says which files are read. */
function reachedFrom(starts: string[], { mentions }: Layout, counts: (file: string) => boolean): string[] {
  const reached = new Set(starts.map((path) => resolve(path)));
  for (const folder of reached) {
    for (const { file, path } of mentions.filter(({ file }) => isIn(folder, file) && counts(file))) {
      // A path may start at its own file, or where the tool runs.
      for (const from of [posix.dirname(file), starts[0] ?? '.']) reached.add(resolve(from, path));
    }
  }
  return [...reached];
}

/** The nearest folder above a playbook that has an ansible.cfg, or else the one where its roles usually are. */
function projectOf(playbook: string, { projects }: Layout): string {
  const [nearest] = projects.filter((folder) => isIn(folder, playbook)).sort((a, b) => b.length - a.length);
  return nearest ?? resolve(posix.dirname(playbook).replace(/(^|\/)playbooks$/, ''));
}

/** Whether any of these files may be one that a deployment uses. In doubt it is, since a preview changes nothing. */
export function touches(
  source: Pick<GitSource, 'terraform' | 'playbooks'>,
  layout: Layout,
  changed: string[],
): boolean {
  const isTouched = (starts: string[], counts: (file: string) => boolean) =>
    reachedFrom(starts, layout, counts).some((path) =>
      // A file that holds the path is a submodule or a link.
      changed.some((file) => isIn(file, path) || (isIn(path, file) && counts(file))),
    );
  const projects = source.playbooks.map((playbook) => projectOf(playbook, layout));
  return (
    // Terraform reads another environment's variable file only if it is told to.
    isTouched(source.terraform, (file) => !needsVarFile(file) || source.terraform.includes(file)) ||
    isTouched(projects, (file) => !TERRAFORM_FILE.test(file) && !file.endsWith('.md'))
  );
}
