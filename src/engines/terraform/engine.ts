import { tmpdir } from 'node:os';
import gte from 'semver/functions/gte.js';
import { z } from 'zod';
import type { Config } from '../../config/config.ts';
import type { EngineName } from '../../config/schema.ts';
import { resolvePath } from '../../config/secret.ts';
import { parseJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { baseEnvironment } from '../environment.ts';
import { runTool } from '../process.ts';
import { ProviderCache } from './provider-cache.ts';

export interface Engine {
  name: EngineName;
  version: string;
  binary: string;
  /** A read-only folder that providers come from, in place of their registries. */
  mirror?: string;
  providerCache: ProviderCache;
  timeoutMs: number;
}

export const ENGINE_TITLES: Record<EngineName, string> = { terraform: 'Terraform', opentofu: 'OpenTofu' };
const BINARIES: Record<EngineName, string> = { terraform: 'terraform', opentofu: 'tofu' };

/** Disables prompts and update checks in Terraform and OpenTofu. */
export const QUIET_ENVIRONMENT = { CHECKPOINT_DISABLE: '1', TF_IN_AUTOMATION: '1', TF_INPUT: '0' };

/** From 1.12, OpenTofu fails a destroy that forgets a resource, though the plan said so and was approved. */
export const applyFlags = ({ name, version }: Pick<Engine, 'name' | 'version'>): string[] =>
  name === 'opentofu' && gte(version, '1.12.0') ? ['-suppress-forget-errors'] : [];

/** Finds the configured engine and asks it for its version. */
export async function findEngine(config: Config, parentEnv: NodeJS.ProcessEnv, cache: string): Promise<Engine> {
  const { engine: name, binary: given = BINARIES[name], providerMirror, timeout } = config.terraform;
  const binary = given.includes('/') ? resolvePath(config.folder, given) : given;
  const env = { ...baseEnvironment(parentEnv, { ...config, home: config.folder }), ...QUIET_ENVIRONMENT };

  let output = '';
  const onLine = (line: string, stream: string) => {
    if (stream === 'stdout') output += line;
  };
  await runTool({ file: binary, args: ['version', '-json'], cwd: tmpdir(), env, onLine, timeoutMs: 30_000 });
  const version = z.object({ terraform_version: z.string() }).safeParse(parseJson(output)).data?.terraform_version;
  if (!version) {
    throw new UserError(`${binary} did not say its version.`, `Point terraform.binary at ${ENGINE_TITLES[name]}.`);
  }
  const mirror = providerMirror && resolvePath(config.folder, providerMirror);
  return { name, version, binary, mirror, providerCache: new ProviderCache(cache), timeoutMs: timeout };
}
