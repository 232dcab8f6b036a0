import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { History } from '../../../src/engines/git/history.ts';
import { parseRemote, repositoryId } from '../../../src/engines/git/remote.ts';
import { readLayout, touches } from '../../../src/features/track/touched.ts';
import { findStack } from '../../../src/stacks/catalog.ts';
import { chooseRef } from '../../../src/stacks/git-refs.ts';
import { refusalOf, team, temporaryFolder } from '../../stacks/sources/support.ts';
import { GIT_ENV, makeRepository } from '../../support/git/repository.ts';

const FILES = { 'envs/prod/main.tf': 'variable "size" {}', 'site.yml': 'one' };

test.each([
  ['SHA-1', []],
  ['SHA-256', ['--object-format=sha256']],
])('in a %s repository, a chosen ref moves Terraform and Ansible alike, and keeps their paths', async (_, flags) => {
  const repository = makeRepository(temporaryFolder(), ...flags);
  repository.commit(FILES, { tag: 'v1' });
  repository.git('checkout', '--quiet', '-b', 'next');
  const next = repository.commit({ 'envs/prod/main.tf': 'variable "zone" {}', 'site.yml': 'two' });
  const repo = `file://${repository.folder}`;
  const { folder, vendor } = team();
  async function take(ref?) {
    const deploy = vendor({ refs: { choices: ref && [{ repository: repo, ref }] } });
    const module = await deploy.module({ source: `${repo}//envs/prod?ref=main` }, folder);
    const { path } = await deploy.checkout({ repo, version: 'v1' }, folder);
    return {
      paths: [module.path, path],
      has: [...Object.keys(module.contract.variables), deploy.text(path, 'site.yml')],
    };
  }

  const { paths, has } = await take();
  expect(has).toEqual(['size', 'one']);
  for (const ref of ['next', next, next.slice(0, 9)]) expect(await take(ref)).toEqual({ paths, has: ['zone', 'two'] });
  repository.git('tag', 'next', 'main');
  expect(await refusalOf(take('next'))).toMatch('has both a branch and a tag "next"');
  expect((await take('refs/tags/next')).has).toEqual(['size', 'one']);
  repository.git('tag', 'main', next);
  expect(await refusalOf(take())).toMatch('has both a branch and a tag "main"');
});

test("a tag or a branch cannot pass for the stack's own full ref or commit", async () => {
  const repository = makeRepository(temporaryFolder());
  const own = repository.commit(FILES);
  repository.git('checkout', '--quiet', '-b', own.slice(0, 9));
  repository.commit({ 'site.yml': 'two' }, { tag: 'refs/heads/main' });
  const { folder, vendor } = team();
  const take = (version) => vendor().checkout({ repo: repository.folder, version }, folder);
  expect(await refusalOf(take(own.slice(0, 9)))).toMatch("whose name could also be a commit's");
  expect(await take('refs/heads/main')).toMatchObject({ commit: own });
});

test.runIf(process.getuid() === 0)('a local repository of another user is read', async () => {
  const repository = makeRepository(temporaryFolder());
  const commit = repository.commit(FILES);
  execFileSync('chown', ['-R', 'nobody', repository.folder]);
  const { folder, vendor } = team();
  expect(await vendor().checkout({ repo: repository.folder, version: 'main' }, folder)).toMatchObject({ commit });
});

test('a repository is the same over HTTPS and SSH', () => {
  const addresses = [
    'https://git.test/team/infra.git',
    'git@git.test:team/infra',
    'ssh://git@git.test:2222/team/infra/',
  ];
  expect(new Set(addresses.map(repositoryId))).toEqual(new Set(['git.test/team/infra']));
});

test("a bare ref is for the repository of a stack's Terraform, and NODE:REF chooses among several", () => {
  const [net, app, plays] = ['net', 'app', 'plays'].map((name) => `https://git.test/${name}.git`);
  const terraform = (name, url) => `  ${name}: { terraform: "git::${url}?ref=main" }\n`;
  const ansible = `  site: { ansible: { repo: "${plays}", version: v1, path: site.yml }, hosts: app }\n`;
  const { folder } = team({
    'stacks/local/stack.yaml': 'nodes:\n  app: { terraform: ./app }\n',
    'stacks/one/stack.yaml': `nodes:\n${ansible}${terraform('app', app)}`,
    'stacks/two/stack.yaml': `nodes:\n${terraform('net', net)}${terraform('app', app)}`,
  });
  const choose = (stack, typed, earlier?) => chooseRef(findStack(folder, stack), typed, earlier);

  expect(() => choose('local', 'fix')).toThrow('has no terraform or ansible node from git');
  expect(() => choose('two', 'fix')).toThrow('ref=net:fix or ref=app:fix');
  expect(() => choose('two', 'ap:fix')).toThrow('Did you mean "app"?');
  const both = choose('one', 'site:v2', choose('one', 'fix'));
  expect(both).toEqual([
    { repository: app, ref: 'fix' },
    { repository: plays, ref: 'v2' },
  ]);
  expect(choose('one', 'main', both)).toEqual([]);
});

test('a push touches a deployment through shared modules, files, links and its own variable files', async () => {
  const repository = makeRepository(temporaryFolder());
  const commit = repository.commit({
    'live/main.tf': 'module "app" { source = "../modules/app" }\nlocals { x = file("../data/${var.env}.json") }',
    'live/versions.tf': { linkTo: '../common/versions.tf' },
    'live/README.md': 'See ../docs',
    'modules/app/main.tf': 'module "net" { source = "../net" }\n# And so on...',
    'common/versions.tf': '',
    'ansible/ansible.cfg': 'roles_path = ../shared-roles:roles',
    'ansible/plays/site.yml': '',
  });
  const history = new History(temporaryFolder(), {
    login: { remote: parseRemote(repository.folder, '/') },
    env: GIT_ENV,
  });
  await history.fetch();
  const layout = await readLayout(history, commit);
  const source = { terraform: ['live', 'live/prod.tfvars'], playbooks: ['ansible/plays/site.yml'] };

  const own = [
    ...['live/new.tf', 'live/prod.tfvars', 'live/terraform.tfvars', 'live/x.auto.tfvars', 'common/versions.tf'],
    ...['modules/net/main.tf', 'data/prod.json', 'ansible/group_vars/all.yml', 'shared-roles/web/tasks/main.yml'],
  ];
  const others = [
    'live/staging.tfvars',
    'live-eu/main.tf',
    'modules/db/main.tf',
    'common/other.tf',
    'docs/a',
    'README.md',
  ];
  expect([...own, ...others].filter((file) => touches(source, layout, [file]))).toEqual(own);
});
