// What a project's own settings may not change. test/parity/ansible.test.ts has what they do change.
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { baseEnvironment } from '../../../src/engines/environment.ts';
import { findPrograms } from '../../../src/sandbox/tools/programs.ts';
import { useMachines } from '../../engines/ssh/machines.ts';
import { has, lay, onAll, play, SECRET } from './support.ts';

const lab = useMachines();
let [web, other] = [];
beforeAll(async () => {
  [web, other] = await Promise.all([lab.start('web-1'), lab.start('other')]);
});

const CONFIG = '[defaults]\ninventory = inventory/hosts\n';
const NO_CHECKS = '-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o ProxyCommand=none';

test("no play or delegated task reaches the inventory's other hosts, although the project could log in to them", async () => {
  const key = join(lab.folder(), 'key');
  writeFileSync(key, lab.access.privateKey, { mode: 0o600 });
  const touch = { raw: 'touch /srv/reached' };
  const delegated = (host) => ({ ...touch, delegate_to: host, ignore_errors: true });
  const { fault, log, machines } = await play(
    lab,
    [web],
    [
      onAll({ debug: { msg: 'on {{ inventory_hostname }}, {{ hostvars.localhost.note }}' } }, touch),
      onAll(...['other', other.target.host].map(delegated)),
    ],
    {
      files: {
        'ansible.cfg': CONFIG,
        'inventory/hosts': `localhost ansible_connection=local note=kept\n[db]\nother ansible_host=${other.target.host}\n`,
        'host_vars/other.yml': {
          ansible_connection: 'ssh',
          ansible_ssh_args: `-F /dev/null ${NO_CHECKS} -p ${lab.access.port} -l ${lab.access.user} -i "${key}"`,
        },
      },
    },
  );

  expect(fault).toBeUndefined();
  expect([has(web, '/srv/reached'), has(other, '/srv/reached')]).toEqual([true, false]);
  expect(machines.map(({ name }) => name)).toEqual(['web-1']);
  expect(log.match(/on \S+, \w+/g)).toEqual(['on web-1, kept']);
  expect(log).toContain('localhost, other');
  expect(log.match(/ignored.*is not a machine of this deployment/g)).toHaveLength(2);
});

test('a changed host key is refused, whatever the project says of host keys', async () => {
  const { machines } = await play(
    lab,
    [{ target: { ...web.target, hostKey: other.hostKey } }],
    [{ ...onAll({ raw: 'touch /srv/unchecked' }), vars: { ansible_ssh_common_args: NO_CHECKS } }],
    {
      files: {
        'ansible.cfg': `${CONFIG}host_key_checking = False\ntransport = paramiko\n[ssh_connection]\nssh_args = ${NO_CHECKS}\n`,
        'inventory/hosts': '[web]\nweb-1\n[web:vars]\nansible_ssh_host_key_checking=false\n',
        'inventory/group_vars/all.yml': { ansible_connection: 'paramiko', ansible_ssh_extra_args: NO_CHECKS },
        'host_vars/web-1.yml': { ansible_ssh_args: NO_CHECKS },
      },
    },
  );
  expect(machines[0].failure.message).toMatch(/host key/i);
  expect(has(web, '/srv/unchecked')).toBe(false);
});

test("Muster's login, events and masking win over the project's, and warnings reach the log", async () => {
  const outside = lab.folder().replace(/it's.*/, '');
  const { fault, log, machines } = await play(
    lab,
    [web],
    [onAll({ careful: {} }, { raw: 'echo {{ typed | quote }} {{ indirect | quote }} {{ password }} > /srv/typed' })],
    {
      hosts: { 'web-1': { ansible_user: lab.access.user, ansible_port: lab.access.port, ansible_ssh_host: 'web-1' } },
      variables: { typed: '{{ 6 * 7 }}', password: SECRET },
      files: {
        'ansible.cfg': `${CONFIG}stdout_callback = default\nverbosity = 4\nforce_color = True\nask_vault_pass = True
log_path = ${outside}ansible.log\nremote_user = deploy\nrun_vars_plugins = start\ncallback_plugins = plugins\n`,
        'plugins/dots.py': `from ansible.plugins.callback import CallbackBase
class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    def v2_playbook_on_task_start(self, task, is_conditional):
        print("dot", end="", flush=True)\n`,
        // The hosts file is generated, so it is not committed.
        'inventory/group_vars/all.yml': { ansible_ssh_user: 'vagrant', ansible_ssh_port: 1, indirect: '{{ typed }}' },
        'inventory/host_vars/web-1.yml': { ansible_user: 'root', ansible_ssh_host: 'elsewhere' },
        'library/careful.sh': `#!/bin/sh\necho '{"warnings": ["Mind the disk"], "deprecations": [{"msg": "Use another", "version": "99"}]}'\n`,
      },
    },
  );

  expect(fault).toBeUndefined();
  expect(machines).toMatchObject([{ ok: 2 }]);
  expect(web.read('/srv/typed')).toBe(`{{ 6 * 7 }} {{ 6 * 7 }} ${SECRET}\n`);
  for (const words of ['[WARNING]: Mind the disk', '[DEPRECATION WARNING]: Use another', 'dot', 'which does not exist'])
    expect(log).toContain(words);
  for (const text of [SECRET, '\x1b']) expect(log).not.toContain(text);
  expect(existsSync(`${outside}ansible.log`)).toBe(false);
});

test('an inventory that Ansible cannot read stops the play, which would otherwise lack its variables', async () => {
  const files = { 'ansible.cfg': CONFIG, 'inventory/hosts': '[web:vars\ndb=prod\n' };
  const { fault } = await play(lab, [web], [onAll({ raw: 'touch /srv/unread' })], { files });
  expect(fault.diagnosis).toContain('failed to parse inventory source');
  expect(has(web, '/srv/unread')).toBe(false);
});

test('an Ansible from `pip install --user` finds its modules', async () => {
  const [program] = findPrograms(lab.env.PATH, 'ansible-playbook');
  const [first, ...script] = readFileSync(program, 'utf8').split('\n');
  const python = (file, code, env = {}) => execa(file, ['-c', code], { env: { ...lab.env, ...env }, extendEnv: false });
  // A copy of Python that has no packages of its own, as a system's has no Ansible.
  const home = lab.folder().replace(/it's.*/, 'home');
  const paths =
    'import sysconfig, os; print(*map(sysconfig.get_path, ["stdlib", "purelib"]), os.path.realpath(os.sys.executable))';
  const [stdlib, packages, executable] = (await python(first.slice(2), paths)).stdout.split(' ');
  const bare = join(home, 'python/bin/python3');
  const library = join(home, 'python/lib', stdlib.split('/').at(-1));
  for (const folder of [dirname(bare), library]) mkdirSync(folder, { recursive: true });
  copyFileSync(executable, bare);
  for (const name of readdirSync(stdlib))
    if (name !== 'site-packages') symlinkSync(join(stdlib, name), join(library, name));
  const userSite = (await python(bare, 'import site; print(site.getusersitepackages())', { HOME: home })).stdout;
  mkdirSync(dirname(userSite), { recursive: true });
  symlinkSync(packages, userSite);
  lay(home, { '.local/bin/ansible-playbook': [`#!${bare}`, ...script].join('\n') });
  chmodSync(join(home, '.local/bin/ansible-playbook'), 0o755);

  const worker = { HOME: home, PATH: `${home}/.local/bin:${lab.env.PATH}` };
  const env = baseEnvironment(worker, { home: lab.folder(), loopbackOnly: true });
  const playbook = [onAll({ raw: 'echo {{ ansible_playbook_python }} > /srv/python' })];
  expect((await play(lab, [web], playbook, { env })).fault).toBeUndefined();
  expect(web.read('/srv/python')).toBe(`${bare}\n`);
  const without = await play(lab, [web], playbook, { env: { ...env, PYTHONUSERBASE: '' } });
  expect(without.fault.diagnosis).toContain("No module named 'ansible'");
});
