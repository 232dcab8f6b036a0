import { existsSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../lib/user-error.ts';
import { runTool } from '../process.ts';
import type { Supervision } from '../supervision.ts';
import type { GitLogin } from './environment.ts';

const TIME_LIMIT_MS = 600_000;
/** More than the file count of any permitted repository, and more than any likely number of tags. */
const MOST_LINES = 500_000;
const SETTINGS = [
  'core.quotePath=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'http.lowSpeedLimit=1',
  'http.lowSpeedTime=60',
];

export interface GitCall {
  login: GitLogin;
  /** Holds what `gitEnvironment` gives for the login. */
  env: Record<string, string>;
  supervision?: Supervision;
}

/** Runs git in a folder, and returns the lines that it printed. */
export async function git({ login, env, supervision }: GitCall, cwd: string, ...args: string[]): Promise<string[]> {
  const output = { stdout: [] as string[], stderr: [] as string[] };
  const { code, timedOut } = await runTool({
    file: 'git',
    args: [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args],
    cwd,
    // The configuration folder is often a repository itself, whose settings must not apply.
    env: { ...env, LC_ALL: 'C', GIT_DIR: cwd },
    onLine: (line, stream) => output[stream].length < MOST_LINES && output[stream].push(line),
    supervision,
    timeoutMs: TIME_LIMIT_MS,
  });
  if (code === 0) return output.stdout;
  if (supervision?.interrupt.aborted)
    throw new UserError(`The fetch of ${login.remote.url} was stopped.`, 'Try again.');
  if (timedOut) throw explain(login, 'timed out');
  const stderr = output.stderr.slice(-10).join('\n');
  throw explain(login, login.token ? stderr.replaceAll(login.token, '***') : stderr);
}

/**
 * Makes a bare repository under `parent`, with the hash function of the remote that printed `listedRef`. `fill` returns
 * the repository's path. It gets there by an atomic rename, so any number of runs and workers may try at once.
 */
export async function createRepository(
  call: GitCall,
  parent: string,
  listedRef: string,
  fill: (draft: string) => Promise<string>,
): Promise<string> {
  const format = /^[\da-f]{64}/.test(listedRef) ? ['--object-format=sha256'] : [];
  const draft = await mkdtemp(join(parent, '.draft-'));
  try {
    await git(call, draft, 'init', '--quiet', '--bare', '--template=', ...format);
    const path = await fill(draft);
    await rename(draft, path).catch((error) => {
      if (!existsSync(path)) throw error;
    });
    return path;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Turns git's stderr into an error for the user. Git has the same exit status for every failure. */
function explain({ remote, token, sshKey, hostKey }: GitLogin, stderr: string): UserError {
  const { url, host, transport } = remote;
  const [setting, given] = transport === 'ssh' ? ['auth.sshKey', sshKey] : ['auth.token', token];
  const because = (problem: string, nextStep: string) => new UserError(problem, nextStep, stderr.trim());

  if (/Host key verification failed/.test(stderr)) {
    return hostKey
      ? because(`${host} has another SSH key than auth.hostKey.`, "Find out why, and then give the host's present key.")
      : because(`The SSH key of ${host} has changed.`, 'Find out why, and then give its present key as auth.hostKey.');
  }
  if (/could not read Username|Authentication failed|Permission denied \(|returned error: 40[13]/.test(stderr)) {
    return given
      ? because(`${host} refused the credential for ${url}.`, `Check that ${setting} is current and may read it.`)
      : because(`${url} needs a credential, or does not exist.`, `Give one as ${setting}, or correct the address.`);
  }
  if (/repository.* not found|not appear to be a git repository|could not be found/i.test(stderr)) {
    return because(`There is no repository at ${url}.`, 'Correct the address or, if it is private, check auth.');
  }
  if (/certificate/i.test(stderr)) {
    return because(`The certificate of ${host} is not trusted.`, 'Name a file with its authority as auth.ca.');
  }
  if (/resolve|connect|timed out|too slow|returned error: 5/i.test(stderr)) {
    return because(`The git host of ${url} cannot be reached.`, 'Check the address, or try again when the host is up.');
  }
  return because(`Git could not fetch ${url}.`, 'Check the address and the version.');
}
