import { mkdir, readdir, utimes } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { suggest } from '../../lib/nearest.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { naturally } from '../../lib/words.ts';
import { writeFiles } from '../folder.ts';
import { createRepository, type GitCall, git } from './git.ts';
import { History, historyFolder } from './history.ts';
import { isCommitId } from './remote.ts';

/**
 * A cache of one remote's commits, each in its own bare repository. A repository is created by an atomic rename and
 * never changes, so any number of runs and workers may share the folder without a lock.
 */
export class CommitCache {
  private readonly url: string;

  constructor(
    private readonly folder: string,
    private readonly call: GitCall,
  ) {
    this.url = call.login.remote.url;
  }

  repositoryOf(commit: string): string {
    return join(this.folder, commit);
  }

  /**
   * Returns the commit that a version names now. A commit id that is already cached needs no request to the git host.
   */
  async fetch(version: string): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const known = await this.known(version);
    if (known) return known;

    const isWholeId = version.length >= 40 && isCommitId(version);
    const inHistory = isWholeId && (await new History(this.folder, this.call).find(version));
    if (inHistory) return this.add(inHistory, (draft) => this.fetchFrom(historyFolder(this.folder), draft, inHistory));

    const listed = await git(
      this.call,
      this.folder,
      'ls-remote',
      '--',
      this.url,
      'refs/tags/*',
      'refs/heads/*',
      version,
    );
    const refs = new Map(listed.map((line) => [line.slice(line.indexOf('\t') + 1), line.slice(0, line.indexOf('\t'))]));
    const ref = refsNamed(version).find((name) => !isWholeId && refs.has(name));
    if (ref) {
      const id = refs.get(`${ref}^{}`) ?? refs.get(ref) ?? '';
      // Git would prefer the tag, so anyone who may push a tag could replace a protected branch.
      if (ref !== version && id !== (refs.get(`refs/heads/${version}`) ?? id)) throw ambiguousRef(this.url, version);
      if (isCommitId(version) && !id.startsWith(version.toLowerCase())) throw namedLikeCommit(this.url, ref);
      return (await this.known(id)) ?? this.add(id, (draft) => this.fetchFrom(this.url, draft, ref));
    }

    const missing = noSuchVersion(this.url, version, [...refs.keys()]);
    if (!isCommitId(version)) throw missing;
    // No git host serves a commit by its short id, and some do not serve one by its full id either.
    return this.add(listed[0] ?? '', (draft) =>
      this.fetchFrom(this.url, draft, version).catch(async () => {
        const all = ['refs/heads/*:refs/heads/*', 'refs/tags/*:refs/tags/*'];
        await git(this.call, draft, 'fetch', '--quiet', '--no-tags', '--', this.url, ...all);
        return this.commitOf(draft, version).catch(() => Promise.reject(missing));
      }),
    );
  }

  private async known(version: string): Promise<string | undefined> {
    if (!isCommitId(version)) return undefined;
    const matches = (await readdir(this.folder)).filter((commit) => commit.startsWith(version.toLowerCase()));
    const [commit] = matches;
    if (!commit || matches.length > 1) return undefined;
    // Retention uses the modification time as the time of last use. A commit that was just removed is fetched again.
    return utimes(this.repositoryOf(commit), new Date(), new Date()).then(
      () => commit,
      () => undefined,
    );
  }

  /** `fetch` brings a commit into a new repository, and returns it. `sampleId` is any id of the remote's. */
  private async add(sampleId: string, fetch: (draft: string) => Promise<string>): Promise<string> {
    const path = await createRepository(this.call, this.folder, sampleId, async (draft) => {
      // With these, `git archive` gives the files that a clone would have.
      await writeFiles(draft, { 'info/attributes': '* -export-ignore -export-subst\n' });
      return this.repositoryOf(await fetch(draft));
    });
    return basename(path);
  }

  private async fetchFrom(from: string, draft: string, ref: string): Promise<string> {
    await git(this.call, draft, 'fetch', '--quiet', '--no-tags', '--depth=1', '--', from, ref);
    return this.commitOf(draft, 'FETCH_HEAD');
  }

  private async commitOf(repository: string, name: string): Promise<string> {
    return (await git(this.call, repository, 'rev-parse', '--verify', `${name}^{commit}`)).join('');
  }
}

/** The refs that a name may mean. A full name means only itself, since a tag may be called `refs/heads/main`. */
export const refsNamed = (name: string): string[] =>
  name.startsWith('refs/') ? [name] : [`refs/tags/${name}`, `refs/heads/${name}`, name];

const namedLikeCommit = (url: string, ref: string): Refusal =>
  new Refusal(`${url} has ${ref}, whose name could also be a commit's.`, `Write ${ref}, or the commit's whole id.`);

export const ambiguousRef = (url: string, name: string): Refusal =>
  new Refusal(
    `${url} has both a branch and a tag "${name}".`,
    `Delete one, or write refs/heads/${name} or refs/tags/${name}.`,
  );

export function noSuchVersion(url: string, version: string, refs: string[]): UserError {
  const names = refs.flatMap((ref) => /^refs\/(?:tags|heads)\/([^^]+)$/.exec(ref)?.[1] ?? []);
  const newestFirst = names.sort(naturally).reverse();
  return new UserError(`${url} has no tag, branch or commit "${version}".`, suggest(version, newestFirst));
}
