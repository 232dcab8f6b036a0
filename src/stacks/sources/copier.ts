import { existsSync, realpathSync } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, realpath, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { messageOf, UserError } from '../../lib/user-error.ts';
import { SourceSizeLimit } from './limits.ts';
import { isWithin } from './paths.ts';
import { type IgnoreRule, ignoreRulesIn, isIgnored } from './terraform-ignore.ts';

/** A folder that files are copied from. No path or link in it may lead outside it. */
export interface SourceRoot {
  folder: string;
  /** The folder's path in the vendored tree. */
  home: string;
  /** The name shown to users for a fetched folder. The configuration folder has none. */
  title?: string;
  /** Set for a remote source, whose contents the owner of the configuration folder does not control. */
  isRemote?: boolean;
}

export interface CopyOptions {
  /** Leave out what a .terraformignore in, above or below the folder names. */
  terraformIgnore?: boolean;
}

/** States and plans hold secrets, and would be mistaken for the deployment's own. */
const LEFT_OUT = /^(\.git|\.terraform|tfplan|plan\.out)$|\.(tfstate|tfplan)(\.|$)/;

/** Copies files into the vendored tree. A link is replaced by its target, so the tree is the same on every machine. */
export class Copier {
  /** The fetched roots, the newest first. */
  private readonly roots: SourceRoot[] = [];
  /** Files and folders that must never be copied into a deployment. They are real paths, so links to them count. */
  private readonly privatePaths: Set<string>;
  /** The real path that each copy came from. */
  private readonly copies = new Map<string, string>();

  constructor(
    private readonly tree: string,
    private readonly base: SourceRoot,
    privatePaths: string[],
  ) {
    this.privatePaths = new Set(privatePaths.map(realPathOf));
  }

  addRoot(root: SourceRoot): void {
    this.roots.unshift(root);
  }

  rootOf(path: string): SourceRoot {
    return this.roots.find(({ folder }) => isWithin(folder, path)) ?? this.base;
  }

  /** Excludes these paths from the tree, and deletes any copy made before they were known to be private. */
  async hide(paths: string[]): Promise<void> {
    const real = paths.map(realPathOf);
    for (const path of real) this.privatePaths.add(path);
    for (const [copy, origin] of this.copies) if (real.includes(origin)) await rm(copy, { force: true });
  }

  /** Returns a path as it is shown to users: relative to its root, after the root's title. */
  displayPath(path: string, root = this.rootOf(path)): string {
    const within = relative(root.folder, path);
    return root.title ? [root.title, within].filter(Boolean).join('//') : within || '.';
  }

  treePathOf(path: string): string {
    const { home, folder } = this.rootOf(path);
    return join(home, relative(folder, path));
  }

  /** Throws unless `path` exists and may be used by something in `root`. Returns its real path. */
  async check(path: string, root = this.rootOf(path)): Promise<string> {
    const shown = this.displayPath(path, root);
    if (!isWithin(root.folder, path)) throw outside(`${shown} is`, root);
    const real = await this.follow(path, root);
    if (!real) throw new UserError(`There is no file or folder ${shown}.`, 'Correct the path, or put it there.');
    if (!this.isPrivate(real, realPathOf(root.folder))) return real;
    throw new UserError(
      `${shown} is one of Muster's own private files, which no stack may use.`,
      'Pass a secret as a secret input instead.',
    );
  }

  /** Returns the copy's path in the tree. */
  async copyIntoTree(path: string, root = this.rootOf(path), { terraformIgnore }: CopyOptions = {}): Promise<string> {
    const real = await this.check(path, root);
    const shown = this.displayPath(path, root);
    if (isLeftOut(relative(root.folder, path))) {
      throw new UserError(`${shown} is a state, a plan or a tool's own folder, which is never copied.`, 'Use another.');
    }
    const home = this.treePathOf(path);
    await mkdir(dirname(join(this.tree, home)), { recursive: true, mode: 0o700 });
    const rules = terraformIgnore ? await rulesAbove(path, root) : undefined;
    const walk = { root, realRoot: realPathOf(root.folder), sizeLimit: new SourceSizeLimit(shown), above: [], rules };
    await this.copy(path, real, walk).catch((error) => {
      if (error instanceof UserError) throw error;
      throw new UserError(`${shown} cannot be copied (${messageOf(error)}).`, 'Make all of it readable to the worker.');
    });
    return home;
  }

  /** Returns whether no rule left anything out. Otherwise a playbook or a step may still ask for the rest. */
  private async copy(path: string, real: string, walk: Walk): Promise<boolean> {
    const { root, realRoot, sizeLimit, above } = walk;
    const copy = join(this.tree, root.home, relative(root.folder, path));
    if (this.copies.has(copy) || above.includes(real) || this.isPrivate(real, realRoot)) return true;
    if (isLeftOut(relative(realRoot, real))) return true;
    let isWhole = true;
    const facts = await stat(real);
    if (facts.isFile()) {
      sizeLimit.add(facts.size);
      await copyFile(real, copy);
      await chmod(copy, facts.mode & 0o100 ? 0o700 : 0o600);
    } else if (facts.isDirectory()) {
      sizeLimit.add(0);
      await mkdir(copy, { recursive: true, mode: 0o700 });
      const rules = walk.rules && [...walk.rules, ...(await ignoreRulesIn(path))];
      for (const entry of await readdir(real, { withFileTypes: true })) {
        const inner = join(path, entry.name);
        if (isLeftOut(entry.name)) continue;
        if (rules && isIgnored(rules, inner, entry.isDirectory())) {
          isWhole = false;
          continue;
        }
        const origin = entry.isSymbolicLink() ? await this.follow(inner, root) : join(real, entry.name);
        if (origin && !(await this.copy(inner, origin, { ...walk, above: [...above, real], rules }))) isWhole = false;
      }
    }
    if (isWhole) this.copies.set(copy, real);
    return isWhole;
  }

  /** Whether a path is private. Everything in a private folder is, unless `root`, the copy's source, is in it too. */
  private isPrivate(realPath: string, root: string): boolean {
    return [...this.privatePaths].some((path) => isWithin(path, realPath) && !isWithin(path, root));
  }

  /** Resolves links within `root`. Returns undefined for a dangling link, such as an editor's lock file. */
  private async follow(path: string, root: SourceRoot): Promise<string | undefined> {
    const real = await realpath(path).catch(() => undefined);
    if (!real || isWithin(realPathOf(root.folder), real)) return real;
    throw outside(`${this.displayPath(path, root)} is a link that leads`, root);
  }
}

interface Walk {
  root: SourceRoot;
  realRoot: string;
  sizeLimit: SourceSizeLimit;
  /** The folders that hold this one. A link back to any of them would never end. */
  above: string[];
  rules?: IgnoreRule[];
}

/** Returns the rules of the folders above a path. A path that a stack names is copied, even if those rules ignore it. */
async function rulesAbove(path: string, root: SourceRoot): Promise<IgnoreRule[]> {
  const rules: IgnoreRule[] = [];
  for (let folder = path; relative(root.folder, folder) !== ''; ) {
    folder = dirname(folder);
    rules.unshift(...(await ignoreRulesIn(folder)));
  }
  return rules.filter(({ keeps, matches }) => keeps || !matches(path, true));
}

const realPathOf = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

const isLeftOut = (path: string): boolean => path.split('/').some((name) => LEFT_OUT.test(name));

const outside = (subject: string, { title = 'the configuration folder' }: SourceRoot) =>
  new UserError(`${subject} outside ${title}.`, 'Move what it names inside, or fetch it from git or a URL.');
