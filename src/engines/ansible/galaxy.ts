import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../../lib/user-error.ts';
import { runTool } from '../process.ts';
import type { Supervision } from '../supervision.ts';
import { ansibleEnvironment } from './environment.ts';
import { StderrTail } from './stderr-tail.ts';

const TIMEOUT_MS = 600_000;

export interface GalaxyInstallOptions {
  /** The folder where the requirements' relative paths start. */
  cwd: string;
  /** The requirements file, within `cwd`. */
  file: string;
  /** The folder in which `roles` and `collections` are installed. */
  into: string;
  /** The project's ansible.cfg, which may name Galaxy servers. */
  config?: string;
  env: Record<string, string>;
  supervision?: Supervision;
  log(line: string): void;
}

/** Installs the roles and collections that a requirements file names. */
export async function installFromGalaxy(options: GalaxyInstallOptions): Promise<void> {
  const { cwd, file, into, config, env, supervision, log } = options;
  const scratch = await mkdtemp(join(tmpdir(), 'muster-galaxy-'));
  const stderrTail = new StderrTail();
  try {
    await mkdir(into, { recursive: true });
    const exit = await runTool({
      file: 'ansible-galaxy',
      args: ['install', '--role-file', file],
      cwd,
      env: {
        ...env,
        ...ansibleEnvironment(scratch, config),
        ANSIBLE_ROLES_PATH: join(into, 'roles'),
        ANSIBLE_COLLECTIONS_PATH: join(into, 'collections'),
        // Install a collection even if this worker has it system-wide, since the next worker may not.
        ANSIBLE_COLLECTIONS_SCAN_SYS_PATH: 'false',
      },
      supervision,
      timeoutMs: TIMEOUT_MS,
      onLine(line, stream) {
        log(line);
        if (stream === 'stderr') stderrTail.add(line);
      },
    });
    supervision?.interrupt.throwIfAborted();
    if (exit.code === 0) return;
    throw new UserError(
      `The roles and collections in ${file} could not be installed${exit.timedOut ? ' within 10 minutes' : ''}.`,
      'Check their names and versions, and that the worker can reach their sources.',
      stderrTail.text,
    );
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
