import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../../src/engines/folder.ts';
import { generateKeyPair } from '../../src/engines/ssh/key-pair.ts';
import { run as runSchema } from '../../src/runs/run.ts';
import { layoutOf } from '../../src/sandbox/layout.ts';
import { localMachines } from '../../src/sandbox/local-cloud.ts';
import { machineFaultsOf } from '../features/heal/machine-faults.ts';
import { hcpInstallation } from '../state/hcp/installation.ts';
import { applyByHand } from '../support/apply-by-hand.ts';
import { makeRepository } from '../support/git/repository.ts';
import { eventually } from '../support/installation.ts';
import { askBucket, createBucket, withStateInBucket } from '../support/state-bucket.ts';

const site = hcpInstallation((settings) => {
  const { hcp, ...local } = settings.brokers.local;
  for (const name of ['redis', 's3', 'hcp']) settings.brokers[name] = structuredClone(local);
  settings.brokers.hcp.hcp = hcp;
  settings.secrets = { first: { file: 'first.secret' }, second: { file: 'second.secret' } };
  settings.playbooks = { mark: { source: { path: 'playbooks/motd.yml' } } };
});

const MODULE = `
variable "secret" {
  type      = string
  sensitive = true
}
resource "terraform_data" "kept" { triggers_replace = var.secret }`;
const stackWith = (secret) => `inputs:
  note: { default: first }
nodes:
  store:
    terraform: git::file://${site.dir}/infra//store?ref=main
    inputs:
      secret: \${{ secrets.${secret} }}
outputs:
  note: \${{ inputs.note }}
`;
const OWN_ROOT = 'resource "terraform_data" "old" {}\n';

const s3 = (path, options?) => askBucket(site.info, path, options);

beforeAll(async () => {
  await createBucket(site.info);
  await writeFiles(site.dir, {
    'first.secret': 'the-first-secret',
    'second.secret': 'the-second-secret',
    'playbooks/motd.yml': '- hosts: all\n  gather_facts: false\n  tasks: [{ raw: touch ~/played }]\n',
    'stacks/shop/stack.yaml': stackWith('first'),
    'by-hand/main.tf': OWN_ROOT,
    'stacks/theirs/live/main.tf': `${OWN_ROOT}resource "terraform_data" "new" {}\n`,
    'stacks/theirs/stack.yaml': 'nodes:\n  live: { terraform: ./live }\n',
  });
  const repository = makeRepository(join(site.dir, 'infra'));
  repository.commit({ 'store/main.tf': MODULE });
  repository.git('checkout', '--quiet', '-b', 'next');
  repository.commit({ 'store/more.tf': 'resource "terraform_data" "more" {}' });
  await site.expectSaid('deploy staging stack=shop', 'succeeded');
  await site.expectSaid(`key add ${generateKeyPair('lead').publicKey}`, 'succeeded', { as: 'lead' });
  await applyByHand(site.info, join(site.dir, 'by-hand'));
  site.edit(({ brokers }) => {
    brokers.s3 = withStateInBucket(brokers.s3, site.info.awsEndpoint);
  });
});

const policy = (rules) => site.edit((settings) => Object.assign(settings, { policy: rules }));

/** Every state, cloud machine, file on a machine and HCP variable, each read from where it is kept. */
async function everything() {
  const { localCloud, disks } = layoutOf(site.dir);
  const { deployments, states } = site.services;
  const built = (await deployments.all()).filter(({ generation }) => generation > 0);
  const workspaces = built.flatMap(({ name }) => site.hcp.workspaceOf(name) ?? []);
  const onDisks = localMachines(site.dir)
    .map(({ id }) => join(disks, 'local', id))
    .filter((disk) => existsSync(disk))
    .flatMap((disk) => readdirSync(disk, { recursive: true }).map((path) => join(disk, path)))
    .filter((path) => /(identity\.json|played)$/.test(path));
  return {
    cloud: readdirSync(localCloud)
      .filter((file) => file.endsWith('.json'))
      .map((file) => readFileSync(join(localCloud, file), 'utf8')),
    machines: onDisks.map((path) => [path, statSync(path).mtimeMs]),
    inRedis: await Promise.all(built.map(async ({ id }) => (await states.current.get(id))?.content)),
    inS3: (await s3('?list-type=2')).match(/<(Key|ETag)>[^<]*/g),
    inHcp: workspaces.map((each) => each.states.map(({ id }) => id)),
    variables: workspaces.map((each) => Object.fromEntries(each.variables.map(({ key, value }) => [key, value]))),
  };
}

describe.each(['redis', 's3', 'hcp'])('with the state in %s', (broker) => {
  const [web, shop] = [`${broker}-web`, `${broker}-shop`];
  const strayFile = () => join(layoutOf(site.dir).localCloud, `stray-${broker}.json`);

  /** Each ends a command in one way. */
  const previewed = (command) => site.expectSaid(`${command} preview=true`, 'succeeded');
  const checked = (command) => site.expectSaid(command, 'succeeded');
  const notPermitted = (command) => site.expectSaid(command, 'refused', { as: 'stranger' });
  async function rejected(command) {
    const { run } = await site.expectSaid(command, 'awaiting-approval');
    await site.expectSaid(`reject ${run}`, 'succeeded', { as: 'lead' });
  }
  const appliedAndRejected = async (command) => rejected(`apply ${(await previewed(command)).run}`);
  async function untilPreviewed(command) {
    await checked(command);
    const tracking = async () => (await site.services.deployments.get(shop)).tracking;
    await eventually(async () => expect((await tracking()).preview).toBeDefined());
    await site.untilStatus((await tracking()).preview, 'succeeded');
  }
  const whileProtected = (name) => async (command) => {
    await site.expectSaid(`protect ${name}`, 'succeeded', { as: 'admin' });
    expect((await site.expectSaid(command, 'refused')).text).toContain('is protected');
    await site.expectSaid(`protect ${name} off=true`, 'succeeded', { as: 'admin' });
  };
  async function sizeForbiddenMeanwhile(command) {
    const { run } = await site.expectSaid(command, 'awaiting-approval');
    policy({ approveEveryChange: true, sizes: ['large'] });
    expect((await site.expectSaid(`approve ${run}`, 'refused', { as: 'lead' })).text).toContain('policy.sizes');
    policy({ approveEveryChange: true });
    await site.expectSaid(`reject ${run}`, 'succeeded', { as: 'lead' });
  }

  /** By kind of run. `web-1` is running, and `web-2` has been deleted outside Muster. */
  const RUNS = {
    create: [`create ${broker}-new broker=${broker} count=1`, previewed, sizeForbiddenMeanwhile],
    update: [`update ${web} size=medium`, previewed, sizeForbiddenMeanwhile],
    deploy: [`deploy ${shop}`, previewed, rejected, whileProtected(shop)],
    rollback: [`rollback ${shop}`, appliedAndRejected],
    scale: [`scale ${web} count=1`, previewed, rejected, whileProtected(web)],
    destroy: [`destroy ${web}`, previewed, rejected, whileProtected(web)],
    revert: [`drift revert ${web}`, rejected],
    replace: [`machine replace ${web}-1`, rejected, whileProtected(web)],
    heal: [`heal ${web}`, previewed, rejected],
    stop: [`machine stop ${web}-1`, rejected],
    start: [`machine start ${web}-1`, rejected],
    restart: [`machine restart ${web}-1`, rejected],
    remove: [`machine remove ${web}-1`, rejected, whileProtected(web)],
    play: [`play ${web} playbook=mark`, rejected],
    exec: [`exec ${web} command="touch ~/played"`, rejected],
    accept: [`drift accept ${web}`, whileProtected(web)],
    share: [`share ${web} with=lead`, rejected],
    revoke: [`share ${web} with=lead off=true`, notPermitted],
    schedule: [`schedule ${web} stop=19:00 start=07:00`, rejected],
    switch: [`schedule ${web} now=stop`, notPermitted],
    join: [`join ${web}`, notPermitted],
    recover: [`recover ${web}`, notPermitted],
    check: [`drift check ${web}`, checked],
    scan: [`drift scan ${broker}`, checked],
  };

  beforeAll(async () => {
    policy({});
    await writeFiles(site.dir, { 'stacks/shop/stack.yaml': stackWith('first') });
    await Promise.all([
      previewed(`create ${web} broker=${broker} count=2`).then(({ run }) => checked(`apply ${run}`)),
      site.expectSaid(`deploy ${shop} stack=shop broker=${broker}`, 'succeeded'),
    ]);
    await checked(`apply ${(await previewed(`deploy ${shop} note=second`)).run}`);
    await writeFiles(site.dir, { 'stacks/shop/stack.yaml': stackWith('second') });
    policy({ approveEveryChange: true });
  });

  async function expectNothingChanged(command, ...endings) {
    const before = await everything();
    for (const end of endings) {
      await end(command);
      expect(await everything(), `${command}, ${end.name}`).toEqual(before);
    }
  }

  test('every kind of run is tried', () => {
    const kinds = runSchema.shape.request.options.flatMap(({ shape }) => [...shape.action._zod.values]);
    // Only Muster starts `examine`. It is the check with which `heal` begins.
    expect([...Object.keys(RUNS), 'adopt', 'examine'].sort()).toEqual(kinds.sort());
  });

  test('a promotion that is rejected, and a push to a tracked branch, change nothing', async () => {
    await expectNothingChanged(`promote staging to=${shop}`, rejected);
    await expectNothingChanged(`track ${shop} ref=next`, untilPreviewed);
  });

  test('an adoption that is rejected changes nothing', async () => {
    const input = { private_ip: '127.100.0.9', zone: 'local-b', size: 'local.tiny', tags: {} };
    const stray = { id: `stray-${broker}`, name: 'old', deployment: '', address: input.private_ip, tags: {}, input };
    writeFileSync(strayFile(), JSON.stringify({ ...stray, publicKey: '', running: false, triggers: {} }));
    await expectNothingChanged(`drift adopt ${web} instance=${stray.id}`, sizeForbiddenMeanwhile);
    rmSync(strayFile());
  });

  test('a first deploy from an imported state that is previewed or rejected changes nothing', async () => {
    const name = `${broker}-old`;
    expect((await site.cli(['state', 'import', name, join(site.dir, 'by-hand/terraform.tfstate')])).stderr).toBe('');
    const command = `deploy ${name} stack=theirs broker=${broker}`;
    await expectNothingChanged(command, previewed, rejected);
    await site.untilNoWorkspace(name);
    expect((await site.approved(`apply ${(await previewed(command)).run}`)).data.plan).toMatchObject({
      create: 1,
      delete: 0,
    });
  });

  describe('after a machine was deleted outside Muster', () => {
    beforeAll(() => machineFaultsOf(site).terminate(`${web}-2`));

    test.each(Object.entries(RUNS))('%s changes nothing unless it goes ahead', (_, story) =>
      expectNothingChanged(...story),
    );

    test('a heal of one machine changes nothing unless it goes ahead', () =>
      expectNothingChanged(`heal ${web}-2`, rejected));

    test('in a freeze, no approval and no command changes anything', async () => {
      const { run } = await site.expectSaid(`drift revert ${web}`, 'awaiting-approval');
      const frozen = async (command) =>
        expect((await site.expectSaid(command, 'refused', { as: 'lead' })).text).toContain('is frozen');
      // There is no schedule to switch by, and the rest go on in a freeze.
      const held = Object.entries(RUNS).filter(
        ([kind]) => !['switch', 'recover', 'check', 'scan', 'revoke'].includes(kind),
      );
      await site.expectSaid(`freeze broker=${broker} reason=incident`, 'succeeded', { as: 'lead' });
      await expectNothingChanged(`approve ${run}`, frozen, async () => {
        for (const [, [command]] of held) await frozen(command);
        await site.expectSaid(`unfreeze broker=${broker}`, 'succeeded', { as: 'lead' });
        await site.expectSaid(`reject ${run}`, 'succeeded', { as: 'lead' });
      });
    });

    test.skipIf(broker === 'redis')(
      'an approval and a preview are void once the state has changed in its backend',
      async () => {
        const { run } = await site.expectSaid(`drift revert ${web}`, 'awaiting-approval');
        const preview = await previewed(`scale ${web} count=3`);
        const advance = (content) => JSON.stringify({ ...JSON.parse(content), serial: 1000 });
        if (broker === 'hcp') {
          const newest = site.hcp.workspaceOf(web).states.at(-1);
          newest.content = advance(newest.content);
        } else {
          const key = /<Key>([^<]*s3-web[^<]*)/.exec(await s3('?list-type=2'))[1];
          await s3(`/${key}`, { method: 'PUT', body: Buffer.from(advance(await s3(`/${key}`))) });
        }
        await expectNothingChanged(`approve ${run}`, (command) =>
          site.expectSaid(command, 'superseded', { as: 'lead' }),
        );
        await expectNothingChanged(`apply ${preview.run}`, async (command) => {
          const { text, buttons } = await site.expectSaid(command, 'refused');
          expect(text).toContain(`The state of ${web} has changed`);
          expect(buttons[0]).toEqual({ label: 'Preview again', command: `scale ${web} count=3 preview=true` });
        });
      },
    );

    test('an approved revert does change the cloud and the state', async () => {
      const before = await everything();
      await site.approved(`drift revert ${web}`);
      const after = await everything();
      expect(site.inCloud(web)).toEqual([`${web}-1`, `${web}-2`]);
      for (const part of ['cloud', 'machines', { redis: 'inRedis', s3: 'inS3', hcp: 'inHcp' }[broker]])
        expect(after[part]).not.toEqual(before[part]);
    });
  });
});
