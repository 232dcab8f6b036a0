import { expect, onTestFinished, test } from 'vitest';
import { useGuests } from '../support/guest/cloud.ts';
import { eventually } from '../support/installation.ts';
import { LOGIN, startProxiedNetwork } from '../support/proxy/index.ts';

/** A boot may take this long while other tests keep the processor busy. */
const BOOT_MS = 240_000;

const lab = useGuests({
  configure({ brokers, profiles }) {
    brokers['by-call'].ssh.address = 'runner';
    profiles.stepped = { steps: [{ become: true, remote: { inline: ['id -un >/srv/stepped'] } }] };
  },
});

test('a guest with no SSH port joins and takes commands, also after a reboot and through a proxy', async () => {
  const { muster } = lab;
  const ssh = async (command) => (await muster.cli(['ssh', 'web-1', '--', command])).stdout;
  await muster.expectSaid('create web profile=stepped', 'succeeded');
  const guest = await lab.guest('web-1');
  expect(await ssh('cat /srv/stepped; echo $SSH_CONNECTION')).toMatch(/^root\n127\.0\.0\.1 \d+ 127\.0\.0\.1 22$/);
  expect(await guest.run('stat -c %U /proc/$(systemctl show -P MainPID muster-runner)')).toBe('nobody');
  expect(await guest.run("stat -c '%U %a' /etc/muster/runner")).toBe('root 600');

  const network = await startProxiedNetwork();
  onTestFinished(network.stop);
  const proxy = await network.proxy({ needsPassword: true });
  await guest.run(`echo http_proxy=http://${LOGIN}@${proxy.address} >>/etc/environment`);
  await guest.reboot();
  await eventually(async () => expect(await ssh('id -un')).toBe('debian'), BOOT_MS);
  expect(proxy.asked).toContain('CONNECT 127.0.0.1');

  // A machine that is made from this one's disk has its credential, and another instance id.
  await guest.run(
    'cloud-init status --wait; echo i-copy >/var/lib/cloud/data/instance-id; systemctl restart muster-runner',
  );
  await eventually(async () => expect(await guest.run('cat /etc/muster/runner.status')).toContain("another machine's"));
});
