import { join } from 'node:path';
import type { Logger } from 'pino';
import { LOOPBACK_ONLY_ENVIRONMENT } from '../../engines/environment.ts';
import { type SupervisedProcess, startSupervised } from '../service.ts';
import { DISK_FOLDERS, HOST_KEY } from './disk.ts';
import { MACHINE_BIN, type SandboxHost } from './host.ts';
import { hostNameOf, type Instance, sshdAddressOf } from './instance.ts';

const PATH = `${MACHINE_BIN}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`;
/** Nothing listens there. */
const NO_METADATA = 'http://127.0.0.1:1';
const INIT = `
if [ -d /var/lib/cloud ]; then sudo cloud-init </dev/null >>/var/log/cloud-init-output.log 2>&1 & fi
exec "$@"
`;

export interface Boot {
  instance: Instance;
  disk: string;
  host: SandboxHost;
  port: number;
  /** The origin of its metadata service. */
  metadata?: string;
}

/** Runs a machine: its user-data and an sshd, which see its own disk, and the host's programs read-only. */
export function boot({ instance, disk, host, port, metadata = NO_METADATA }: Boot, log: Logger): SupervisedProcess {
  // The join script asks this origin in place of any cloud's own, whatever Muster's configuration says.
  const env = {
    PATH,
    LANG: 'C.UTF-8',
    MUSTER_METADATA_ORIGIN: metadata,
    MUSTER_SSHD_ADDRESS: sshdAddressOf(instance),
    ...LOOPBACK_ONLY_ENVIRONMENT,
  };
  const assignments = Object.entries(env).map((pair) => pair.join('='));
  const sshdOptions = [
    `ListenAddress ${env.MUSTER_SSHD_ADDRESS}:${port}`,
    `HostKey ${HOST_KEY}`,
    'PidFile none',
    'AuthenticationMethods publickey',
    'MaxStartups 200',
    'Subsystem sftp internal-sftp',
    `SetEnv ${assignments.join(' ')}`,
    ...(host.sshdPenalises ? ['PerSourcePenalties no'] : []),
  ];
  return startSupervised(
    {
      title: `machine ${hostNameOf(instance)}`,
      file: host.bwrap,
      args: [
        ...host.system,
        ...DISK_FOLDERS.flatMap((folder) => ['--bind', join(disk, folder), folder]),
        // These come after the disk, as the host may keep its programs under /opt or /root.
        ...host.programs,
        ...['--hostname', hostNameOf(instance), '--chdir', '/'],
        ...['/bin/sh', '-c', INIT, 'init'],
        ...[host.sshd, '-D', '-e', '-f', '/dev/null', ...sshdOptions.flatMap((option) => ['-o', option])],
      ],
      env,
      readyWhen: /Server listening on/,
    },
    log,
  );
}
