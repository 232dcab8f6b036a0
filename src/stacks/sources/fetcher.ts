import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { SourceAuth } from '../../config/sections/source-auth.ts';
import type { GitCredentials } from '../../engines/git/environment.ts';
import { UserError } from '../../lib/user-error.ts';
import { type PinnedSourceAddress, parseAddress, shownUrl } from './address.ts';
import { extractArchive } from './archives.ts';
import { checkOut } from './checkout.ts';
import type { GitSource } from './commits.ts';
import type { Copier, SourceRoot } from './copier.ts';
import type { FetchContext } from './credentials.ts';
import type { GitSources } from './git-sources.ts';
import { MOST_TEXT_BYTES } from './limits.ts';
import { folderName } from './paths.ts';
import { findRelease, type RegistryModule } from './registry.ts';
import { httpGet, saveArchive } from './web.ts';

/** A source's files, in the scratch folder. */
interface FetchedSource {
  folder: string;
  /** The name of an archive's single top-level folder. `folder` then points at that folder. */
  top?: string;
  /** Where a registry says that the module is, within `folder`. */
  subfolder?: string;
  /** The commit, or the registry's version. */
  version?: string;
  git?: GitSource;
}

/** An archive, a repository or a registry's release, which files can be copied from. */
type Package = FetchedSource & SourceRoot;
type PackageAddress = Exclude<PinnedSourceAddress, { kind: 'folder' }>;

/** Brings each kind of source into a scratch folder of its own. A package is fetched once, however many nodes use it. */
export class Fetcher {
  private readonly packages = new Map<string, Promise<Package>>();

  constructor(
    private readonly context: FetchContext,
    private readonly copier: Copier,
    private readonly gitSources: GitSources,
    /** The host of a registry address that names none. */
    private readonly defaultRegistry: string,
  ) {}

  async package(address: PackageAddress, auth: SourceAuth | undefined, from: SourceRoot): Promise<Package> {
    const { copier, context } = this;
    const remotely = (title: string, version: string, fetch: (credentials: GitCredentials) => Promise<FetchedSource>) =>
      this.once({ home: join('remote', folderName(title, version)), title, isRemote: true }, async () => {
        const fetched = await fetch(context.credentials.read(auth));
        context.tools.log(`Fetched ${title}${fetched.version ? ` at ${fetched.version}` : ''}`);
        return fetched;
      });

    switch (address.kind) {
      case 'archive': {
        const file = await copier.check(address.path, from);
        const title = copier.displayPath(address.path);
        const home = join('archives', folderName(copier.treePathOf(address.path)));
        return this.once({ home, title, isRemote: from.isRemote }, () => this.archive(file, title));
      }
      case 'download':
        return remotely(shownUrl(address.url), address.url.search, (given) => this.download(address.url, given));
      case 'git': {
        const { remote, version } = address;
        if (remote.transport === 'file' && from.isRemote) {
          throw new UserError(`${from.title} names a repository on the worker's own disk.`, 'Use one on a git host.');
        }
        // The stack's own ref names the folder, so paths stay the same when another ref is chosen.
        return remotely(remote.url, version, async (given) => {
          const folder = await this.newFolder();
          const git = await this.gitSources.checkOut({ ...given, remote }, { ownRef: version, auth }, folder);
          return { folder, version: git.commit, git };
        });
      }
      case 'registry': {
        const { host = this.defaultRegistry, name, version: constraint } = address;
        return remotely(`${host}/${name}`, constraint, (given) => this.registry({ host, name, constraint }, given));
      }
    }
  }

  /** Returns the path of a small file. */
  async file(url: URL, auth?: SourceAuth): Promise<string> {
    const credentials = this.context.credentials.read(auth);
    const file = join(await this.newFolder(), 'download');
    await writeFile(file, await httpGet(this.context, url, credentials, MOST_TEXT_BYTES, ({ body }) => buffer(body)));
    return file;
  }

  private once(place: Omit<SourceRoot, 'folder'>, fetch: () => Promise<FetchedSource>): Promise<Package> {
    const fetching =
      this.packages.get(place.home) ??
      fetch().then((fetched) => {
        const root = { ...fetched, ...place };
        this.copier.addRoot(root);
        return root;
      });
    this.packages.set(place.home, fetching);
    return fetching;
  }

  private async archive(file: string, title: string): Promise<FetchedSource> {
    const folder = await this.newFolder();
    await extractArchive(file, folder, title);
    const [first, ...others] = await readdir(folder, { withFileTypes: true });
    return first?.isDirectory() && others.length === 0
      ? { folder: join(folder, first.name), top: first.name }
      : { folder };
  }

  private async download(url: URL, credentials: GitCredentials): Promise<FetchedSource> {
    const file = join(await this.newFolder(), 'download');
    try {
      await saveArchive(this.context, url, credentials, file);
      return await this.archive(file, shownUrl(url));
    } finally {
      await rm(file, { force: true });
    }
  }

  private async registry(module: RegistryModule, credentials: GitCredentials): Promise<FetchedSource> {
    const { version, source } = await findRelease(this.context, module, credentials);
    this.context.credentials.rememberRegistry(module.host, credentials);
    // The token is the registry's alone, wherever it keeps its files.
    const at = (origin: string) => ({
      ...credentials,
      token: origin === new URL(`https://${module.host}`).origin ? credentials.token : undefined,
    });
    const address = parseAddress(source, '/');
    const { subfolder } = address;
    if (address.kind === 'download') {
      return { ...(await this.download(address.url, at(address.url.origin))), subfolder, version };
    }
    if (address.kind === 'git' && address.remote.transport !== 'file') {
      const { remote, ref = 'HEAD' } = address;
      const folder = await this.newFolder();
      await checkOut(this.context, { ...at(remote.origin), remote }, ref, folder);
      return { folder, subfolder, version };
    }
    throw new UserError(
      `${module.host} says that ${module.name} is at ${shownUrl(source)}, which is no download and no git host.`,
      'Ask whoever keeps the registry.',
    );
  }

  private async newFolder(): Promise<string> {
    await mkdir(this.context.scratch, { recursive: true, mode: 0o700 });
    return mkdtemp(join(this.context.scratch, 'source-'));
  }
}

/** A `//subfolder` may begin with an archive's top folder, by its name or as `*`, or leave it out. */
export function folderIn({ folder, top, subfolder: own = '' }: FetchedSource, subfolder: string): string {
  const path = join(own, subfolder);
  const [first, ...rest] = path.split('/');
  const stepped = join(folder, ...rest);
  return top && (first === '*' || (first === top && existsSync(stepped))) ? stepped : join(folder, path);
}
