import { mkdirSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { envFileIn } from '../../config/files/env-file.ts';
import { readTextFile } from '../../config/files/text-file.ts';
import type { EngineName } from '../../config/schema.ts';
import { resolvePath, type SecretRef, secretRef } from '../../config/secret.ts';
import type { SourceAuth } from '../../config/sections/source-auth.ts';
import { parseRemote } from '../../engines/git/remote.ts';
import { isContainer } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { type PinnedSourceAddress, parseAddress, parseUrl, pinSourceAddress } from './address.ts';
import { Copier, type CopyOptions } from './copier.ts';
import { SourceCredentials } from './credentials.ts';
import { Fetcher, folderIn } from './fetcher.ts';
import { GitSources } from './git-sources.ts';
import { MOST_TEXT_BYTES, tooLarge } from './limits.ts';
import { type ModuleContract, readContract } from './modules/contract.ts';
import { type ProviderLocks, readLocks } from './modules/lock-file.ts';
import { readModuleFiles } from './modules/module-files.ts';
import { withPresets } from './modules/presets.ts';
import { looksLikeRoot } from './modules/root-signs.ts';
import type { VendorOptions, VendorTools } from './options.ts';
import { PUBLIC_REGISTRIES } from './registry.ts';

export interface Source {
  source: string;
  auth?: SourceAuth;
}

export interface VendoredModule {
  path: string;
  /** The folder that it was copied from. */
  origin: string;
  contract: ModuleContract;
  locks?: ProviderLocks;
  looksLikeRoot: boolean;
  /** Copies a file of the same repository, given relative to the module. Returns the copy's path. */
  copyFile(path: string): Promise<string>;
  /** The commit or the registry's version that it was found at. */
  version?: string;
}

/**
 * Fetches what a stack needs into one folder, the "tree". Returned paths are relative to the tree, and stay the same
 * from one deploy to the next. `from` is the folder where a relative path starts. When offline, methods return
 * undefined for a remote source.
 */
export class Vendor {
  readonly tree: string;
  /** Where the configuration folder's files go in the tree. */
  readonly configHome = 'sources';
  readonly offline: boolean;
  readonly tools: VendorTools;
  readonly config: VendorOptions['config'];
  readonly git: GitSources;
  private readonly engine: EngineName;
  private readonly copier: Copier;
  private readonly credentials: SourceCredentials;
  private readonly fetcher: Fetcher;

  constructor(private readonly options: VendorOptions) {
    const { config, tree, scratch, cache = join(scratch, 'cache'), offline, engine, tools } = options;
    mkdirSync(tree, { recursive: true, mode: 0o700 });
    this.tree = tree;
    this.offline = offline;
    this.tools = tools;
    this.config = config;
    this.engine = engine?.name ?? config.terraform.engine;
    const { file, folder, worker, terraform, redis } = config;
    const own = [file, worker.folder, terraform.providerMirror ?? [], redis?.folder ?? [], tree, scratch, cache].flat();
    const hidden = [
      ...own.map((path) => resolvePath(folder, path)),
      ...secretFilesIn(config, folder),
      envFileIn(folder),
    ];
    this.copier = new Copier(tree, { folder, home: this.configHome }, hidden);
    this.credentials = new SourceCredentials(config, tools, cache);
    const context = { credentials: this.credentials, tools, scratch, cache };
    this.git = new GitSources(context, options.refs);
    this.fetcher = new Fetcher(context, this.copier, this.git, PUBLIC_REGISTRIES[this.engine]);
  }

  /** Copies a file or a folder, by its absolute path. */
  copyIntoTree(path: string, options?: CopyOptions): Promise<string> {
    return this.copier.copyIntoTree(path, undefined, options);
  }

  /** Returns an absolute path as it is shown to users. */
  displayPath(path: string): string {
    return this.copier.displayPath(path);
  }

  /** Whether a folder was fetched, and so is not the installation's own. */
  isFetched(folder: string): boolean {
    return Boolean(this.copier.rootOf(folder).isRemote);
  }

  /** Keeps the files that any `{ file: PATH }` in `settings` names out of the tree, as is done for every `auth`. */
  excludeSecretFiles(settings: unknown): Promise<void> {
    return this.copier.hide(secretFilesIn(settings, this.config.folder));
  }

  /** Throws unless a file in `from` may use this secret and the secret can be read. The secret itself is used later. */
  async checkSecret(ref: SecretRef, setting: string, from: string): Promise<void> {
    this.refuseSecretsIfFetched(from, 'secrets');
    await this.excludeSecretFiles(ref);
    if (!this.offline) this.tools.mask([this.config.readSecret(ref, setting)]);
  }

  async module(module: Source & { version?: string }, from: string): Promise<VendoredModule | undefined> {
    const address = pinSourceAddress(parseAddress(module.source, from), module.version);
    const found = await this.find(address, module.auth, from);
    if (!found) return undefined;
    const { folder, root, version } = found;
    found.git?.terraform.push(relative(root.folder, folder) || '.');
    await this.copier.check(folder, root);
    const copy = (path: string) => this.copier.copyIntoTree(path, root, { terraformIgnore: true });
    // As in Terraform, a module may read any file of the package that it came in.
    if (address.kind !== 'folder') await copy(root.folder);
    const declared = await readContract(folder, async (each) =>
      readModuleFiles(join(this.tree, await copy(each)), this.copier.displayPath(each, root), this.engine),
    );
    const [path, shown] = [await copy(folder), this.copier.displayPath(folder, root)];
    const contract = await withPresets(declared, join(this.tree, path), shown);
    // A published module is never a team's root, whatever files its authors left in it.
    const isOwn = address.kind !== 'registry';
    const locks = isOwn ? await readLocks(join(this.tree, path), shown) : undefined;
    return {
      ...{ path, origin: folder, contract, locks },
      looksLikeRoot: isOwn && looksLikeRoot(folder, contract),
      copyFile(file) {
        found.git?.terraform.push(relative(root.folder, resolve(folder, file)));
        return copy(resolve(folder, file));
      },
      ...(version && { version }),
    };
  }

  /** Unpacks an archive outside the tree. Returns an absolute path, valid for `copyIntoTree` and as `from`. */
  async unpack({ source, auth }: Source, from: string): Promise<string | undefined> {
    const found = await this.find(pinSourceAddress(parseAddress(source, from)), auth, from);
    if (found) await this.copier.check(found.folder, found.root);
    return found?.folder;
  }

  /** The text of a file or a URL. */
  async read({ source, auth }: Source, from: string): Promise<string | undefined> {
    await this.checkAuth(auth, from);
    if (/^https?:\/\//i.test(source)) {
      const url = parseUrl(source);
      return this.offline ? undefined : readTextFile(await this.fetcher.file(url, auth));
    }
    const path = resolve(from, source);
    await this.copier.check(path, this.copier.rootOf(from));
    if ((await stat(path)).size > MOST_TEXT_BYTES) throw tooLarge(this.copier.displayPath(path), MOST_TEXT_BYTES);
    return readTextFile(path);
  }

  async checkout(
    { repo, version, auth, paths = ['.'] }: { repo: string; version: string; auth?: SourceAuth; paths?: string[] },
    from: string,
  ): Promise<{ path: string; commit: string } | undefined> {
    const address = pinSourceAddress({ kind: 'git', remote: parseRemote(repo, from), subfolder: '' }, version);
    const found = await this.find(address, auth, from);
    found?.git?.playbooks.push(...paths);
    return found?.version ? { path: await this.copier.copyIntoTree(found.folder), commit: found.version } : undefined;
  }

  /** What `terraform init` needs, besides `tools.env`, to fetch the private modules that vendored ones call. */
  environment(): Promise<Record<string, string>> {
    return this.credentials.forInit(join(this.options.scratch, 'init'));
  }

  /** Turns an address into a folder, which is fetched if necessary, and the root that holds the folder. */
  private async find(address: PinnedSourceAddress, auth: SourceAuth | undefined, from: string) {
    await this.checkAuth(auth, from);
    if (address.kind === 'folder') return { folder: address.path, root: this.copier.rootOf(from) };
    if (address.kind !== 'archive' && this.offline) return undefined;
    const root = await this.fetcher.package(address, auth, this.copier.rootOf(from));
    return { folder: folderIn(root, address.subfolder), root, version: root.version, git: root.git };
  }

  private async checkAuth(auth: SourceAuth | undefined, from: string): Promise<void> {
    if (auth?.token || auth?.sshKey) this.refuseSecretsIfFetched(from, 'secrets under auth');
    await this.excludeSecretFiles(auth);
  }

  /** Whoever serves a fetched stack could otherwise have any of the worker's secrets sent to them. */
  private refuseSecretsIfFetched(from: string, secrets: string): void {
    if (!this.isFetched(from)) return;
    throw new UserError(
      `${this.copier.rootOf(from).title} came from elsewhere, so it may not name this installation's ${secrets}.`,
      'Copy it into the configuration folder.',
    );
  }
}

/** The files that `{ file: PATH }` references name, anywhere in some settings. */
function secretFilesIn(settings: unknown, folder: string): string[] {
  if (!isContainer(settings)) return [];
  const ref = 'file' in settings ? secretRef.safeParse(settings).data : undefined;
  if (ref && 'file' in ref) return [resolvePath(folder, ref.file)];
  return Object.values(settings).flatMap((value) => secretFilesIn(value, folder));
}
