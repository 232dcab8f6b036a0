import type { PlaybookSource } from '../config/sections/playbooks/source.ts';
import { checkVersion, isSameRepository, parseRemote } from '../engines/git/remote.ts';
import { suggest } from '../lib/nearest.ts';
import { Refusal, UserError } from '../lib/user-error.ts';
import type { CatalogStack } from './catalog.ts';
import { parseAddress } from './sources/address.ts';
import type { RefChoice } from './sources/commits.ts';

interface GitNode {
  node: string;
  kind: string;
  repository: string;
  ownRef?: string;
}

/** The stack's `terraform` nodes that come from git, and then its `ansible` nodes that do. */
export function gitNodesOf({ nodes, folder }: CatalogStack): GitNode[] {
  const found = nodes.flatMap(({ name: node, kind: { name: kind }, spec }): GitNode[] => {
    const { terraform, version, ansible } = spec as {
      terraform?: string;
      version?: string;
      ansible?: PlaybookSource;
    };
    const address = terraform ? parseAddress(terraform, folder) : undefined;
    if (address?.kind === 'git')
      return [{ node, kind, repository: address.remote.url, ownRef: address.ref ?? version }];
    if (!ansible?.repo) return [];
    return [{ node, kind, repository: parseRemote(ansible.repo, folder).url, ownRef: ansible.version }];
  });
  return found.sort((a, b) => Number(b.kind === 'terraform') - Number(a.kind === 'terraform'));
}

/** Reads `REF` or `NODE:REF`, and finds the repository that it is about. */
export function parseRef(stack: CatalogStack, typed: string): GitNode & { ref: string; namesNode: boolean } {
  const [, node, ref = ''] = /^(?:([\w-]+):)?(.*)$/s.exec(typed) ?? [];
  checkVersion(ref);
  if (/^(refs\/(?!heads\/|tags\/)|(pull|merge-requests)\/\d+\/(head|merge)$)/.test(ref)) {
    throw new Refusal(
      `${ref} is not one of the repository's own branches or tags. It may hold a fork's code, which a plan would run.`,
      'Review it, and push it to a branch.',
    );
  }

  const all = gitNodesOf(stack);
  const [first, ...others] = all.filter((each) => (node ? each.node === node : each.kind === all[0]?.kind));
  if (all.length === 0)
    throw new UserError(`The stack ${stack.name} has no terraform or ansible node from git.`, 'Leave ref= out.');
  const names = all.map((each) => each.node);
  if (!first)
    throw new UserError(`The stack ${stack.name} has no node "${node}" from git.`, suggest(node ?? '', names));
  if (others.some(({ repository }) => !isSameRepository(repository, first.repository))) {
    throw new UserError(
      `The stack ${stack.name} uses several repositories.`,
      `Name a node of the one that you mean: ${names.map((name) => `ref=${name}:${ref}`).join(' or ')}`,
    );
  }
  return { ...first, ref, namesNode: Boolean(node) };
}

/** Returns a deployment's choices after `ref=`. With no node named, every other repository returns to its own ref. */
export function chooseRef(stack: CatalogStack, typed: string, earlier: RefChoice[] = []): RefChoice[] {
  const { repository, ref, ownRef, namesNode } = parseRef(stack, typed);
  const kept = namesNode ? earlier.filter((each) => !isSameRepository(each.repository, repository)) : [];
  return ref === ownRef ? kept : [...kept, { repository, ref }];
}
