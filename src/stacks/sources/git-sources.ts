import { ambiguousRef, noSuchVersion, refsNamed } from '../../engines/git/cache.ts';
import type { GitLogin } from '../../engines/git/environment.ts';
import type { History } from '../../engines/git/history.ts';
import { isCommitId, isSameRepository, parseRemote, repositoryId } from '../../engines/git/remote.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { checkOut, commitAt, withHistory } from './checkout.ts';
import { type GitSource, type OtherRef, type RefChoice, shortCommit, shortRef } from './commits.ts';
import type { FetchContext } from './credentials.ts';
import type { RefOptions } from './options.ts';

/** Checks out a stack's git sources, each at the stack's own ref or at the one that was chosen for its repository. */
export class GitSources {
  readonly sources: GitSource[] = [];
  readonly otherRefs: OtherRef[] = [];
  /** The branches and tags that no longer have the commit that was deployed from them. */
  readonly rewritten: GitSource[] = [];
  /** A branch may move while a stack is compiled, and all nodes must get the same commit. */
  private readonly resolved = new Map<string, Promise<{ commit: string; foundIn?: string[] }>>();

  constructor(
    private readonly context: FetchContext,
    private readonly options: RefOptions = {},
  ) {}

  async checkOut(login: GitLogin, { ownRef, auth }: Pick<GitSource, 'ownRef' | 'auth'>, folder: string) {
    const repository = login.remote.url;
    const choices = this.options.choices?.filter((each) => isSameRepository(each.repository, repository)) ?? [];
    const choice = choices.find(({ ref }) => ref === ownRef) ?? choices[0];
    const ref = choice?.ref ?? ownRef;
    const key = `${repositoryId(repository)} ${ref} ${ref === ownRef}`;
    const resolving = this.resolved.get(key) ?? this.resolve(login, ownRef, choice);
    this.resolved.set(key, resolving);
    const { commit, foundIn } = await resolving;
    if (foundIn) {
      const other = { repository, ref, commit, foundIn };
      await this.options.admit?.(other);
      this.otherRefs.push(other);
    }

    const described = await checkOut(this.context, login, commit, folder);
    const source: GitSource = { repository, ref, ...described, ownRef, auth, terraform: [], playbooks: [] };
    this.sources.push(source);
    const before = this.options.deployed?.find((each) => each.repository === repository && each.ref === ref);
    if (before && !choice?.commit && (await this.isRewritten(login, before.commit, commit)))
      this.rewritten.push(before);
    return source;
  }

  /** Whether a force-push has removed a source's commit from its ref. False if the git host does not say. */
  async isRemoved(source: GitSource): Promise<boolean> {
    try {
      const login = loginFor(this.context, source);
      return await this.isRewritten(login, source.commit, await commitAt(this.context, login, source.ref));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.context.tools.log(`Could not look for a force-push. ${error.problem}`);
      return false;
    }
  }

  /** `foundIn` is set unless the commit is the one at the stack's own ref. */
  private async resolve(login: GitLogin, ownRef: string, choice?: RefChoice) {
    const { polled } = this.options;
    if (polled && isSameRepository(polled.repository, login.remote.url) && polled.ref === (choice?.ref ?? ownRef))
      return { commit: polled.commit, foundIn: choice && [`refs/heads/${polled.ref}`] };
    if (!choice || choice.ref === ownRef || choice.commit) {
      const commit = await commitAt(this.context, login, ownRef);
      if (commit === (choice?.commit ?? commit)) return { commit };
    }
    return withHistory(this.context, login, (history) =>
      findOwn(history, login.remote.url, choice?.commit ?? choice?.ref ?? ownRef),
    );
  }

  private async isRewritten(login: GitLogin, before: string, now: string): Promise<boolean> {
    if (before === now) return false;
    return withHistory(this.context, login, async (history) => {
      if (!(await history.find(now))) await history.fetch();
      return Boolean(await history.find(now)) && !(await history.leadsTo(before, now));
    });
  }
}

export const loginFor = ({ credentials }: FetchContext, { repository, auth }: GitSource): GitLogin => ({
  ...credentials.read(auth),
  remote: parseRemote(repository, '/'),
});

/** Finds a branch, a tag or a commit among the repository's own. A commit counts only if one of those has it. */
async function findOwn(history: History, url: string, ref: string): Promise<{ commit: string; foundIn: string[] }> {
  const tips = await history.fetch();
  const [name, second] = refsNamed(ref).filter((each) => tips.has(each));
  if (second) throw ambiguousRef(url, ref);
  // A branch that is named like a commit id must not stand in for that commit.
  const id = isCommitId(ref) && (!name || ref.length >= 40) ? ref : tips.get(name ?? '');
  const commit = id && (await history.find(id));
  const foundIn = !commit ? [] : name && id !== ref ? [name] : await history.refsWith(commit);
  if (commit && foundIn.length > 0) return { commit, foundIn };

  if (isCommitId(ref)) {
    throw new Refusal(
      `No branch or tag of ${url} has the commit ${shortCommit(ref)}. A force-push may have removed it, or it may be a fork's.`,
      'Push it to a branch, or choose another with ref=.',
    );
  }
  const { problem, nextStep } = noSuchVersion(url, shortRef(ref), [...tips.keys()]);
  throw new Refusal(problem, nextStep);
}
