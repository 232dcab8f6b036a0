import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CommitCache } from '../../engines/git/cache.ts';
import { archiveCommit, describeCommit, listCommit } from '../../engines/git/contents.ts';
import type { GitLogin } from '../../engines/git/environment.ts';
import type { GitCall } from '../../engines/git/git.ts';
import { History } from '../../engines/git/history.ts';
import { submoduleRemote } from '../../engines/git/remote.ts';
import { extractTar } from './archives.ts';
import type { FetchContext } from './credentials.ts';
import { Extraction } from './extraction.ts';
import { SourceSizeLimit } from './limits.ts';
import { folderName } from './paths.ts';

/** Gives `use` the way to call git with a login, the remote's folder in the cache, and a temporary folder. */
export async function withRemote<T>(
  { credentials, tools, scratch, cache }: FetchContext,
  login: GitLogin,
  use: (call: GitCall, remoteCache: string, work: string) => Promise<T>,
): Promise<T> {
  const { remote, token } = login;
  if (remote.transport !== 'file')
    credentials.checkHost(remote.host, remote.transport === 'http' && token !== undefined);
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  const work = await mkdtemp(join(scratch, 'git-'));
  try {
    const env = { ...tools.env, ...(await credentials.forGit(work, [login])) };
    return await use({ login, env, supervision: tools.supervision }, join(cache, folderName(remote.url)), work);
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}

export const withHistory = <T>(context: FetchContext, login: GitLogin, use: (history: History) => Promise<T>) =>
  withRemote(context, login, (call, remoteCache) => use(new History(remoteCache, call)));

/** Returns the commit that a ref names now, and caches it. */
export const commitAt = (context: FetchContext, login: GitLogin, ref: string): Promise<string> =>
  withRemote(context, login, (call, remoteCache) => new CommitCache(remoteCache, call).fetch(ref));

/** Writes a ref of a repository into a folder, with its submodules and without .git. Returns its commit. */
export async function checkOut(context: FetchContext, login: GitLogin, ref: string, folder: string) {
  const extraction = new Extraction(folder, login.remote.url);
  const declared = new SourceSizeLimit(login.remote.url);

  const write = (each: GitLogin, wanted: string, under: string): ReturnType<typeof describeCommit> =>
    withRemote(context, each, async (call, remoteCache, work) => {
      context.credentials.rememberGit(each);
      const commits = new CommitCache(remoteCache, call);
      const commit = await commits.fetch(wanted);
      const [repository, tar] = [commits.repositoryOf(commit), join(work, 'commit.tar')];

      const { sizes, submodules } = await listCommit(call, repository, commit);
      for (const size of sizes) declared.add(size);
      await archiveCommit(call, repository, commit, tar);
      if (sizes.length > 0) await extractTar(() => createReadStream(tar), extraction, under);

      for (const submodule of submodules) {
        const inner = submoduleRemote(each.remote, submodule.url);
        const inherited = inner.origin === login.remote.origin ? login : { ca: login.ca };
        await write({ ...inherited, remote: inner }, submodule.commit, `${under}${submodule.path}/`);
      }
      return describeCommit(call, repository, commit);
    });

  const described = await write(login, ref, '');
  await extraction.finish();
  return described;
}
