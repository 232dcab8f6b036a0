import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeFiles } from '../folder.ts';
import { asKeyFile, COMMON_OPTIONS, checkedFolder, quoteSshPath, sshHostBlock } from '../ssh/connection.ts';
import type { Remote } from './remote.ts';

export interface GitCredentials {
  token?: string;
  user?: string;
  sshKey?: string;
  hostKey?: string;
  /** Certificates in PEM. */
  ca?: string;
}

export interface GitLogin extends GitCredentials {
  remote: Remote;
}

export interface GitEnvironmentOptions {
  /** A private folder for keys. */
  folder: string;
  /** Where the keys of SSH hosts that nobody pinned are remembered. */
  knownHosts: string;
  /** A file of all the certificates to trust, in place of git's own. */
  certificates?: string;
  loopbackOnly: boolean;
}

/** GitHub and GitLab take any user with a token, and this is the one that GitLab's OAuth tokens need. */
const TOKEN_USER = 'oauth2';

/** Returns an environment in which any git process never prompts, and sends each host only that host's credential. */
export async function gitEnvironment(
  logins: GitLogin[],
  options: GitEnvironmentOptions,
): Promise<Record<string, string>> {
  const env: Record<string, string> = {
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: await writeGitConfig(logins, options.folder),
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:file',
    GIT_SSH_VARIANT: 'ssh',
    GIT_SSH_COMMAND: 'ssh -F "$MUSTER_GIT_SSH_CONFIG"',
    MUSTER_GIT_SSH_CONFIG: await writeSshConfig(logins, options),
    ...(options.certificates && { GIT_SSL_CAINFO: options.certificates }),
  };

  const helpers = logins.flatMap(({ remote, token, user = TOKEN_USER }, index) => {
    if (!token) return [];
    const [userVariable, tokenVariable] = [`MUSTER_GIT_USER_${index}`, `MUSTER_GIT_TOKEN_${index}`];
    Object.assign(env, { [userVariable]: user, [tokenVariable]: token });
    // printf is part of the shell, so the token is on no command line.
    return [
      { remote, helper: `!f() { printf 'username=%s\\npassword=%s\\n' "$${userVariable}" "$${tokenVariable}"; }; f` },
    ];
  });
  // Git uses the first helper that answers, so a repository's own token precedes other tokens for the same host.
  const settings = (['url', 'origin'] as const).flatMap((scope) =>
    helpers.map(({ remote, helper }) => ({ key: `credential.${remote[scope]}.helper`, value: helper })),
  );
  for (const [index, { key, value }] of settings.entries()) {
    Object.assign(env, { [`GIT_CONFIG_KEY_${index}`]: key, [`GIT_CONFIG_VALUE_${index}`]: value });
  }
  return { ...env, GIT_CONFIG_COUNT: String(settings.length) };
}

/**
 * Git refuses a local repository that another user owns, unless its global configuration lists that repository.
 * Settings in the environment do not reach the process that reads it.
 */
async function writeGitConfig(logins: GitLogin[], folder: string): Promise<string> {
  const paths = logins.flatMap(({ remote }) => (remote.transport === 'file' ? resolve(fileURLToPath(remote.url)) : []));
  const folders = paths.flatMap((path) => [path, `${path}/.git`, `${path}.git`]).filter(existsSync);
  const safe = folders.flatMap((path) => [path, realpathSync(path)]);
  await writeFiles(folder, {
    gitconfig: `[safe]\n${safe.map((path) => `directory = ${JSON.stringify(path)}\n`).join('')}`,
  });
  return join(folder, 'gitconfig');
}

async function writeSshConfig(logins: GitLogin[], options: GitEnvironmentOptions): Promise<string> {
  const folder = checkedFolder(options.folder);
  const files: Record<string, string | undefined> = {};
  const hosts = logins.flatMap(({ remote, sshKey, hostKey }, index) => {
    if (remote.transport !== 'ssh') return [];
    const [keyFile, pinFile] = [`key-${index}`, `host-${index}`];
    files[keyFile] = sshKey && asKeyFile(sshKey);
    files[pinFile] = hostKey && `* ${hostKey}\n`;
    return sshHostBlock(remote.host, {
      ProxyCommand: 'none',
      ...(sshKey && { IdentityFile: quoteSshPath(join(folder, keyFile)) }),
      ...(hostKey && { UserKnownHostsFile: quoteSshPath(join(folder, pinFile)), StrictHostKeyChecking: 'yes' }),
    });
  });
  const others = sshHostBlock('*', {
    ...COMMON_OPTIONS,
    // Without this, ssh tries the keys of whoever runs the worker.
    IdentityFile: 'none',
    UserKnownHostsFile: quoteSshPath(options.knownHosts),
    StrictHostKeyChecking: 'accept-new',
    ProxyCommand: options.loopbackOnly ? 'false' : 'none',
  });
  await writeFiles(folder, { ...files, ssh_config: [...hosts, others].join('\n') });
  return join(folder, 'ssh_config');
}
