import { listBlocks } from '../../../cards/blocks.ts';
import type { Block, Span } from '../../../cards/card.ts';
import type { Deployment } from '../../../deployments/deployment.ts';
import { isSameRepository } from '../../../engines/git/remote.ts';
import { type SourceCommit, shortCommit } from '../../../stacks/sources/commits.ts';

function commitText({ repository, ref, commit, subject, author }: SourceCommit, namesRepository: boolean): Span[] {
  const named = ref && !commit.startsWith(ref) ? [' of ', { code: ref }] : [];
  const where = namesRepository ? [' in ', { code: repository }] : [];
  return ['Commit ', { code: shortCommit(commit) }, ...named, ...where, `, by ${author}: ${subject}`];
}

/** Nodes that give different refs of one repository have the same commit once a ref is chosen for it. */
export const distinctCommits = <T extends SourceCommit>(all: T[] = []): T[] =>
  all.filter(({ commit }, at) => all.findIndex((each) => each.commit === commit) === at);

export const commitBlocks = (commits: SourceCommit[] = []): Block[] =>
  listBlocks(distinctCommits(commits).map((each, _, all) => commitText(each, all.length > 1)));

/** A deployment's commits, and how to return to the stack's own ref. */
export function sourceBlocks({ sources, stack }: Deployment): Block[] {
  const items = distinctCommits(sources).map((source) => {
    const choice = stack?.refs?.find(({ repository }) => isSameRepository(repository, source.repository));
    const kept = choice && [
      `. It keeps this ${choice.commit ? 'commit' : 'ref'}; the stack's own ref is `,
      { code: source.ownRef },
    ];
    return [...commitText(source, true), ...(kept ?? [])];
  });
  return listBlocks(items);
}
