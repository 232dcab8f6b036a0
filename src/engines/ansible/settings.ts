import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../lib/json.ts';
import { UserError } from '../../lib/user-error.ts';
import { runTool } from '../process.ts';
import type { Supervision } from '../supervision.ts';
import { ansibleEnvironment } from './environment.ts';
import { StderrTail } from './stderr-tail.ts';

const TIMEOUT_MS = 120_000;

/** What a project's ansible.cfg sets, by the names that `ansible-config` gives. Paths are absolute. */
export type Settings = Record<string, unknown>;

/** The list ends with an entry for the Galaxy servers, which has no name. */
const dump = z.array(z.object({ name: z.string().default(''), value: z.unknown().optional() }));

export function configIn(project: string): string | undefined {
  const file = join(project, 'ansible.cfg');
  return existsSync(file) ? file : undefined;
}

/** Has Ansible itself read a project's ansible.cfg. */
export async function readSettings(
  config: string,
  { env, supervision }: { env: Record<string, string>; supervision?: Supervision },
): Promise<Settings> {
  const project = dirname(config);
  const scratch = await mkdtemp(join(tmpdir(), 'muster-ansible-'));
  const stderrTail = new StderrTail();
  let output = '';
  await runTool({
    file: 'ansible-config',
    args: ['dump', '--only-changed', '--format=json'],
    cwd: project,
    env: { ...env, ...ansibleEnvironment(scratch, config) },
    supervision,
    timeoutMs: TIMEOUT_MS,
    onLine(line, stream) {
      if (stream === 'stdout') output += line;
      else stderrTail.add(line.replaceAll(`${project}/`, ''));
    },
  }).finally(() => rm(scratch, { recursive: true, force: true }));
  supervision?.interrupt.throwIfAborted();

  const settings = dump.safeParse(parseJson(output)).data;
  if (settings) return Object.fromEntries(settings.map(({ name, value }) => [name, value]));
  throw new UserError("Ansible cannot read the project's ansible.cfg.", 'Correct what it reports.', stderrTail.text);
}

export function listIn(settings: Settings, name: string, fallback: string[] = []): string[] {
  const value = settings[name];
  return value ? [value].flat().map(String) : fallback;
}

/** The folders of roles, collections and plugins that the settings name. */
export const searchPathsIn = (settings: Settings): string[] =>
  Object.keys(settings)
    .filter((name) => /(ROLES|COLLECTIONS|PLUGIN|MODULE|MODULE_UTILS)_PATHS?$/.test(name))
    .flatMap((name) => listIn(settings, name));

/** The vault passwords that the settings name. Each is a file or a script, and may have a label. */
export function vaultIdsIn(settings: Settings, project: string): { label?: string; file: string }[] {
  const labelled = listIn(settings, 'DEFAULT_VAULT_IDENTITY_LIST').map((id) => {
    const [, label, source = ''] = /^(?:([^@]*)@)?(.*)$/s.exec(id) ?? [];
    return { label, file: resolve(project, source) };
  });
  return [...labelled, ...listIn(settings, 'DEFAULT_VAULT_PASSWORD_FILE').map((file) => ({ file }))];
}
