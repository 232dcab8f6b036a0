// Ansible projects in the layouts that teams use. Each runs on shop-web-1 and shop-db-1, and writes below /srv/out.
//
// `as` is how Muster runs it: as a `node`, a `step` or a `play`, and with `git` from a repository.
// `source` has the keys of the playbook, with paths from the top of `files`.
// `plain` is the folder and the arguments of ansible-playbook. `expected` is some of what both must leave.

export const VAULT = 'password-of-the-vault';
export const PROD_VAULT = 'password-for-production';

const write = (name, text) => ({ raw: `printf %s {{ (${text}) | string | quote }} > /srv/out/${name}` });
const on = (hosts, rest) => ({ hosts, gather_facts: false, ...rest });
const role = (path, ...tasks) => ({ [`${path}/tasks/main.yml`]: tasks });
const HOSTS = '[webservers]\nshop-web-1\n\n[dbservers]\nshop-db-1\n';

/** `encrypt(data, password, label)` gives the text of a vault file. `roleUrl` is a repository of the role `banner`. */
export const PROJECTS = {
  'a playbook at the top, with an INI inventory that has children and variables': () => ({
    as: 'node',
    source: { path: 'site.yml' },
    plain: ['.', 'site.yml'],
    files: {
      'ansible.cfg': '[defaults]\ninventory = hosts ; the only one\nhost_key_checking = False\nnocows = 1\n',
      hosts: `${HOSTS.replace('shop-web-1', 'shop-web-1 workers=4')}
[app:children]\nwebservers\ndbservers\n
[app:vars]\ntier=app\nregion=north\n
[webservers:vars]\ntier=front\n
[all:vars]\nregion=nowhere\nntp=ntp.example\n`,
      'group_vars/all.yml': { ntp: 'ntp.internal' },
      'host_vars/shop-db-1.yml': { workers: 1 },
      'site.yml': [on('app', { roles: ['common'] })],
      ...role('roles/common', { template: { src: 'app.conf.j2', dest: '/srv/out/app.conf', mode: '0640' } }),
      'roles/common/defaults/main.yml': { workers: 0, tier: 'none' },
      'roles/common/templates/app.conf.j2': '{{ tier }} {{ region }} {{ ntp }} {{ workers + 1 }} {{ groups.app }}\n',
    },
    expected: { 'shop-web-1/app.conf': "front north ntp.internal 5 ['shop-web-1', 'shop-db-1']\n" },
  }),

  'inventories/staging and inventories/prod, with playbooks/ beside roles/': () => ({
    as: 'node',
    source: { path: 'playbooks/site.yml', inventory: 'inventories/prod' },
    plain: ['.', '-i', 'inventories/prod', 'playbooks/site.yml'],
    files: {
      'ansible.cfg': '[defaults]\ninventory = inventories/staging\nroles_path = roles/internal:roles/vendor\n',
      'inventories/staging/hosts': HOSTS,
      'inventories/staging/group_vars/all.yml': { db_host: 'db.staging', only_in_staging: true },
      'inventories/prod/hosts': HOSTS,
      'inventories/prod/group_vars/all/main.yml': { db_host: 'db.prod', pool: 5 },
      'inventories/prod/group_vars/dbservers.yml': { pool: 50 },
      'playbooks/site.yml': [{ import_playbook: 'tiers/all.yml' }],
      'playbooks/tiers/all.yml': [on('all', { vars_files: ['../../vars/common.yml'], roles: ['app'] })],
      'vars/common.yml': { team: 'shop' },
      ...role('roles/internal/app', write('app', "[db_host, pool, team, only_in_staging is defined] | join(' ')")),
      'roles/internal/app/meta/main.yml': { dependencies: ['base'] },
      ...role('roles/vendor/base', write('base', 'inventory_dir | basename')),
    },
    expected: { 'shop-db-1/app': 'db.prod 50 shop False', 'shop-web-1/base': 'prod' },
  }),

  'a YAML inventory with hosts that are not machines, in ansible/ of a larger repository': () => ({
    as: 'node',
    git: true,
    source: { path: 'ansible/playbooks/site.yml' },
    plain: ['ansible', 'playbooks/site.yml'],
    files: {
      'terraform/main.tf': '',
      'ansible/ansible.cfg': '[defaults]\ninventory = inventory.yml\n\n[inventory]\nenable_plugins = yaml\n',
      'ansible/inventory.yml': {
        all: {
          children: {
            'web-tier': { hosts: { 'shop-web-1': { port: 8080 } } },
            databases: { hosts: { 'old-db': { ansible_host: '127.0.0.9', port: 5433 }, 'shop-db-1': { port: 5432 } } },
          },
        },
      },
      'ansible/playbooks/site.yml': [
        on('localhost', { tasks: [{ set_fact: { release: 'r7' } }] }),
        on('databases', { tasks: [write('role', "'db ' ~ hostvars.localhost.release")] }),
        on('web-tier', {
          tasks: [
            write('upstreams', "groups.databases | map('extract', hostvars, 'port') | join(',')"),
            { ...write('clients', 'inventory_hostname'), delegate_to: '{{ groups.databases[1] }}' },
          ],
        }),
      ],
    },
    expected: { 'shop-web-1/upstreams': '5433,5432', 'shop-db-1/clients': 'shop-web-1', 'shop-db-1/role': 'db r7' },
  }),

  'a vault whose password file is not committed': async ({ encrypt }) => ({
    as: 'play',
    git: true,
    source: { path: 'site.yml', vault: { env: 'VAULT' } },
    plain: ['.', 'site.yml'],
    uncommitted: { '.vault_pass': `${VAULT}\n` },
    files: {
      'ansible.cfg': '[defaults]\ninventory = production/hosts.ini\nvault_password_file = .vault_pass\n',
      'production/hosts.ini': HOSTS,
      'production/group_vars/dbservers/vars.yml': { db_password: '{{ vault_db_password }}' },
      'production/group_vars/dbservers/vault.yml': await encrypt({ vault_db_password: 'from-the-vault' }, VAULT),
      'site.yml': [on('dbservers', { tasks: [{ ...write('password', 'db_password'), no_log: true }] })],
    },
    expected: { 'shop-db-1/password': 'from-the-vault' },
  }),

  'vault ids that must match, one from a script and one from a secret': async ({ encrypt }) => ({
    as: 'step',
    source: { path: 'playbooks/keys.yml', inventory: `\${{ muster.name }}.ini`, vault: { env: 'PROD_VAULT' } },
    plain: ['.', '-i', 'shop.ini', 'playbooks/keys.yml'],
    uncommitted: { '.prod_pass': PROD_VAULT },
    files: {
      'ansible.cfg': `[defaults]
vault_identity_list = common@bin/password.sh, prod@.prod_pass\nvault_id_match = True\n`,
      'shop.ini': HOSTS,
      'bin/password.sh': `#!/bin/sh\necho ${VAULT}\n`,
      'group_vars/all.yml': await encrypt({ shared: 'one' }, VAULT, 'common'),
      'group_vars/webservers.yml': await encrypt({ own: 'two' }, PROD_VAULT, 'prod'),
      'playbooks/keys.yml': [on('webservers', { tasks: [write('keys', 'shared ~ own')] })],
    },
    expected: { 'shop-web-1/keys': 'onetwo' },
  }),

  'requirements, a committed collection, and modules and filters in folders of their own': ({ roleUrl }) => ({
    as: 'play',
    source: { path: 'playbooks/site.yml' },
    plain: ['.', 'playbooks/site.yml'],
    installs: 'requirements.yml',
    files: {
      'ansible.cfg': `[defaults]\ninventory = hosts\nroles_path = .galaxy:roles\ncollections_path = vendor
library = plugins/modules\nfilter_plugins = plugins/filter\n\n[ssh_connection]\npipelining = True\n`,
      hosts: HOSTS,
      'requirements.yml': [{ name: 'banner', src: roleUrl, scm: 'git' }],
      ...role('vendor/ansible_collections/team/base/roles/mark', write('mark', "'quiet' | shout")),
      'plugins/filter/shout.py': 'class FilterModule:\n    def filters(self):\n        return {"shout": str.upper}\n',
      'plugins/modules/stamp.sh': `#!/bin/sh\nprintf stamped > /srv/out/stamp\necho '{"changed": true}'\n`,
      'playbooks/site.yml': [on('webservers', { roles: ['banner', 'team.base.mark'], tasks: [{ stamp: {} }] })],
    },
    expected: { 'shop-web-1/banner': 'welcome', 'shop-web-1/mark': 'QUIET', 'shop-web-1/stamp': 'stamped' },
  }),

  'an older project, whose settings change what its tasks do': () => ({
    as: 'step',
    git: true,
    source: { path: 'site.yml' },
    plain: ['.', 'site.yml'],
    files: {
      'ansible.cfg': `[defaults]\ninventory = hosts\nallow_broken_conditionals = True\nhash_behaviour = merge
gathering = explicit\nforks = 1\nstdout_callback = minimal\n
[tags]\nskip = slow\n\n[privilege_escalation]\nbecome = True\n`,
      hosts: HOSTS,
      'group_vars/all.yml': { limits: { files: 1024, procs: 64 }, packages: ['nginx'] },
      'group_vars/dbservers.yml': { limits: { files: 9999 } },
      'site.yml': [
        {
          hosts: 'dbservers',
          tasks: [
            { ...write('limits', '[limits.files, limits.procs, ansible_facts] | to_json'), when: 'packages' },
            { ...write('slow', "'ran'"), tags: ['slow'] },
            { raw: 'id -un > /srv/out/user' },
          ],
        },
      ],
    },
    expected: { 'shop-db-1/limits': '[9999, 64, {}]', 'shop-db-1/user': 'root\n', 'shop-db-1/slow': undefined },
  }),

  'an inventory folder with a script and constructed groups, and roles outside the project': () => ({
    as: 'play',
    source: { path: 'shop/site.yml' },
    plain: ['shop', 'site.yml'],
    files: {
      'shop/ansible.cfg': '[defaults]\ninventory = ../inventory\nroles_path = ../shared/roles\n',
      'inventory/10-cmdb.sh': `#!/bin/sh\necho '${JSON.stringify({
        machines: ['shop-web-1', 'shop-db-1'],
        _meta: { hostvars: { 'shop-web-1': { rack: 'a' }, 'shop-db-1': { rack: 'b' } } },
      })}'\n`,
      'inventory/20-racks.yml': { plugin: 'constructed', keyed_groups: [{ key: 'rack', prefix: 'rack' }] },
      'inventory/README.md': 'Our hosts.',
      'inventory/group_vars/rack_b.yml': { gateway: 'gw-b' },
      'shop/site.yml': [on('machines', { roles: ['network'] })],
      ...role('shared/roles/network', write('gateway', "gateway | default('none')")),
    },
    expected: { 'shop-web-1/gateway': 'none', 'shop-db-1/gateway': 'gw-b' },
  }),

  'no ansible.cfg, and two inventories of which the later wins': () => ({
    as: 'play',
    source: { path: 'playbooks/site.yml', project: '.', inventory: ['common/hosts', 'prod/hosts'] },
    plain: ['.', '-i', 'common/hosts', '-i', 'prod/hosts', 'playbooks/site.yml'],
    files: {
      'common/hosts': '[dbservers]\nshop-db-1\n\n[webservers]\nshop-web-1\n',
      'common/group_vars/all.yml': { level: 'debug', owner: 'ops' },
      'prod/hosts': '[canary]\nshop-web-1\n',
      'prod/group_vars/all.yml': { level: 'warn' },
      'playbooks/group_vars/canary.yml': { level: 'info' },
      'tasks/logging.yml': [write('logging', "level ~ ' ' ~ owner"), write('first', 'ansible_play_hosts_all[0]')],
      'playbooks/site.yml': [on('all', { serial: 1, tasks: [{ import_tasks: '../tasks/logging.yml' }] })],
    },
    expected: { 'shop-web-1/logging': 'info ops', 'shop-db-1/logging': 'warn ops', 'shop-web-1/first': 'shop-db-1' },
  }),
};

export const BANNER_ROLE = {
  'tasks/main.yml': JSON.stringify([write('banner', "'welcome'")]),
  'meta/main.yml': 'dependencies: []',
};
