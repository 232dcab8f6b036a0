import { createHmac } from 'node:crypto';
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { generateKeyPair } from '../../../src/engines/ssh/key-pair.ts';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { HOST_KEY } from '../../../src/sandbox/machines/disk.ts';
import { startGitServer } from '../../support/git/index.ts';
import { eventually, install } from '../../support/installation.ts';
import { fileOn, pathOn } from './disks.ts';
import { lay, onAll, SECRET } from './support.ts';

const TOKEN = 'token-of-the-git-host';
const VAULT = 'password-of-the-vault';
const pair = generateKeyPair('team');
let [muster, git] = [];

const write = (files) => lay(muster.dir, files);
const read = (machine, file) => fileOn(muster, machine, file);
const deploy = (text, status = 'succeeded') => muster.expectSaid(`deploy ${text}`, status);
const cardOf = async (run) => (await muster.say(`status ${run}`)).text;

beforeAll(async () => {
  git = await startGitServer();
  muster = await install({
    env: { TOKEN, VAULT, SECRET, TEAM_KEY: pair.privateKey },
    configure: (settings) => Object.assign(settings, { secrets: { password: { env: 'SECRET' } } }),
  });
});
afterAll(() => Promise.all([muster?.stop(), git?.close()]));

describe('a playbook beside its stack', () => {
  const stack = {
    inputs: { motd: { type: 'string' }, password: { type: 'string', secret: true } },
    nodes: {
      web: { cluster: { count: 1 } },
      db: { cluster: { count: 1 } },
      site: { ansible: './site.yml', hosts: 'web', inputs: { motd: input('motd'), password: input('password') } },
    },
    outputs: { motd: input('motd'), password: input('password') },
  };
  const page = [
    '{{ motd }}',
    '{{ colour }}',
    '{{ password }}',
    '{{ muster_outputs.motd }}',
    '{{ hostvars[groups.db[0]].muster_facts.hostname }}',
    '{{ group_names | join(" ") }}',
  ];
  const tasks = [
    { name: 'Count', raw: 'echo run >> /srv/runs' },
    { name: 'Check', raw: 'if [ -e /srv/broken ]; then echo "{{ password }} was refused"; false; fi' },
    { name: 'Hold', raw: 'while [ -e /srv/held ]; do sleep 0.1; done' },
    { name: 'Page', raw: 'printf %s {{ lookup("template", "page.j2") | quote }} > /srv/page' },
  ];
  const runs = (machine) => read(machine, '/srv/runs').match(/run/g).length;

  test('runs on its hosts alone, with its inputs as text, and sees the rest', async () => {
    write({
      'stacks/shop/stack.yaml': stack,
      'stacks/shop/site.yml': [{ ...onAll(...tasks), vars: { motd: 'the default' } }],
      'stacks/shop/templates/page.j2': page.join('\n'),
      'stacks/shop/group_vars/web.yml': { colour: 'green' },
    });
    const { text, data } = await deploy('shop stack=shop motd="is {{ 6 * 7 }}"');

    expect(read('shop-web-1', '/srv/page').split('\n')).toEqual([
      'is {{ 6 * 7 }}',
      'green',
      SECRET,
      'is {{ 6 * 7 }}',
      'shop-db-1',
      'broker_local cloud_local node_web shop shop_web web',
    ]);
    expect(read('shop-db-1', '/srv/runs')).toBeUndefined();
    expect(text).toMatch(/Playbook site\n.*Changed.*\n(.*\n)?shop-web-1 +4 +4 +0 +0 +0/);
    expect(data.plays).toMatchObject([
      { name: 'site', status: 'succeeded', machines: [{ name: 'shop-web-1', ok: 4 }] },
    ]);
  });

  test('`muster inventory` has the same, without the secret output', async () => {
    const { stdout } = await muster.cli(['inventory', '--list']);
    const inventory = JSON.parse(stdout);
    expect(inventory).toMatchObject({ shop_web: { hosts: ['shop-web-1'] }, db: { hosts: ['shop-db-1'] } });
    expect(inventory._meta.hostvars['shop-db-1'].muster_outputs).toEqual({
      motd: { __ansible_unsafe: 'is {{ 6 * 7 }}' },
    });
    expect(stdout).not.toContain(SECRET);
  });

  test('does not run again for a change to another node', async () => {
    write({ 'stacks/shop/stack.yaml': { ...stack, nodes: { ...stack.nodes, db: { cluster: { count: 2 } } } } });
    const { data } = await deploy('shop stack=shop');
    expect(data.machines).toHaveLength(3);
    expect(data.plays).toBeUndefined();
    expect(runs('shop-web-1')).toBe(1);
  });

  test('runs for a new input, and its failure is shown with no secret', async () => {
    writeFileSync(pathOn(muster, 'shop-web-1', '/srv/broken'), '');
    const { text, data, run } = await deploy('shop stack=shop motd=hello', 'failed');

    expect(text).toContain('The playbook site failed on 1 of 1 machine.');
    expect(text).toMatch(/shop-web-1.?, at "Check": non-zero return code: \[secret\] was refused/);
    expect(data.plays).toMatchObject([{ status: 'failed', machines: [{ ok: 1, failed: 1 }] }]);
    expect(JSON.stringify([data, await muster.services.artifacts.logs.get(run)])).not.toContain(SECRET);
    expect((await muster.say('status shop')).text).toContain('shop: not configured');
  });

  test('`join` tries it again, with the task on the card, and it can be cancelled', async () => {
    renameSync(...['/srv/broken', '/srv/held'].map((file) => pathOn(muster, 'shop-web-1', file)));
    const { run } = await muster.say('join shop', { wait: false });
    await eventually(async () => expect(await cardOf(run)).toMatch(/Configuring: join shop\nPlaybook .?site.?: Hold/));
    await muster.say(`cancel ${run}`);
    await eventually(async () => expect(await cardOf(run)).toContain('Cancelled by dev'));

    rmSync(pathOn(muster, 'shop-web-1', '/srv/held'));
    await muster.expectSaid('join shop', 'succeeded');
    expect(read('shop-web-1', '/srv/page')).toMatch(/^hello\n/);
    expect((await muster.say('status shop')).text).toContain('shop: ready');
  });

  test('runs for an edited template', async () => {
    write({ 'stacks/shop/templates/page.j2': 'edited' });
    await deploy('shop stack=shop');
    expect(read('shop-web-1', '/srv/page')).toBe('edited');
  });
});

describe('a project with an ansible.cfg', () => {
  const CONFIG = '[defaults]\ninventory = inventories/staging\n';
  const stackWith = (ansible) => ({
    'stacks/envs/stack.yml': {
      inputs: { env: { type: 'string', default: 'staging' } },
      nodes: { web: { cluster: { count: 1 } }, site: { ansible, hosts: 'web' } },
    },
  });
  const inProject = (files) =>
    write(Object.fromEntries(Object.entries(files).map(([k, v]) => [`stacks/envs/${k}`, v])));

  test.each([
    ['inventory = a\n', "cannot read the project's ansible.cfg"],
    [`${CONFIG}vault_password_file = ~/.vault_pass\n`, 'names the vault password file .vault_pass, which is not in'],
    [`${CONFIG}allow_unsafe_lookups = True\n`, 'sets allow_unsafe_lookups'],
  ])('with %j, nothing is created', async (config, words) => {
    write(stackWith('./playbooks/site.yml'));
    inProject({
      'ansible.cfg': config,
      'playbooks/site.yml': '- hosts: all\n  gather_facts: false\n  tasks: [raw: "echo {{ db }} >> /srv/db"]\n',
      'inventories/staging/group_vars/all.yml': { db: 'staging' },
      'inventories/prod/group_vars/all.yml': { db: 'prod' },
    });
    expect((await deploy('envs stack=envs', 'refused')).text).toContain(words);
  });

  test('does not run again for a digest of format 3, but does for the next edit outside its folder', async () => {
    inProject({ 'ansible.cfg': CONFIG });
    await deploy('envs stack=envs');
    const { deployments, store } = muster.services;
    const deployment = await deployments.get('envs');
    const { privateKey } = await deployments.keys.get(deployment.id);
    const recorded = ['site.yml', '8426fcdf16e9c4df59f7b532dc74e3af44ee9a3f42b8ed23ed0a902871063043', null, {}];
    deployment.plays.site.digest = createHmac('sha256', privateKey).update(JSON.stringify(recorded)).digest('hex');
    await store.transact((tx) => deployments.put(tx, deployment));
    expect((await deploy('envs stack=envs')).data.plays).toBeUndefined();

    inProject({ 'inventories/staging/group_vars/all.yml': { db: 'edited' } });
    await deploy('envs stack=envs');
    expect(read('envs-web-1', '/srv/db')).toBe('staging\nedited\n');
  });

  test('an input chooses the inventory by its name, and by no other path', async () => {
    write(stackWith({ path: './playbooks/site.yml', inventory: `./inventories/${input('env')}` }));
    expect((await deploy('envs env=../playbooks', 'refused')).text).toContain("takes one file's or folder's name");
    await deploy('envs env=prod');
    expect(read('envs-web-1', '/srv/db')).toMatch(/\nprod\n$/);
  });
});

describe('a playbook in git', () => {
  let [repository, commit] = [];
  const source = () => ({
    repo: repository.url,
    version: 'v1',
    path: 'plays/site.yml',
    auth: { token: { env: 'TOKEN' }, ca: git.ca },
    vault: { env: 'VAULT' },
  });
  const stackWith = (changes) => ({
    'stacks/app/stack.yaml': {
      nodes: { web: { cluster: { count: 1 } }, site: { ansible: { ...source(), ...changes }, hosts: 'web' } },
    },
  });
  const writes = (text) => JSON.stringify([{ raw: `echo "${text}" >> /srv/release` }]);
  const release = (name) => ({ 'roles/own/tasks/main.yml': writes(`${name} {{ hidden }}`) });

  beforeAll(async () => {
    const role = git.repository('role', { token: TOKEN });
    role.commit({ 'tasks/main.yml': writes('role'), 'meta/main.yml': 'dependencies: []' }, { tag: 'v3' });
    const collection = git.repository('collection');
    const galaxy = { namespace: 'team', name: 'base', version: '1.0.0', readme: 'README.md', authors: ['dev'] };
    collection.commit({ 'galaxy.yml': JSON.stringify(galaxy), 'roles/mark/tasks/main.yml': writes('collection') });

    write({ 'scratch/password': VAULT, 'scratch/all.yml': { hidden: 'from-the-vault' } });
    const encrypt = ['encrypt', '--vault-password-file=password', '--output=-', 'all.yml'];
    const env = { ...muster.info.env, HOME: join(muster.dir, 'scratch') };
    const { stdout: vaulted } = await execa('ansible-vault', encrypt, { cwd: env.HOME, env, stdin: 'ignore' });

    repository = git.repository('plays', { token: TOKEN });
    const files = {
      ...release('first'),
      'plays/site.yml': JSON.stringify([{ ...onAll(), roles: ['own', 'shared', 'team.base.mark'] }]),
      'plays/group_vars/all.yml': vaulted,
      'requirements.yml': JSON.stringify({
        roles: [{ name: 'shared', src: role.url, scm: 'git', version: 'v3' }],
        collections: [{ name: collection.url, type: 'git', version: 'main' }],
      }),
    };
    commit = repository.commit(files, { tag: 'v1' });
    repository.commit(
      { 'requirements.yml': JSON.stringify([{ src: `${git.origin}/gone.git`, scm: 'git' }]) },
      { tag: 'v0' },
    );
    repository.commit({ 'requirements.yml': files['requirements.yml'] });
  });

  test.each([
    [{ version: 'v9' }, 'v9'],
    [{ path: 'plays/sight.yml' }, 'no playbook file plays/sight.yml at v1. Did you mean "site.yml"?'],
    [{ path: '../site.yml' }, 'leads out of its repository'],
    [{ vault: { env: 'UNSET' } }, 'UNSET, which is not set'],
    [{ version: 'v0' }, 'requirements.yml could not be installed'],
  ])('with %j, nothing is created', async (changes, words) => {
    write(stackWith(changes));
    expect((await deploy('app stack=app', 'refused')).text).toContain(words);
    expect(muster.inCloud('app-web')).toEqual([]);
  });

  test('runs with its requirements and its vault, and stays on its commit while the tag moves and the host is down', async () => {
    write(stackWith({}));
    expect((await deploy('app stack=app')).data.plays).toMatchObject([{ commit }]);
    expect(muster.inCloud('app-web')).toEqual(['app-web-1']);

    repository.commit(release('second'), { tag: 'v1' });
    await git.stop();
    await muster.expectSaid('scale app count=2 node=web', 'succeeded');
    await git.start();
    expect(read('app-web-2', '/srv/release')).toBe('first from-the-vault\nrole\ncollection\n');
    expect((await muster.say('status app')).text).toMatch(new RegExp(`at v1, commit .?${commit.slice(0, 10)}`));
  });

  test('the next deploy takes up the moved tag, and a stopped machine gets it when it starts', async () => {
    await muster.expectSaid('machine stop app-web-2', 'succeeded');
    const { text } = await deploy('app stack=app');
    expect(text).toMatch(/app-web-2.? was left out/);
    expect(read('app-web-1', '/srv/release')).toContain('second from-the-vault');

    expect((await muster.expectSaid('machine start app-web-2', 'succeeded')).text).toContain('Playbook site');
    expect(read('app-web-2', '/srv/release')).toContain('second from-the-vault');
  });

  test('installing the same requirements again is no reason to run', async () => {
    expect((await deploy('app stack=app')).data.plays).toBeUndefined();
  });
});

test("a machine of a team's own module, in a component, is waited for, and its host key is pinned", async () => {
  const server = { id: 'own-1', name: 'own', deployment: 'own', address: '127.78.0.1', tags: {}, running: true };
  const tasks = [{ raw: 'echo {{ muster_items[0].name }} {{ muster_node }} > /srv/seen' }];
  write({
    'mappers/own.yaml': {
      terraform_data: {
        kind: 'machine',
        when: { 'input.is': 'own' },
        name: 'input.is',
        fields: { privateIp: 'input.ip' },
      },
    },
    'stacks/outer/stack.yaml': { nodes: { inner: { stack: 'inner' } } },
    'stacks/inner/stack.yaml': {
      nodes: {
        vm: { terraform: './vm', ssh: { key: { env: 'TEAM_KEY' } } },
        site: { ansible: './site.yml', hosts: 'vm' },
      },
    },
    'stacks/inner/vm/main.tf': `resource "terraform_data" "vm" { input = { is = "own", ip = "${server.address}" } }`,
    'stacks/inner/site.yml': [{ ...onAll(...tasks), hosts: 'vm' }],
  });
  const { run } = await muster.say('deploy team stack=outer', { wait: false });
  await eventually(async () => expect(await cardOf(run)).toMatch(/Waiting for .?team-inner-vm-1.*was refused/));

  lay(layoutOf(muster.dir).localCloud, { 'own-1.json': JSON.stringify({ ...server, publicKey: pair.publicKey }) });
  expect(await muster.outcome(run)).toMatchObject({ status: 'succeeded' });
  expect(read('own', '/srv/seen')).toBe('own inner.vm\n');
  const [{ hostKey }] = (await muster.services.deployments.get('team')).machines;
  expect(read('own', `${HOST_KEY}.pub`)).toContain(hostKey);
});

function input(name) {
  return `\${{ inputs.${name} }}`;
}
