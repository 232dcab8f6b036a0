import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { approved, writeInto } from '../../features/lifecycle/stacks/support.ts';
import { until } from '../../provisioning/steps/support.ts';
import { addCloud, expectRefused } from '../../safety/support.ts';
import { eventually, install } from '../../support/installation.ts';
import { carryOnOf, imagesIn, linesOf } from './support.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    roles: ['bot', 'worker'],
    configure(settings) {
      settings.worker = { concurrency: 8, lease: '15s' };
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
    const main = join(muster.dir, 'clouds/marked/main.tf.hbs');
    const lifecycle =
      'lifecycle {\nignore_changes = [triggers_replace]\nreplace_triggered_by = [terraform_data.image]\n}';
    writeFileSync(main, readFileSync(main, 'utf8').replace('for_each = var.machines', `$&\n${lifecycle}`));
    muster.edit(({ profiles }) => {
      profiles.checked = { steps: [{ when: 'health', local: { command: `test -e ${sick}` } }] };
    });
    await muster.expectSaid('create old count=2 broker=marked profile=checked', 'succeeded');
    const before = await idsOf('old');

    const { run } = await muster.expectSaid('update old image=next batch=1', 'awaiting-approval');
    const stopped = await muster.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });
    const [first, second] = await idsOf('old');
    expect([first === before[0], second === before[1]]).toEqual([false, true]);
    writeFileSync(sick, '');
    await approved(muster, carryOnOf(stopped));
    expect((await idsOf('old')).map((id) => [first, second].includes(id))).toEqual([true, false]);
  });

  test('leaves the untouched machines alone while the failed one is replaced or removed', async () => {
    muster.edit(({ profiles }) => {
      profiles.picky = { steps: [{ when: 'health', local: { command: 'test $MUSTER_MACHINE != app-1' } }] };
    });
    await muster.expectSaid('create app count=3 profile=picky', 'succeeded');
    const { run } = await muster.expectSaid('update app image=next batch=1', 'awaiting-approval');
    const stopped = await muster.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });

    expect((await approved(muster, 'machine replace app-1')).text).toContain('app is incomplete');
    expect(imagesIn(muster, 'app')).toEqual(['next', 'base', 'base']);
    await approved(muster, 'machine remove app-1');
    expect(imagesIn(muster, 'app')).toEqual(['base', 'base']);
    expect((await approved(muster, carryOnOf(stopped))).text).toContain('app is ready');
    expect(imagesIn(muster, 'app')).toEqual(['next', 'next']);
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

test('a killed worker leaves a card that says where the roll stood, and a command that finishes it', async () => {
  const [notes, gate] = [join(muster.dir, 'notes'), join(muster.dir, 'gate')];
  const command = `echo $MUSTER_MACHINE >> ${notes}; [ $MUSTER_MACHINE != web-2 ] || ${until(gate)}`;
  muster.edit(({ profiles }) => {
    profiles.slow = { steps: [{ when: 'health', local: { command } }] };
  });
  await muster.expectSaid('create web count=3 profile=slow', 'succeeded');
  const { run } = await muster.expectSaid('update web image=next batch=1', 'awaiting-approval');
  await muster.say(`approve ${run}`, { as: 'lead', wait: false });
  await eventually(() => expect(linesOf(notes)).toEqual(['web-1', 'web-2']));
  muster.processes.find(({ role }) => role === 'worker').signal('SIGKILL');
  writeFileSync(gate, '');

  const [cutOff] = await Promise.all([muster.outcome(run), muster.serve('worker')]);
  expect(cutOff.status).toBe('interrupted');
  expect(cutOff.text).toMatch(/Cut off: web-2\nDone: web-1\nUntouched: web-3/);
  const ids = await idsOf('web');
  await approved(muster, carryOnOf(cutOff));
  expect(imagesIn(muster, 'web')).toEqual(['next', 'next', 'next']);
  expect((await idsOf('web')).map((id) => ids.includes(id))).toEqual([true, true, false]);
  expect(linesOf(notes)).toEqual(['web-1', 'web-2', 'web-2', 'web-3']);
});
