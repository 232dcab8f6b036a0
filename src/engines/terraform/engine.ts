import { tmpdir } from 'node:os';
import { LRUCache } from 'lru-cache';
import gte from 'semver/functions/gte.js';
import { z } from 'zod';
import { type Config, entryOf } from '../../config/config.ts';
import type { EngineName } from '../../config/schema.ts';
import { resolvePath } from '../../config/secret.ts';
import { parseJson } from '../../lib/json.ts';
import { suggest } from '../../lib/nearest.ts';
import { Refusal, UserError } from '../../lib/user-error.ts';
import { parseConstraint } from '../../lib/version-constraint.ts';
import { baseEnvironment } from '../environment.ts';
import { runTool } from '../process.ts';
import { ProviderCache } from './provider-cache.ts';

export interface Engine {
  name: EngineName;
  version: string;
  /** Its name under `terraform.engines`. The default engine has none. */
  label?: string;
  binary: string;
  /** A read-only folder that providers come from, in place of their registries. */
  mirror?: string;
  providerCache: ProviderCache;
  timeoutMs: number;
}

export const ENGINE_TITLES: Record<EngineName, string> = { terraform: 'Terraform', opentofu: 'OpenTofu' };
export const ENGINE_PROGRAMS: Record<EngineName, string> = { terraform: 'terraform', opentofu: 'tofu' };

/** Disables prompts and update checks in Terraform and OpenTofu. */
export const QUIET_ENVIRONMENT = { CHECKPOINT_DISABLE: '1', TF_IN_AUTOMATION: '1', TF_INPUT: '0' };

/** From 1.12, OpenTofu fails a destroy that forgets a resource, though the plan said so and was approved. */
export const applyFlags = ({ name, version }: Pick<Engine, 'name' | 'version'>): string[] =>
  name === 'opentofu' && gte(version, '1.12.0') ? ['-suppress-forget-errors'] : [];

export const engineText = ({ name, version }: Pick<Engine, 'name' | 'version'>): string =>
  `${ENGINE_TITLES[name]} ${version}`;

function settingsOf({ terraform }: Config, label?: string): Config['terraform']['engines'][string] {
  const settings = label ? entryOf(terraform.engines, label) : terraform;
  if (settings) return settings;
  const names = Object.keys(terraform.engines);
  throw new Refusal(
    `muster.yaml has no engine named "${label}" under terraform.engines.`,
    `${names.length > 0 ? `${suggest(label ?? '', names)} ` : ''}Add it there, or change the stack's engine and deploy it.`,
  );
}

/** Finds the default engine, or the one that `label` names, and asks it for its version. */
export async function findEngine(
  config: Config,
  parentEnv: NodeJS.ProcessEnv,
  cache: string | ProviderCache,
  label?: string,
): Promise<Engine> {
  const { engine: name, binary: given = ENGINE_PROGRAMS[name], version: wanted } = settingsOf(config, label);
  const binary = given.includes('/') ? resolvePath(config.folder, given) : given;
  const env = { ...baseEnvironment(parentEnv, { ...config, home: config.folder }), ...QUIET_ENVIRONMENT };
  const key = label ? `terraform.engines.${label}.binary` : 'terraform.binary';
  const unsuitable = (problem: string) =>
    new UserError(
      `${binary} ${problem}.`,
      `Point ${key} at ${[ENGINE_TITLES[name], wanted].filter(Boolean).join(' ')}.`,
    );

  async function ask(...args: string[]): Promise<string> {
    let output = '';
    const onLine = (line: string, stream: string) => {
      if (stream === 'stdout') output += line;
    };
    await runTool({ file: binary, args, cwd: tmpdir(), env, onLine, timeoutMs: 30_000 });
    return output;
  }
  const said = parseJson(await ask('version', '-json'));
  const version = z.object({ terraform_version: z.string() }).safeParse(said).data?.terraform_version;
  if (!version) throw unsuitable('did not say its version');
  // The JSON does not say which of the two programs wrote it.
  if (label && !(await ask('version')).includes(`${ENGINE_TITLES[name]} v`))
    throw unsuitable(`is not ${ENGINE_TITLES[name]}`);
  if (wanted && !parseConstraint(wanted)(version))
    throw unsuitable(`is version ${version}, which does not match "${wanted}"`);

  const { providerMirror, timeout: timeoutMs } = config.terraform;
  const mirror = providerMirror && resolvePath(config.folder, providerMirror);
  const providerCache = typeof cache === 'string' ? new ProviderCache(cache) : cache;
  return { name, version, label, binary, mirror, providerCache, timeoutMs };
}

/** How long a worker trusts what it found out about a named engine, so that installing one needs no restart. */
const RECHECK_MS = 60_000;

/** A worker's engines, which share one provider cache. The default engine is found once. */
export class Engines {
  readonly #found = new LRUCache<string, Promise<Engine>>({ max: 100, ttl: RECHECK_MS });
  readonly #cache: ProviderCache;
  #default?: Promise<Engine>;

  constructor(
    private readonly config: () => Config,
    private readonly env: NodeJS.ProcessEnv,
    cacheFolder: string,
  ) {
    this.#cache = new ProviderCache(cacheFolder);
  }

  async get(label?: string): Promise<Engine> {
    const config = this.config();
    this.#default ??= findEngine(config, this.env, this.#cache);
    if (!label) return this.#default;
    const key = JSON.stringify([label, settingsOf(config, label)]);
    const found =
      this.#found.get(key) ??
      findEngine(config, this.env, this.#cache, label).catch((error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        throw new UserError(`The worker cannot run the engine ${label}. ${error.problem}`, error.nextStep);
      });
    if (!this.#found.has(key)) this.#found.set(key, found);
    return found;
  }

  /** The names of the engines that this worker can run. */
  async usable(): Promise<string[]> {
    const labels = Object.keys(this.config().terraform.engines);
    const results = await Promise.allSettled(labels.map((label) => this.get(label)));
    return labels.filter((_, at) => results[at]?.status === 'fulfilled');
  }
}
