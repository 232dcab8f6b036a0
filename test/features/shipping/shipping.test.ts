import { afterAll, afterEach, expect, onTestFinished, test } from 'vitest';
import { expectRefused } from '../../safety/support.ts';
import { startGitServer } from '../../support/git/index.ts';
import { eventually, install } from '../../support/installation.ts';
import { approved, writeInto } from '../lifecycle/stacks/support.ts';
import { appWith, rootFolder, stackOn, teamRepository, textOf } from './support.ts';

const server = await startGitServer();
const muster = await install({
  configure(settings) {
    settings.tracking.interval = '200ms';
    settings.retention = { revisions: 2 };
    settings.roles.push({ role: 'operator', to: ['terminal:intern'], deployments: ['*-staging'] });
  },
});
afterEach(() => policy({}));
afterAll(() => Promise.all([muster.stop(), server.close()]));

const policy = (rules) => muster.edit((settings) => Object.assign(settings, { policy: rules }));
const done = (text, options?) => muster.expectSaid(text, 'succeeded', options);
const refused = (text, words, options?) => expectRefused(muster, text, words, options);
const short = (commit) => commit.slice(0, 7);

test('a branch is previewed, applied as it was shown, kept, and left again', async () => {
  const team = teamRepository(muster, server, 'shop');
  await done('deploy shop stack=shop');
  const subject = 'Say two <!channel> ${file("/etc/passwd")} `x`';
  const commit = team.push('feature/two', appWith('two'), { message: subject });

  const preview = await done('deploy shop ref=feature/two preview=true', { as: 'sre' });
  expect(preview.text).toContain(`Commit ${short(commit)} of feature/two, by dev: ${subject}`);
  expect(preview.buttons).toMatchObject([{ label: 'Apply', command: `apply ${preview.run}` }]);
  team.push('feature/two', appWith('three'));

  await refused(`apply ${preview.run}`, 'needs the operator role', { as: 'guest' });
  const waiting = await muster.expectSaid(`apply ${preview.run}`, 'awaiting-approval', { as: 'lead' });
  expect(waiting.text).toContain(`it applies ${short(commit)} of feature/two`);
  expect(waiting.data.plan).toEqual(preview.data.plan);
  await refused(`apply ${preview.run}`, 'is applied only once');
  for (const as of ['sre', 'lead']) await refused(`approve ${waiting.run}`, 'this run or its preview', { as });
  await done(`approve ${waiting.run}`, { as: 'admin' });
  expect(await textOf(muster, 'shop')).toBe('staging: two small');
  expect((await done('status shop')).text).toMatch(/of feature\/two .*It keeps this ref; the stack's own ref is main/);

  policy({ trustedRefs: ['feature/*'] });
  await done('deploy shop');
  expect(await textOf(muster, 'shop')).toBe('staging: three small');
  policy({});
  await done('deploy shop ref=main');
  expect(await textOf(muster, 'shop')).toBe('staging: one small');
});

test('a ref that is unknown, foreign or forbidden is refused, and a force-push waits', async () => {
  const team = teamRepository(muster, server, 'rules');
  const first = await done('deploy rules stack=rules ttl=8h preview=true');
  await done(`apply ${first.run}`);
  expect((await done('status rules')).text).toContain('Lifetime');

  const fork = team.push('fork', appWith('fork'));
  await done(`deploy rules ref=${fork} preview=true`);
  team.git('update-ref', 'refs/pull/7/head', fork);
  team.git('branch', '--delete', '--force', 'fork');
  for (const ref of ['refs/pull/7/head', 'pull/7/head', 'refs/merge-requests/7/head'])
    await refused(`deploy rules ref=${ref} preview=true`, "is not one of the repository's own branches or tags");
  for (const ref of [fork, short(fork)]) await refused(`deploy rules ref=${ref} preview=true`, 'No branch or tag of');
  await refused('deploy rules ref=mian', 'has no tag, branch or commit "mian". Did you mean "main"?');
  await refused('deploy rules ref=--upload-pack=x', 'is not the name of a tag');
  await refused('deploy rules env=../..', 'cannot take "../.." from inputs.env as a folder');

  await refused(`track rules ref=${team.first}`, 'only a branch can be tracked');
  team.push('wip', appWith('wip'));
  policy({ previewRefs: ['release/*'] });
  await refused('deploy rules ref=wip preview=true', 'policy.previewRefs does not allow the ref wip');
  await refused('track rules ref=wip', 'policy.previewRefs does not allow');
  policy({ applyRefs: ['release/*'] });
  await refused(`apply ${(await done('deploy rules ref=wip preview=true')).run}`, 'policy.applyRefs does not allow');

  team.push('main', appWith('two'));
  const preview = await done('deploy rules preview=true');
  team.git('commit', '--quiet', '--amend', '--message=Rewritten');
  const waiting = await muster.expectSaid(`apply ${preview.run}`, 'awaiting-approval');
  expect(waiting.text).toContain('main was force-pushed, and no longer has the previewed commit');
  team.git('checkout', '--quiet', '--orphan', 'anew');
  team.commit(appWith('anew'));
  team.git('branch', '--move', '--force', 'main');
  expect((await muster.expectSaid('deploy rules', 'awaiting-approval')).text).toContain(
    `main was force-pushed, and no longer has the deployed commit ${short(team.first)}`,
  );
  expect(await textOf(muster, 'rules')).toBe('staging: one small');
});

test('production gets the commit of staging in its own folder, and rolls back while the host is down', async () => {
  const team = teamRepository(muster, server, 'web');
  writeInto(muster.dir, { 'stacks/web-prod/stack.yaml': stackOn(server, team, 'prod', '  ref: { default: none }\n') });
  const [, built] = await Promise.all([
    done('deploy web-staging stack=web'),
    done('deploy web-prod stack=web-prod size=large ref=kept'),
  ]);
  const tested = team.push('main', appWith('two'));
  await done('deploy web-staging');
  team.push('main', appWith('untested'));

  await refused('promote web-staging to=web-prod', 'no role for web-prod', { as: 'intern' });
  await refused('promote web-prod to=web-staging', 'no role for web-prod', { as: 'intern' });
  await refused('promote web-staging to=shop', 'share neither a stack nor a git repository');
  const stale = await done('deploy web-prod size=tiny preview=true');
  expect((await approved(muster, 'promote web-staging to=web-prod')).data.commits).toMatchObject([{ commit: tested }]);
  expect(await textOf(muster, 'web-prod')).toBe('prod: two large');
  expect((await done('status web-prod')).text).toContain('ref=kept');
  const { buttons } = await refused(`apply ${stale.run}`, 'web-prod has changed since this preview');
  expect(buttons).toEqual([{ label: 'Preview again', command: 'deploy web-prod size=tiny preview=true' }]);

  await server.stop();
  onTestFinished(() => server.start());
  await refused('deploy web-staging', 'cannot be reached');
  const preview = await done('rollback web-prod preview=true');
  expect(preview.text).toContain(`Preview of rollback web-prod to=${built.run}`);
  expect(preview.text).toContain(`Commit ${short(team.first)} of main`);
  await done(`apply ${preview.run}`);
  expect(await textOf(muster, 'web-prod')).toBe('prod: one large');
  await refused(`rollback web-prod to=${stale.run}`, 'keeps no revision that');
});

test("a branch's commit that has become the newest of main is promoted as main", async () => {
  const team = teamRepository(muster, server, 'mail');
  await Promise.all(['staging', 'prod'].map((env) => done(`deploy mail-${env} stack=mail env=${env}`)));
  team.push('fix', appWith('fixed'));
  await approved(muster, 'deploy mail-staging ref=fix');
  team.git('merge', '--quiet', '--ff-only', 'fix');
  await done('promote mail-staging to=mail-prod');
  expect(await textOf(muster, 'mail-prod')).toBe('prod: fixed small');
});

test("a rollback keeps today's secret, and the apply of a preview waits if the outputs that it uses have changed", async () => {
  writeInto(muster.dir, {
    'secrets/db-1': 'first-password',
    'secrets/db-2': 'second-password',
    'stacks/db/module/main.tf': `variable "note" {}
variable "password" { default = "" }
resource "terraform_data" "db" { input = "\${var.note} \${length(var.password)}" }
output "text" { value = nonsensitive(sensitive(terraform_data.db.output)) }`,
    'stacks/db/stack.yaml': `inputs: { note: {}, password: { secret: true } }
nodes: { db: { terraform: ./module, inputs: { note: "\${{ inputs.note }}", password: "\${{ inputs.password }}" } } }
outputs: { text: <<db }`,
    'stacks/reader/stack.yaml': `nodes:
  db: { existing: { deployment: db } }
  app: { terraform: ../db/module, inputs: { note: "\${{ nodes.db.text }}" } }`,
  });
  const password = (file) => muster.edit((settings) => Object.assign(settings, { secrets: { password: { file } } }));
  password('secrets/db-1');
  await done('deploy db stack=db note=one');
  password('secrets/db-2');
  await done('deploy db note=two');
  const preview = await done('deploy reader stack=reader preview=true');

  await done('rollback db');
  expect((await muster.cli(['state', 'pull', 'db'])).stdout).toContain(`one ${'second-password'.length}`);
  const { text } = await muster.expectSaid(`apply ${preview.run}`, 'awaiting-approval');
  expect(text).toContain('it uses outputs of db that have changed since');
});

test('a cluster is built from its preview, and keeps a bounded history that goes with it', async () => {
  const built = await done(`apply ${(await done('create pool count=1 preview=true')).run}`);
  const { store, deployments } = muster.services;
  const { id, machines } = await deployments.get('pool');
  expect(machines).toMatchObject([{ joined: true }]);
  expect(await store.redis.number('PTTL', deployments.keys.key(id))).toBe(-1);
  await refused('rollback pool', 'keeps no earlier revision');
  await refused('deploy pool ref=main', 'is a cluster');

  await done('scale pool count=2');
  await done('update pool');
  await approved(muster, 'rollback pool');
  expect(muster.inCloud('pool')).toEqual(['pool-1']);
  await approved(muster, 'update pool size=large');
  await refused(`rollback pool to=${built.run}`, 'keeps no revision that');
  const kept = () => store.redis.list('KEYS', store.key('earlier-revision', `${id}:*`));
  expect(await kept()).toHaveLength(2);

  await approved(muster, `apply ${(await done('destroy pool preview=true')).run}`);
  expect(await kept()).toEqual([]);
});

test('each push that touches a tracked deployment gets one preview, from two workers', async () => {
  const team = teamRepository(muster, server, 'api');
  const channel = { channel: 'api' };
  const [second] = await Promise.all([
    muster.serve('worker'),
    ...['staging', 'prod'].map((env) => done(`deploy api-${env} stack=api env=${env}`, channel)),
  ]);
  for (const env of ['staging', 'prod']) await done(`track api-${env} ref=main`);
  expect((await done('status api-prod')).text).toMatch(/Tracks.*main, set by dev/);

  const cards = async (words) => (await muster.messages('api')).filter(({ text }) => text.includes(words));
  const previewOf = (name, commit) =>
    eventually(async () => {
      const [card] = (await cards(`Preview of deploy ${name} `)).filter(({ text }) => text.includes(short(commit)));
      return card.buttons[0].command;
    });
  const older = await previewOf('api-prod', team.push('main', rootFolder('prod', '# edited')));
  team.push('main', { 'README.md': 'Not a file of either' });
  const shared = team.push('main', appWith('two'));
  const [newer] = await Promise.all([previewOf('api-prod', shared), previewOf('api-staging', shared)]);
  await refused(older, `A newer push has moved main to ${short(shared)}`);
  await done(newer);
  expect(await textOf(muster, 'api-prod')).toBe('prod: two small');

  second.signal('SIGKILL');
  team.git('branch', '--move', 'main', 'trunk');
  await eventually(async () => expect(await cards('There is no branch "main"')).toHaveLength(1));
  await server.stop();
  await eventually(async () => expect(await cards('cannot be reached')).toHaveLength(1));
  team.git('branch', '--move', 'trunk', 'main');
  await done('track api-staging off=true');
  const last = team.push('main', appWith('three'));
  await server.start();
  await previewOf('api-prod', last);

  await eventually(async () => expect(await cards('Resolved: tracking')).toHaveLength(2));
  expect(await cards('Paused: tracking')).toEqual([]);
  expect(await cards('and api-prod tracks it')).toHaveLength(3);
  expect(await cards('and api-staging tracks it')).toHaveLength(1);
});
