import { existsSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import type { SourceAuth } from '../../config/sections/source-auth.ts';
import { git } from '../../engines/git/git.ts';
import { parseRemote, type Remote } from '../../engines/git/remote.ts';
import { UserError } from '../../lib/user-error.ts';
import { someOf } from '../../lib/words.ts';
import { parseAddress } from '../../stacks/sources/address.ts';
import { withRemote } from '../../stacks/sources/checkout.ts';
import { SourceCredentials } from '../../stacks/sources/credentials.ts';
import { entryAt, walkSorted } from '../../stacks/sources/paths.ts';
import type { Vendor } from '../../stacks/sources/vendor.ts';

export interface RepositoryAddress {
  remote: Remote;
  ref?: string;
  /** Only this folder of the repository is onboarded. Empty for all of it. */
  subfolder: string;
  /** The top of the clone that was named. It may have workspaces, states and variable files that git does not have. */
  clone?: string;
}

/** A repository's files at one ref, as a worker will get them. */
export interface Repository extends RepositoryAddress {
  ref: string;
  auth?: SourceAuth;
  folder: string;
  /** Every file's path from `folder`. */
  files: string[];
}

const NOT_SCANNED = /(^|\/)(\.terraform|\.terragrunt-cache|node_modules|\.venv)$/;

/** Reads a git address, or the path of a clone. A clone stands for its `origin`, since the team pushes there. */
export async function locateRepository(source: string): Promise<RepositoryAddress> {
  if (entryAt(source)?.isDirectory()) return locateClone(realpathSync(source));
  if (!/^(git::|\w+:\/\/|[\w.-]+@[\w.-]+:|github\.com\/|bitbucket\.org\/)/.test(source))
    throw new UserError(`There is no folder ${source}.`, 'Name a clone of your repository, or its git address.');
  const address = parseAddress(`git::${source.replace(/^git::/, '')}`, process.cwd());
  if (address.kind !== 'git') throw new Error('An address that starts with git:: was not read as one.');
  return { ...address, subfolder: address.subfolder.replace(/\/+$/, '') };
}

async function locateClone(path: string): Promise<RepositoryAddress> {
  const ask = (...args: string[]) => execa('git', ['-C', path, ...args], { reject: false });
  const { stdout: isBare, failed, stderr, shortMessage } = await ask('rev-parse', '--is-bare-repository');
  if (failed) {
    throw new UserError(
      `${path} cannot be read as a git repository.`,
      'Muster ships commits. Name a clone, or commit these files to a repository first.',
      stderr || shortMessage,
    );
  }
  if (isBare === 'true') return { remote: parseRemote(path, path), subfolder: '' };

  const clone = (await ask('rev-parse', '--show-toplevel')).stdout;
  const origin = (await ask('remote', 'get-url', 'origin')).stdout.replace(/^(https?:\/\/)[^/]*@/i, '$1');
  return { remote: parseRemote(origin || clone, clone), subfolder: relative(clone, path), clone };
}

export async function fetchRepository(
  address: RepositoryAddress,
  auth: SourceAuth | undefined,
  vendor: Vendor,
  work: string,
): Promise<Repository> {
  const listing = await listBranches(address, auth, vendor, work);
  const ref = address.ref ?? defaultBranchIn(listing, address.remote);
  const folder = await vendor.unpack({ source: gitSource({ ...address, ref }, '.'), auth }, vendor.config.folder);
  if (!folder) throw new Error('A vendor that is online gave no folder.');
  if (!existsSync(join(folder, address.subfolder)))
    throw new UserError(`${address.remote.url} has no folder ${address.subfolder} at ${ref}.`, 'Commit and push it.');

  const files: string[] = [];
  for await (const [path, entry] of walkSorted(folder, NOT_SCANNED)) if (!entry.isDirectory()) files.push(path);
  return { ...address, ref, auth, folder, files };
}

/** The source address of one folder of the repository. */
export const gitSource = ({ remote, ref }: Pick<Repository, 'remote' | 'ref'>, folder: string): string =>
  `git::${remote.url}${folder === '.' ? '' : `//${folder}`}?ref=${encodeURIComponent(ref).replaceAll('%2F', '/')}`;

/** Asks the git host with only the credentials that a worker will have. */
async function listBranches(address: RepositoryAddress, auth: SourceAuth | undefined, vendor: Vendor, work: string) {
  const { remote, clone } = address;
  const credentials = new SourceCredentials(vendor.config, vendor.tools, work);
  const login = { ...credentials.read(auth), remote };
  const context = { credentials, tools: vendor.tools, scratch: work, cache: work };
  const args = ['ls-remote', '--symref', '--', remote.url, 'HEAD', 'refs/heads/*'];
  return withRemote(context, login, (call) => git(call, work, ...args)).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    const flag = remote.transport === 'ssh' ? '--ssh-key FILE' : '--token-env NAME';
    const steps = [
      remote.transport === 'file'
        ? error.nextStep
        : `Workers do not use your own git login. If it is private, add ${flag}.`,
      clone && `To deploy the commits of this clone instead, run: muster onboard ${pathToFileURL(clone)}`,
    ];
    throw new UserError(error.problem, steps.filter(Boolean).join('\n'), error.diagnosis);
  });
}

function defaultBranchIn(listing: string[], { url }: Remote): string {
  const head = listing.flatMap((line) => /^ref: refs\/heads\/(\S+)\tHEAD$/.exec(line)?.[1] ?? []);
  const branches = listing.flatMap((line) => /^\w+\trefs\/heads\/(\S+)$/.exec(line)?.[1] ?? []);
  const [branch, other] = head.length > 0 ? head : branches;
  if (!branch) throw new UserError(`${url} has no branch.`, 'Commit and push your files first.');
  if (other) throw new UserError(`${url} has no default branch.`, `Add --ref with one of: ${someOf(branches)}.`);
  return branch;
}
