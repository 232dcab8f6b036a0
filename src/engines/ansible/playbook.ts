import { mkdtemp, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { writeFiles } from '../folder.ts';
import { runTool, type ToolExit } from '../process.ts';
import { shellWord } from '../shell/script.ts';
import type { Supervision } from '../supervision.ts';
import { ansibleEnvironment } from './environment.ts';
import { type PlaybookEvent, parseEvent } from './events.ts';
import { type Inventory, markAnsibleUnsafe, type Variables } from './inventory.ts';
import { inventorySources, type Project, projectEnvironment, vaultEnvironment } from './project.ts';

export interface PlaybookRun {
  playbook: string;
  /** Absent for a playbook of Muster's own. */
  project?: Project;
  /** Each machine's variables, by its name in `sshConfig`. No text in them is ever templated. */
  hosts: Inventory['hosts'];
  groups?: Inventory['groups'];
  /** These win over every other variable, and are never templated either. */
  variables?: Variables;
  /** The only hosts that it may run on. */
  limit?: string[];
  tags?: string[];
  check?: boolean;
  become?: boolean;
  vaultPassword?: string;
  /** Keeps one SSH connection to each machine for all its tasks. */
  shareConnections?: boolean;
  /** A path from `writeSshConfig`. */
  sshConfig: string;
  /** A private folder, which the caller removes. */
  dir: string;
  env: Record<string, string>;
  supervision?: Supervision;
  timeoutMs?: number;
  onEvent(event: PlaybookEvent): void;
  /** Ansible's own warnings and errors. */
  log(line: string): void;
}

/** The maximum number of Ansible forks. A fork serves one machine at a time, so each machine gets its own fork. */
export const MAX_ANSIBLE_FORKS = 100;

/** A socket path is limited to about 100 bytes, and ssh adds 17 bytes while it creates the socket. */
const LONGEST_SOCKET_HOME = 30;

/** Runs ansible-playbook. Ansible exits 0 when no host matched, so only the events say what was done. */
export async function runPlaybook(run: PlaybookRun): Promise<ToolExit> {
  const dir = resolve(run.dir);
  const { hosts, groups = {}, project = { folder: dir, settings: {}, libraries: [dir] } } = run;
  const socketHome = tmpdir().length > LONGEST_SOCKET_HOME ? '/tmp' : tmpdir();
  const sockets = run.shareConnections ? await mkdtemp(join(socketHome, 'muster-')) : undefined;

  try {
    await writeFiles(dir, {
      // For templates/ansible/inventory_plugins/muster_machines.py.
      'machines.muster': JSON.stringify({ hosts: markAnsibleUnsafe(hosts), groups }),
      'variables.json': JSON.stringify(
        markAnsibleUnsafe({ ...run.variables, ...sshVariables(run.sshConfig, sockets) }),
      ),
      'vault-password': run.vaultPassword,
    });
    return await runTool({
      file: 'ansible-playbook',
      args: argumentsOf(run, project, dir),
      cwd: project.folder,
      env: {
        ...run.env,
        ...ansibleEnvironment(dir, project.config),
        ...projectEnvironment(project),
        ...(run.vaultPassword && vaultEnvironment(project, join(dir, 'vault-password'))),
        // templates/ansible/callback_plugins/muster_watchdog.py closes these connections when Ansible ends.
        ...(sockets && { MUSTER_SOCKETS: sockets }),
      },
      supervision: run.supervision,
      guarded: true,
      timeoutMs: run.timeoutMs,
      onLine(line, stream) {
        const event = stream === 'stdout' ? parseEvent(line) : undefined;
        if (event) run.onEvent(event);
        else if (line.trim()) run.log(line);
      },
    });
  } finally {
    // This fails if a socket remains. The muster_watchdog plugin then closes the connection and removes the folder.
    if (sockets) await rmdir(sockets).catch(() => {});
  }
}

function argumentsOf({ playbook, hosts, limit, tags, check, become, log }: PlaybookRun, project: Project, dir: string) {
  const inventories = [...inventorySources(project, log), join(dir, 'machines.muster')];
  const options = {
    forks: !project.settings.DEFAULT_FORKS && (Math.min((limit ?? Object.keys(hosts)).length, MAX_ANSIBLE_FORKS) || 1),
    'extra-vars': `@${join(dir, 'variables.json')}`,
    limit: limit?.join(','),
    tags: tags?.join(','),
  };
  return [
    ...inventories.map((path) => `--inventory=${path}`),
    ...Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])),
    ...(check ? ['--check'] : []),
    ...(become ? ['--become'] : []),
    playbook,
  ];
}

/**
 * Leaves `sshConfig` as the only source of ssh's options, since it pins the host keys and refuses any other host. These
 * are extra variables, which win over all that a project can set.
 */
function sshVariables(sshConfig: string, sockets: string | undefined): Variables {
  const options = `-F ${shellWord(sshConfig)}`;
  return {
    ansible_ssh_args: sockets ? `${options} -o ControlMaster=auto -o ControlPersist=60s` : options,
    ansible_ssh_common_args: options,
    ansible_ssh_extra_args: '',
    ansible_scp_extra_args: '',
    ansible_sftp_extra_args: '',
    ansible_ssh_executable: 'ssh',
    ansible_scp_executable: 'scp',
    ansible_sftp_executable: 'sftp',
    ansible_ssh_host_key_checking: true,
    ansible_control_path_dir: sockets,
  };
}
