import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkVersion, parseRemote, type Remote, refuseCredentialIn } from '../../engines/git/remote.ts';
import { UserError } from '../../lib/user-error.ts';
import { parseConstraint } from '../../lib/version-constraint.ts';

type Unversioned =
  { kind: 'folder'; path: string } | { kind: 'archive'; path: string } | { kind: 'download'; url: URL };
type Versioned =
  | { kind: 'git'; remote: Remote; ref?: string }
  /** `name` is `NAMESPACE/NAME/SYSTEM`. With no host, it is in the engine's own registry. */
  | { kind: 'registry'; host?: string; name: string };

/** A parsed source address, from any of Terraform's source formats. */
export type SourceAddress = (Unversioned | Versioned) & { subfolder: string };
export type PinnedSourceAddress = (Unversioned | (Versioned & { version: string })) & { subfolder: string };

const ARCHIVE = /\.(zip|tar\.gz|tgz)$/i;
const SHORT_GIT = /^((?:github\.com|bitbucket\.org)\/[^/]+\/[^/]+?)(?:\.git)?(?:\/(.*))?$/;
const REGISTRY = /^(?:((?:[\w-]+\.[\w.-]+|localhost)(?::\d+)?)\/)?(\w[\w-]*\/\w[\w-]*\/[a-z\d]+)$/i;

export function parseAddress(source: string, from: string): SourceAddress {
  refuseCredentialIn(source);
  const [, forced, base = '', subfolder = '', query = ''] =
    /^(?:(\w+)::)?((?:[\w+]+:\/\/\/?)?.*?)(?:\/\/([^?]*))?(\?.*)?$/s.exec(source) ?? [];
  const git = (address: string, within = subfolder): SourceAddress => {
    const ref = new URLSearchParams(query).get('ref') ?? undefined;
    if (ref !== undefined) checkVersion(ref);
    return { kind: 'git', remote: parseRemote(address, from), ref, subfolder: within };
  };

  const [, repository, inside] = SHORT_GIT.exec(base) ?? [];
  if (repository) return git(`https://${repository}.git`, [inside, subfolder].filter(Boolean).join('/'));
  if (forced === 'git' || (!forced && /^(ssh:\/\/|[\w.-]+@[\w.-]+:)/.test(base))) return git(base);
  if (forced || /^(?!https?:|file:)[\w+]+:\/\//i.test(base)) {
    throw new UserError(
      `Muster cannot fetch a source over ${forced ?? base.split(':')[0]}.`,
      'Use a folder, an archive, an https URL, a git repository or a registry.',
    );
  }
  if (/^(https?|file):/i.test(base)) {
    const isArchive = ARCHIVE.test(base) || /[?&]archive=/.test(query);
    if (!isArchive && (/^file:|\.git$/i.test(base) || /[?&]ref=/.test(query))) return git(base);
    const url = parseUrl(base + query);
    if (url.protocol === 'file:') return { kind: 'archive', path: fileURLToPath(url), subfolder };
    return { kind: 'download', url, subfolder };
  }

  const path = resolve(from, base);
  const [, host, name] = REGISTRY.exec(base) ?? [];
  if (name && !existsSync(path)) return { kind: 'registry', host: host?.toLowerCase(), name, subfolder };
  if (ARCHIVE.test(base)) return { kind: 'archive', path, subfolder };
  return { kind: 'folder', path: resolve(from, source), subfolder: '' };
}

/** Requires a version for a git or registry source, so that a deploy never takes whatever happens to be newest. */
export function pinSourceAddress(address: SourceAddress, version?: string): PinnedSourceAddress {
  if (address.kind === 'git') {
    const { remote, ref = version } = address;
    if (ref === undefined)
      throw new UserError(`${remote.url} has no ref.`, 'Add ?ref= with a tag, a branch or a commit.');
    if (ref !== (version ?? ref))
      throw new UserError(`${remote.url} has both a ref and a version.`, 'Keep one of them.');
    checkVersion(ref);
    return { ...address, version: ref };
  }
  if (address.kind === 'registry') {
    if (version === undefined) {
      throw new UserError(
        `${address.name} is no folder, and as a registry's module it needs a version.`,
        'Add one, such as version: "~> 1.2", or correct the path.',
      );
    }
    parseConstraint(version);
    return { ...address, version };
  }
  if (version === undefined) return address;
  throw new UserError(
    'Only a module from a registry or from git has a version.',
    'Remove version, or correct the source.',
  );
}

/** An address without its query, which may be a signature. */
export const shownUrl = (url: URL | string): string => String(url).replace(/[?#].*/s, '');

export function parseUrl(address: string): URL {
  refuseCredentialIn(address);
  const url = URL.parse(address);
  if (url && (url.protocol !== 'file:' || !url.host)) return url;
  throw new UserError(`${shownUrl(address)} is not a URL.`, 'Correct it.');
}
