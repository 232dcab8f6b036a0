import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { eventually } from '../installation.ts';
import { descendantsOf } from '../processes.ts';
import { makeGroups, removeGroup } from './control-groups.ts';

const PATH = '/usr/sbin:/usr/bin:/sbin:/bin';
/** The join script asks this in place of any cloud's metadata service. Nothing listens there. */
const NO_METADATA = 'MUSTER_METADATA_ORIGIN=http://127.0.0.1:1';
/** With --keep-unit, systemd-nspawn leaves a reboot to its caller. */
const REBOOTED = 133;

/** The mounts are in a namespace of their own, and so end with the guest. */
const BOOT = `
set -eu
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$ROOT,upperdir=$DISK/changes,workdir=$DISK/work" "$DISK/root"
exec systemd-nspawn --boot --directory="$DISK/root" --machine="$NAME" --register=no --keep-unit --resolv-conf=off \
  --timezone=off --link-journal=no --console=read-only
`;
/** Each process is killed when its parent ends, so that no guest outlives the test. */
const LAUNCH = `
set -eu
for group; do echo $$ >"$group/cgroup.procs"; done
exec setpriv --pdeathsig KILL unshare --mount --pid --kill-child --mount-proc sh -c "$BOOT"
`;

/** What a cloud gives a new machine, and what makes the image fit a container. The user-data is not edited. */
const seedOf = ({ id, name, address, publicKey, userData, sshClosed }) => ({
  '/var/lib/cloud/seed/nocloud/user-data': userData ?? '',
  '/var/lib/cloud/seed/nocloud/meta-data': stringify({
    'instance-id': id,
    'local-hostname': name,
    'public-keys': [publicKey.trim()],
  }),
  '/etc/cloud/cloud.cfg.d/99-guest.cfg': `datasource_list: [ NoCloud ]
network: { config: disabled }
locale: C.UTF-8
resize_rootfs: false
growpart: { mode: "off" }
manage_etc_hosts: localhost
ssh_genkeytypes: [ed25519]
`,
  '/etc/ssh/sshd_config.d/guest.conf': `ListenAddress ${sshClosed ? '127.0.0.1' : address}\n`,
  '/etc/environment': `${NO_METADATA}\n`,
  '/etc/systemd/system.conf.d/guest.conf': `[Manager]\nDefaultEnvironment=${NO_METADATA}\n`,
  '/etc/apt/sources.list': 'deb [trusted=yes] file:/opt/packages ./\n',
});

/** Boots Debian under systemd-nspawn for a machine of the `local` cloud. `packages` is a folder that apt installs from. */
export function startGuest(machine, { root, disk, packages }) {
  assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'A guest may have no network but loopback');
  for (const folder of ['changes', 'work', 'root']) mkdirSync(join(disk, folder), { recursive: true });
  for (const [path, text] of Object.entries(seedOf(machine))) {
    mkdirSync(dirname(join(disk, 'changes', path)), { recursive: true });
    writeFileSync(join(disk, 'changes', path), text);
  }
  cpSync(packages, join(disk, 'changes/opt/packages'), { recursive: true });

  const groups = makeGroups(machine.id);
  const env = { PATH, BOOT, ROOT: root, DISK: disk, NAME: machine.name };
  let child: ReturnType<typeof execa>;
  let boots = 0;
  let stopped = false;

  async function keepBooting() {
    for (;;) {
      child = execa('sh', ['-c', LAUNCH, 'sh', ...groups], { env, extendEnv: false, all: true, reject: false });
      boots++;
      const { exitCode, all } = await child;
      for (const group of groups) await eventually(() => removeGroup(group));
      if (stopped) return;
      assert.equal(exitCode, REBOOTED, `${machine.name} ended:\n${all}`);
      makeGroups(machine.id);
    }
  }
  const running = keepBooting();

  /** Runs a command as root, without SSH. */
  async function run(command) {
    const init = await eventually(() => {
      const found = descendantsOf(child.pid).find(
        ({ pid }) => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'systemd\n',
      );
      assert(found, `${machine.name} is not running`);
      return found;
    });
    const args = ['--target', String(init.pid), '--all', 'sh', '-c', command];
    return (await execa('nsenter', args, { env: { PATH }, extendEnv: false })).stdout;
  }

  return {
    run,
    /** Returns once the next boot has begun. */
    async reboot() {
      const before = boots;
      // The shutdown may end this command too.
      await run('systemctl reboot').catch(() => {});
      await eventually(() => assert(boots > before, `${machine.name} has not rebooted`));
    },
    async stop() {
      stopped = true;
      child.kill('SIGKILL');
      await running;
    },
  };
}
