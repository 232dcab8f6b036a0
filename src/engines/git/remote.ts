import { posix, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { hostOf } from '../../http/proxy-rules.ts';
import { UserError } from '../../lib/user-error.ts';

export interface Remote {
  /** What git is given. It holds no credential. */
  url: string;
  transport: 'http' | 'https' | 'ssh' | 'file';
  /** Empty for a file. */
  host: string;
  /** The transport, host and port. A credential is sent to this origin only. */
  origin: string;
}

// Neither a user nor a host may begin with a dash, which ssh would take for an option.
const SCP_STYLE = /^(?:\w[\w.-]*@)?(\w[\w.-]*):(?![:-]|\/\/)\S+$/;
const HOST = /^(\w[\w.-]*|[\da-f:]+)$/i;

/** Reads a repository's address. A relative path starts at `from`. */
export function parseRemote(address: string, from: string): Remote {
  refuseCredentialIn(address);
  const scpHost = SCP_STYLE.exec(address)?.[1];
  if (scpHost) return { url: address, transport: 'ssh', host: scpHost, origin: `ssh://${scpHost}` };

  const url = /^(\/|\.\.?(\/|$))/.test(address) ? pathToFileURL(resolve(from, address)) : URL.parse(address);
  const transport = url?.protocol.slice(0, -1);
  if (url && transport === 'file' && !url.host) return { url: url.href, transport, host: '', origin: 'file://' };
  const isNetwork = transport === 'http' || transport === 'https' || transport === 'ssh';
  if (url && isNetwork && HOST.test(hostOf(url)) && /^(\w[\w.-]*)?$/.test(url.username) && !url.search && !url.hash) {
    return { url: url.href, transport, host: hostOf(url), origin: `${transport}://${url.host}` };
  }
  throw new UserError(
    `${JSON.stringify(address.replace(/\?.*/s, '').slice(0, 200))} is not the address of a git repository.`,
    'Use https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or file:///PATH.',
  );
}

/**
 * Throws if the address holds a credential, without quoting the address. Over HTTP a user name alone counts as a
 * credential, since some hosts accept a token as the user name.
 */
export function refuseCredentialIn(address: string): void {
  if (!/https?:\/\/[^/]*@|:\/\/[^/@]*:[^/]*@|[?&]sshkey=/i.test(address)) return;
  throw new UserError(
    'The address of a source holds a user, a password or a key.',
    'Take it out, and give it under auth: as user, token or sshKey.',
  );
}

/** A submodule's address, which may be relative to that of the repository that holds it. */
export function submoduleRemote(parent: Remote, address: string): Remote {
  const [, start = '', path = ''] = /^(\w+:\/\/[^/]*|[^:]*:)(.*)$/.exec(parent.url) ?? [];
  const remote = parseRemote(/^\.\.?\//.test(address) ? start + posix.join(path, address) : address, '/');
  if (remote.transport !== 'file' || parent.transport === 'file') return remote;
  throw new UserError(
    `${parent.url} has a submodule on the worker's own disk.`,
    "Correct the repository's .gitmodules.",
  );
}

/** What is the same in every address of one repository, over HTTPS or SSH and with or without `.git`. */
export function repositoryId(url: string): string {
  const place = url.replace(/^(ssh:\/\/[^/:]+):\d+/, '$1').replace(/^(\w+:\/\/)?([\w.-]+@)?/, '');
  return (url.includes('://') ? place : place.replace(/:\/?/, '/')).replace(/(\.git)?\/*$/, '');
}

export const isSameRepository = (a: string, b: string): boolean => repositoryId(a) === repositoryId(b);

/** Whether this could be the id, or the start of the id, of a SHA-1 or SHA-256 commit. */
export const isCommitId = (version: string): boolean => /^[\da-f]{7,64}$/i.test(version);

export function checkVersion(version: string): void {
  if (/^[^\s\p{Cc}~^:?*[\\+-][^\s\p{Cc}~^:?*[\\]*$/u.test(version) && !/\.\.|@\{/.test(version)) return;
  throw new UserError(
    `${JSON.stringify(version.slice(0, 100))} is not the name of a tag, a branch or a commit.`,
    'Give one such as v1.2.0 or main.',
  );
}
