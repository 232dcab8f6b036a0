import { readlinkSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { mkdir, readdir, rename, rm, symlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Config } from '../config/config.ts';
import { resolvePath } from '../config/secret.ts';
import { type StateWriter, stateWriter } from '../deployments/states.ts';
import { readIfThere, writeFiles } from '../engines/folder.ts';
import { ERRORED_STATE_FILE, readState, stateFileIn, WORKSPACES_FOLDER } from '../engines/terraform/state-file.ts';
import { isContainer, parseJson } from '../lib/json.ts';
import { messageOf, UserError } from '../lib/user-error.ts';
import type { StateFlaw } from '../runs/unstored-state.ts';
import type { Store } from '../store/store.ts';

const OWNER_FILE = 'owner.json';
const ENCRYPTED_STATE_FILE = 'state.sealed';
const UNSAVED_MARK = 'unsaved';

const owner = stateWriter.extend({ lane: z.string() });
type Owner = StateWriter & { lane: string };

export const workerFolder = (config: Config, ...parts: string[]): string =>
  join(resolvePath(config.folder, config.worker.folder), ...parts);

const workRoot = (config: Config) => workerFolder(config, 'work', config.redis.prefix);

const ownerOf = async (path: string): Promise<Owner | undefined> =>
  owner.safeParse(parseJson((await readIfThere(join(path, OWNER_FILE))) ?? '')).data;

function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}

/** One run's private folder. It names its owner, so that a state which a dead worker left in it can be rescued. */
export class WorkFolder {
  readonly path: string;
  /** A revision's files, vendored and generated. */
  readonly tree: string;
  /** Where Terraform runs: a symlink to `tree`, or to the root module's folder inside it. */
  readonly module: string;
  /** The tools' home folder. */
  readonly home: string;
  /** What `stablePath` leads to: a folder with links named `tree` and `home`. */
  readonly view: string;
  /**
   * The path under which Terraform sees the deployment's files in every run and on every worker. It is a link, which one
   * run on a host holds at a time. States contain it, so it must never change, nor depend on any setting.
   */
  readonly stablePath: string;

  constructor(
    config: Config,
    readonly owner: Owner,
  ) {
    this.path = join(workRoot(config), `${owner.id}-${owner.lane.replace('/', '-')}-${owner.fence}`);
    this.tree = join(this.path, 'tree');
    this.module = join(this.path, 'module');
    this.home = join(this.path, 'home');
    this.view = join(this.path, 'view');
    this.stablePath = `/tmp/muster-${owner.id}`;
  }

  static async all(config: Config): Promise<WorkFolder[]> {
    const folders: WorkFolder[] = [];
    for (const name of await readdir(workRoot(config)).catch(() => [])) {
      const by = await ownerOf(join(workRoot(config), name));
      if (by) folders.push(new WorkFolder(config, by));
    }
    return folders;
  }

  async create(): Promise<void> {
    await writeFiles(this.path, { [OWNER_FILE]: JSON.stringify(this.owner) });
    for (const path of [this.tree, this.home]) await mkdir(path, { mode: 0o700 });
    await this.enter();
  }

  async enter(workdir = ''): Promise<void> {
    await rm(this.module, { force: true });
    await symlink(join('tree', workdir), this.module);
  }

  /**
   * Points the stable path at this folder, if the path is free or leads to `abandoned`. Returns whether this folder has
   * it. The calls are synchronous, so that nothing comes between reading the link and replacing it.
   */
  linkStablePath(abandoned?: string): boolean {
    const target = targetOf(this.stablePath);
    if (target && target !== abandoned) return target === this.view;
    try {
      if (target) unlinkSync(this.stablePath);
      symlinkSync(this.view, this.stablePath);
      return true;
    } catch (error) {
      // Another run was quicker.
      if (targetOf(this.stablePath) !== target) return false;
      throw new UserError(
        `The worker on ${hostname()} cannot make the link ${this.stablePath}, under which Terraform runs.`,
        'Remove whatever has that name, and let the worker write to /tmp.',
        messageOf(error),
      );
    }
  }

  async stablePathHolder(): Promise<{ target?: string; owner?: Owner }> {
    const target = targetOf(this.stablePath);
    return { target, owner: target ? await ownerOf(dirname(target)).catch(() => undefined) : undefined };
  }

  unlinkStablePath(): void {
    if (targetOf(this.stablePath) === this.view) rmSync(this.stablePath, { force: true });
  }

  /** Marks the folder as possibly holding a state that is not in Redis. A marked folder outlives its run and worker. */
  markUnsaved(): Promise<void> {
    return writeFiles(this.path, { [UNSAVED_MARK]: '' });
  }

  markSaved(): Promise<void> {
    return rm(join(this.path, UNSAVED_MARK), { force: true });
  }

  async isUnsaved(): Promise<boolean> {
    return (await readIfThere(join(this.path, UNSAVED_MARK))) !== undefined;
  }

  /** Terraform's local state, unless there is none or it is half written. */
  async localState(): Promise<string | undefined> {
    const content = await this.stateFile();
    return readState(content) && content;
  }

  /** Returns the state file's current content, which may be half written. */
  async stateFile(): Promise<string | undefined> {
    return (await this.#newestStateFile())?.content;
  }

  /** Returns what is wrong with the state file, if there is one and it is not a whole state. */
  async stateFlaw(): Promise<StateFlaw | undefined> {
    const { name, content } = (await this.#newestStateFile()) ?? {};
    if (!name || readState(content)) return undefined;
    const json = parseJson(content ?? '');
    const isEncrypted = isContainer(json) && 'encrypted_data' in json;
    return { file: join('module', name), is: !content ? 'empty' : isEncrypted ? 'encrypted' : 'incomplete' };
  }

  async #newestStateFile(): Promise<{ name: string; content?: string } | undefined> {
    const read = async (name: string) => ({ name, content: await readIfThere(join(this.module, name)) });
    const [workspace] = await readdir(join(this.module, WORKSPACES_FOLDER)).catch(() => []);
    const files = [await read(ERRORED_STATE_FILE), await read(stateFileIn(workspace))];
    return files.find(({ content }) => content) ?? files.find(({ content }) => content === '');
  }

  /** Writes a state that Redis cannot store to disk, encrypted, and removes the plaintext copy. */
  async writeEncryptedState(store: Store, content: string): Promise<void> {
    await writeFiles(this.path, {
      [`${ENCRYPTED_STATE_FILE}.new`]: store.encrypt(store.key(ENCRYPTED_STATE_FILE), content),
    });
    await rename(join(this.path, `${ENCRYPTED_STATE_FILE}.new`), join(this.path, ENCRYPTED_STATE_FILE));
    for (const path of [this.tree, this.module]) await rm(path, { recursive: true, force: true });
  }

  async readEncryptedState(store: Store): Promise<string | undefined> {
    const encrypted = await readIfThere(join(this.path, ENCRYPTED_STATE_FILE));
    return encrypted && store.decrypt(store.key(ENCRYPTED_STATE_FILE), encrypted, z.string());
  }

  async removeIfSaved(): Promise<void> {
    if (!(await this.isUnsaved())) await this.remove();
  }

  remove(): Promise<void> {
    return rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }
}
