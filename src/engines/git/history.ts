import { existsSync } from 'node:fs';
import { mkdir, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../lib/user-error.ts';
import { createRepository, type GitCall, git } from './git.ts';

const OWN_REFS = ['refs/heads/*', 'refs/tags/*'];
/** The pauses before a fetch is repeated because another run was updating the same ref. */
const LOCK_PAUSES_MS = [100, 500, 2000];

export const historyFolder = (remoteCache: string): string => join(remoteCache, 'history');

/** A copy of a repository's own branches and tags with their history. It holds no other ref, such as a pull request's. */
export class History {
  private readonly folder: string;

  constructor(
    private readonly remoteCache: string,
    private readonly call: GitCall,
  ) {
    this.folder = historyFolder(remoteCache);
  }

  /** Brings the copy up to date. Returns the commit of each branch and tag, by its full name. */
  async fetch(): Promise<Map<string, string>> {
    if (!existsSync(this.folder)) {
      await mkdir(this.remoteCache, { recursive: true, mode: 0o700 });
      const [first] = await git(this.call, this.remoteCache, 'ls-remote', '--', this.url, ...OWN_REFS);
      if (!first) return new Map();
      await createRepository(this.call, this.remoteCache, first, async () => this.folder);
    }
    // Retention uses the modification time as the time of last use.
    await utimes(this.folder, new Date(), new Date());
    await this.update();
    const lines = await this.git('for-each-ref', '--format=%(refname) %(*objectname) %(objectname)');
    return new Map(lines.map((line) => line.split(/ +/)).map(([name = '', commit = '']) => [name, commit]));
  }

  /** Returns the whole id of a commit that the copy holds. It may be one that no branch or tag has any more. */
  async find(id: string): Promise<string | undefined> {
    if (!existsSync(this.folder)) return undefined;
    return (await this.git('rev-parse', '--verify', `${id}^{commit}`).catch(() => []))[0];
  }

  /** Returns the full names of the branches and tags that have this commit in their history. */
  refsWith(commit: string): Promise<string[]> {
    return this.git('for-each-ref', '--format=%(refname)', `--contains=${commit}`);
  }

  /** Whether `commit` is in the history of `tip`, which the copy must hold. */
  async leadsTo(commit: string, tip: string): Promise<boolean> {
    return Boolean(await this.find(commit)) && (await this.git('rev-list', '-1', commit, `^${tip}`)).length === 0;
  }

  git(...args: string[]): Promise<string[]> {
    return git(this.call, this.folder, ...args);
  }

  private get url(): string {
    return this.call.login.remote.url;
  }

  private async update([pause, ...later] = LOCK_PAUSES_MS): Promise<void> {
    const upkeep = ['maintenance.auto=true', 'gc.auto=6700', 'gc.autoDetach=false'].flatMap((each) => ['-c', each]);
    const refs = OWN_REFS.map((pattern) => `+${pattern}:${pattern}`);
    try {
      await this.git(...upkeep, 'fetch', '--quiet', '--prune', '--no-tags', '--', this.url, ...refs);
    } catch (error) {
      if (!pause || !(error instanceof UserError) || !/cannot lock ref|\.lock'/.test(error.diagnosis)) throw error;
      await sleep(pause);
      await this.update(later);
    }
  }
}
