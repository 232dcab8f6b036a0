import { mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { shortDigest } from '../../lib/digest.ts';
import { UserError } from '../../lib/user-error.ts';
import { shellWord } from '../shell/script.ts';
import { checkLogin } from './checks.ts';
import { hostKeyAlias, knownHostsPath } from './known-hosts.ts';
import { passwordFiles, passwordOptions } from './password.ts';
import type { RunnerProxy, SshAccess, SshLogin, SshTarget } from './target.ts';

/** How a bastion's name begins, in the configuration and in ssh's messages. */
export const BASTION = 'muster_bastion';

export const COMMON_OPTIONS = {
  BatchMode: 'yes',
  PreferredAuthentications: 'publickey',
  IdentitiesOnly: 'yes',
  IdentityAgent: 'none',
  GlobalKnownHostsFile: '/dev/null',
  CheckHostIP: 'no',
  HashKnownHosts: 'no',
  UpdateHostKeys: 'no',
  ConnectTimeout: 10,
  ServerAliveInterval: 15,
  // ssh must not resolve or connect to a host that has no block of its own.
  ProxyCommand: 'false',
};

/** `writeLogins` for machines that are reached by `access` unless they have their own. */
export async function writeSshConfig(
  dir: string,
  targets: SshTarget[],
  access: SshAccess,
  runnerProxy?: RunnerProxy,
): Promise<string> {
  return writeLogins(
    dir,
    targets.map((target) => ({ ...target, access: target.access ?? access })),
    runnerProxy,
  );
}

/**
 * Writes all that `ssh -F PATH MACHINE` needs into `dir`, and returns PATH. Given `-F`, ssh reads neither the user's
 * configuration nor the system's.
 */
export async function writeLogins(dir: string, logins: SshLogin[], runnerProxy?: RunnerProxy): Promise<string> {
  for (const login of logins) checkLogin(login);
  const folder = checkedFolder(dir);
  const path = sshConfigPath(folder);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const toRunner = logins.some(({ runner }) => runner) ? await runnerProxy?.(folder) : undefined;
  const proxyFor = ({ runner }: SshTarget, { bastion }: SshAccess) => {
    if (runner) return [...(toRunner ?? ['false']), runner].map(shellWord).join(' ').replaceAll('%', '%%');
    // ProxyJump would pass this file's path to a shell unquoted.
    return bastion ? `ssh -F ${quoteSshPath(path)} -W "[%h]:%p" ${bastionName(bastion)}` : 'none';
  };

  const machines = logins.map(({ access, ...target }) => ({
    ...access,
    ...target,
    alias: hostKeyAlias(target.instanceId),
    options: {
      ...passwordOptions(access),
      ...(access.connectTimeoutMs && { ConnectTimeout: Math.ceil(access.connectTimeoutMs / 1000) }),
    },
    proxy: proxyFor(target, access),
  }));
  const bastions = new Map(machines.flatMap(({ bastion }) => (bastion ? [[bastionName(bastion), bastion]] : [])));
  const jumps = [...bastions].map(([name, bastion]) => ({ ...bastion, name, alias: name, proxy: 'none', options: {} }));
  const hosts = [...machines, ...jumps].map((host) => ({ ...host, keyFile: keyFileOf(folder, host.privateKey) }));

  const blocks = hosts.map((host) =>
    sshHostBlock(host.name, {
      HostName: host.host,
      Port: host.port,
      User: host.user,
      IdentityFile: quoteSshPath(host.keyFile),
      HostKeyAlias: host.alias,
      StrictHostKeyChecking: host.hostKey ? 'yes' : 'accept-new',
      ProxyCommand: host.proxy,
      ...host.options,
    }),
  );
  const common = sshHostBlock('*', { UserKnownHostsFile: quoteSshPath(knownHostsPath(folder)), ...COMMON_OPTIONS });
  const pins = hosts.flatMap((host) => (host.hostKey ? [`${host.alias} ${host.hostKey}\n`] : []));

  const files = new Map([
    ...hosts.map((host) => [host.keyFile, asKeyFile(host.privateKey)] as const),
    [knownHostsPath(folder), pins.join('')],
    [path, [...blocks, common].join('\n')],
  ]);
  await Promise.all([...files].map(([file, content]) => writeFile(file, content, { mode: 0o600 })));
  const password = logins.find(({ access }) => access.password !== undefined)?.access.password;
  for (const [name, content, mode] of password === undefined ? [] : passwordFiles(password))
    await writeFile(join(folder, name), content, { mode });
  return path;
}

export const sshConfigPath = (dir: string): string => join(resolve(dir), 'ssh_config');

export const keyFileOf = (dir: string, privateKey: string): string =>
  join(resolve(dir), `key-${shortDigest(privateKey, 12)}`);

const bastionName = (bastion: NonNullable<SshAccess['bastion']>): string =>
  `${BASTION}_${shortDigest(JSON.stringify(bastion), 12)}`;

export function sshHostBlock(host: string, options: Record<string, string | number>): string {
  const lines = Object.entries(options).map(([name, value]) => `  ${name} ${value}\n`);
  return `Host ${host}\n${lines.join('')}`;
}

/** Returns the folder's absolute path. Throws if it has a character that ssh_config cannot escape in every option. */
export function checkedFolder(dir: string): string {
  const folder = resolve(dir);
  if (/["$`\\\p{Cc}]/u.test(folder)) {
    throw new UserError(
      `SSH cannot use the folder ${JSON.stringify(folder)}.`,
      'Choose one with no double quote, backtick, backslash or dollar sign in its path.',
    );
  }
  return folder;
}

export const quoteSshPath = (path: string): string => `"${path.replaceAll('%', '%%')}"`;

/** ssh rejects a key with CRLF or without its last newline, which is how secret stores often return one. */
export const asKeyFile = (key: string): string => `${key.replaceAll('\r\n', '\n').trim()}\n`;
