// Runs each project with plain ansible-playbook on two machines, and with Muster on two others of the same names.
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { mapValues } from '../../src/lib/objects.ts';
import { useMachines } from '../engines/ssh/machines.ts';
import { pathOn } from '../features/play/disks.ts';
import { lay } from '../features/play/support.ts';
import { install } from '../support/installation.ts';
import { BANNER_ROLE, PROD_VAULT, PROJECTS, VAULT } from './ansible-projects.ts';

const NAMES = ['shop-web-1', 'shop-db-1'];
const CLUSTERS = { web: { cluster: { count: 1 } }, db: { cluster: { count: 1 } } };
const lab = useMachines();
let [muster, plainMachines, roleUrl] = [];

const scratch = () => mkdtempSync(join(muster.dir, 'scratch-'));
const run = (cwd, program, ...args) => execa(program, args, { cwd, env: lab.env, extendEnv: false, stdin: 'ignore' });

function layProject(folder, files) {
  lay(folder, files);
  for (const path of Object.keys(files)) if (path.endsWith('.sh')) chmodSync(join(folder, path), 0o755);
  return folder;
}

async function repositoryOf(files) {
  const folder = layProject(scratch(), files);
  await run(folder, 'git', 'init', '--initial-branch=main');
  await run(folder, 'git', 'add', '.');
  await run(folder, 'git', '-c', 'user.name=dev', '-c', 'user.email=dev@example.com', 'commit', '-m', 'Start');
  return `file://${folder}`;
}

async function encrypt(data, password, label = 'default') {
  const folder = lay(scratch(), { password, data });
  return (await run(folder, 'ansible-vault', 'encrypt', `--vault-id=${label}@password`, '--output=-', 'data')).stdout;
}

beforeAll(async () => {
  muster = await install({ env: { VAULT, PROD_VAULT } });
  lay(muster.dir, { 'stacks/shop/stack.yaml': { nodes: CLUSTERS } });
  await muster.expectSaid('deploy shop stack=shop', 'succeeded');
  plainMachines = await Promise.all(NAMES.map((name) => lab.start(name)));
  roleUrl = await repositoryOf(BANNER_ROLE);
});
afterAll(() => muster?.stop());

/** Returns the text and the mode of each file that `work` leaves in the machines' output folders. */
async function filesLeftBy(folders, work) {
  for (const folder of folders) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
  }
  await work();
  const describe = (path) => ({ text: readFileSync(path, 'utf8'), mode: statSync(path).mode });
  return Object.fromEntries(
    folders.flatMap((folder, index) =>
      readdirSync(folder).map((file) => [`${NAMES[index]}/${file}`, describe(join(folder, file))]),
    ),
  );
}

async function runPlain({ files, uncommitted, installs, plain: [cwd, ...args] }) {
  const folder = join(layProject(scratch(), { ...files, ...uncommitted }), cwd);
  const hosts = plainMachines.map(
    ({ target }) => `Host ${target.name}\n  HostName ${target.host}\n  Port ${lab.access.port}\n`,
  );
  const ssh = scratch();
  const common = `Host *\n  User ${lab.access.user}\n  IdentityFile ${ssh}/key\n  UserKnownHostsFile ${ssh}/known
  StrictHostKeyChecking accept-new\n  ControlPath none\n`;
  lay(ssh, { key: lab.access.privateKey, config: [...hosts, common].join('') });
  chmodSync(join(ssh, 'key'), 0o600);
  if (installs) await run(folder, 'ansible-galaxy', 'install', '-r', installs);
  await run(folder, 'ansible-playbook', `--ssh-common-args=-F ${ssh}/config`, `--limit=${NAMES},localhost`, ...args);
}

async function runByMuster({ as, git, files, source }, name) {
  const folder = join(muster.dir, 'projects', name);
  const where = (path) => (Array.isArray(path) ? path.map(where) : path && join(folder, path));
  const { path, project, inventory } = source;
  const playbook = git
    ? { ...source, repo: await repositoryOf(files), version: 'main' }
    : { ...source, ...mapValues({ path, project, inventory }, where) };
  if (!git) layProject(folder, files);

  if (as === 'play') {
    muster.edit((settings) => Object.assign(settings.playbooks, { [name]: { source: playbook } }));
    await expect.poll(async () => (await muster.say('catalog')).text, { timeout: 30_000 }).toContain(name);
    return muster.expectSaid(`play shop playbook=${name}`, 'succeeded');
  }
  const node = as === 'node' ? { ansible: playbook } : { steps: [{ playbook }] };
  const nodes = { ...CLUSTERS, [name]: { ...node, hosts: ['web', 'db'] } };
  lay(muster.dir, { 'stacks/shop/stack.yaml': { nodes } });
  return muster.expectSaid('deploy shop stack=shop', 'succeeded');
}

test.each(Object.keys(PROJECTS).map((title, index) => [title, `project${index}`]))('%s', async (title, name) => {
  const project = await PROJECTS[title]({ encrypt, roleUrl });
  const [plainFolders, musterFolders] = [
    plainMachines.map(({ path }) => path('/srv/out')),
    NAMES.map((machine) => pathOn(muster, machine, '/srv/out')),
  ];
  const [plain, byMuster] = await Promise.all([
    filesLeftBy(plainFolders, () => runPlain(project)),
    filesLeftBy(musterFolders, () => runByMuster(project, name)),
  ]);

  expect(byMuster).toEqual(plain);
  expect(mapValues(project.expected, (_, file) => plain[file]?.text)).toEqual(project.expected);
});
