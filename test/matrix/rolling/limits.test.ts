import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { approved, writeInto } from '../../features/lifecycle/stacks/support.ts';
import { addCloud, expectRefused } from '../../safety/support.ts';
import { install } from '../../support/installation.ts';
import { addToMachines, beforeDelete, carryOnOf, imagesIn, linesOf } from './support.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    roles: ['bot', 'worker'],
    configure(settings) {
      settings.worker = { concurrency: 8 };
      settings.defaultBroker = 'local-cloud-init';
    },
  });
});
afterAll(() => muster?.stop());

const idsOf = async (name) => (await muster.services.deployments.get(name)).machines.map((each) => each.instanceId);
const stack = (name, nodes, files = {}) =>
  writeInto(muster.dir, {
    [`stacks/${name}/stack.yaml`]: JSON.stringify({ inputs: { image: { default: 'base' } }, nodes }),
    ...files,
  });
const IMAGE = '${{ inputs.image }}';

describe.concurrent('batch=', () => {
  test('takes one cluster after the other, and is refused if a batch would bring in the machines of another', async () => {
    const sick = join(muster.dir, 'sick');
    const steps = [{ when: 'health', local: { command: `test "$(cat ${sick})" != $MUSTER_MACHINE` } }];
    stack('two', {
      web: { cluster: { count: 2, image: IMAGE }, depends_on: 'db' },
      check: { hosts: 'web', steps },
      db: { cluster: { count: 1, image: IMAGE } },
    });
    writeFileSync(sick, 'two-web-1');
    await muster.expectSaid('deploy two stack=two', 'succeeded');
    const asked = await muster.expectSaid('deploy two image=next batch=50%', 'awaiting-approval');
    expect(asked.data.roll.batches).toEqual([['two-db-1'], ['two-web-1'], ['two-web-2']]);
    await muster.expectSaid(`approve ${asked.run}`, 'failed', { as: 'lead' });

    // The machine that failed has to go first, and now its dependency would change too.
    await expectRefused(muster, 'deploy two image=third batch=1', 'the plan for two-web-1 would also change two-db-1');
    expect(imagesIn(muster, 'two')).toEqual(['next', 'next', 'base']);

    const [, , untouched] = await idsOf('two');
    expect((await approved(muster, 'rollback two')).text).toContain('two is ready');
    expect(imagesIn(muster, 'two')).toEqual(['base', 'base', 'base']);
    expect(await idsOf('two')).toContain(untouched);
  });

  test('still replaces the other machines after a stop, though the first batch used up what triggers that', async () => {
    const sick = join(muster.dir, 'sick-too');
    addCloud(muster, 'marked', 'resource "terraform_data" "image" { triggers_replace = var.settings.image }', {
      broker: { join: 'cloud-init' },
    });
    const stuck = join(muster.dir, 'stuck');
    const lifecycle =
      'lifecycle {\nignore_changes = [triggers_replace]\nreplace_triggered_by = [terraform_data.image]\n}';
    addToMachines(muster, 'marked', `${lifecycle}\n${beforeDelete(`test ! -e ${stuck}`)}`);
    muster.edit(({ profiles }) => {
      profiles.checked = { steps: [{ when: 'health', local: { command: `test -e ${sick}` } }] };
    });
    await muster.expectSaid('create old count=2 broker=marked profile=checked', 'succeeded');
    const before = await idsOf('old');

    const { run } = await muster.expectSaid('update old image=next batch=1', 'awaiting-approval');
    const stopped = await muster.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });
    const [first, second] = await idsOf('old');
    expect([first === before[0], second === before[1]]).toEqual([false, true]);

    writeFileSync(stuck, '');
    const atOnce = await muster.expectSaid('update old', 'awaiting-approval');
    await muster.expectSaid(`approve ${atOnce.run}`, 'failed', { as: 'lead' });
    rmSync(stuck);
    writeFileSync(sick, '');
    await approved(muster, carryOnOf(stopped));
    expect((await idsOf('old')).map((id) => [first, second].includes(id))).toEqual([true, false]);
  });

  test('leaves the untouched machines alone while the failed one is replaced or removed', async () => {
    const drained = join(muster.dir, 'drained');
    const drainWith = (word) =>
      muster.edit(({ profiles }) => {
        profiles.picky = {
          steps: [
            { when: 'health', local: { command: 'test $MUSTER_MACHINE != app-1' } },
            { when: 'destroy', local: { command: `echo ${word} $MUSTER_MACHINE >> ${drained}` } },
          ],
        };
      });
    drainWith('old');
    await muster.expectSaid('create app count=3 profile=picky', 'succeeded');
    drainWith('new');
    const { run } = await muster.expectSaid('update app image=next batch=1', 'awaiting-approval');
    const stopped = await muster.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });

    expect((await approved(muster, 'machine replace app-1')).text).toContain('app is incomplete');
    expect(imagesIn(muster, 'app')).toEqual(['next', 'base', 'base']);
    await approved(muster, 'machine remove app-1');
    expect(imagesIn(muster, 'app')).toEqual(['base', 'base']);
    expect((await approved(muster, carryOnOf(stopped))).text).toContain('app is ready');
    expect(imagesIn(muster, 'app')).toEqual(['next', 'next']);
    expect(linesOf(drained)).toEqual(['old app-1', 'new app-1', 'new app-1', 'old app-2', 'old app-3']);
  });

  test('updates with every batch the load balancers of two clusters, and one that lists both', async () => {
    const listed = join(muster.dir, 'listed');
    const ids = (node) => `\${{ nodes.${node}.instance_ids }}`;
    const balancer = (inputs) => ({ terraform: './balancer', inputs });
    const nodes = {
      web: { cluster: { count: 2, image: IMAGE } },
      api: { cluster: { count: 1, image: IMAGE } },
      front: balancer({ ids: ids('web') }),
      back: balancer({ ids: ids('api') }),
      both: balancer({ ids: ids('web'), more: ids('api') }),
      check: { hosts: 'web', steps: [{ when: 'health', local: { command: `test ! -e ${listed}.$MUSTER_MACHINE` } }] },
      probe: { hosts: 'api', steps: [{ when: 'health', local: { command: `test ! -e ${listed}.$MUSTER_MACHINE` } }] },
    };
    stack('pair', nodes, {
      'stacks/pair/balancer/main.tf': `variable "ids" {}
        variable "more" { default = [] }
        resource "terraform_data" "list" { input = concat(var.ids, var.more) }`,
    });
    await muster.expectSaid('deploy pair stack=pair', 'succeeded');
    const asked = await muster.expectSaid('deploy pair image=next batch=1', 'awaiting-approval');
    expect(asked.text).not.toContain('leave out');
    // The roll stops after the second of its three machines, so the last plan cannot hide a stale list.
    writeFileSync(`${listed}.${asked.data.roll.batches[1][0]}`, '');
    const stopped = await muster.expectSaid(`approve ${asked.run}`, 'failed', { as: 'lead' });
    expect(stopped.text).toContain('The health check failed');

    const { resources } = JSON.parse((await muster.cli(['state', 'pull', 'pair'])).stdout);
    const lists = resources
      .filter(({ name }) => name === 'list')
      .flatMap(({ instances }) => instances[0].attributes.input.value);
    expect(lists.sort()).toEqual((await idsOf('pair')).flatMap((id) => [id, id]).sort());
  });

  test("is refused for a change to a machine that a team's own module makes", async () => {
    stack(
      'own',
      { app: { terraform: './app', inputs: { image: IMAGE } } },
      {
        'stacks/own/app/main.tf': `variable "image" {}
          resource "terraform_data" "server" {
            count = 2
            input = { is = "server" }
            triggers_replace = var.image
          }`,
        'mappers/servers.yaml': 'terraform_data: { kind: machine, when: { input.is: server }, name: id }',
      },
    );
    await muster.expectSaid('deploy own stack=own', 'succeeded');
    await expectRefused(muster, 'deploy own image=next batch=1', 'it changes or adds own-app-1, own-app-2');
    const { text } = await muster.expectSaid('deploy own image=next preview=true', 'succeeded');
    expect(text).toContain('It replaces or stops all machines of own-app at once.');
    expect(text).not.toContain('batch=');
  });
});
