import { rmSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { approved, ECHO, writeInto } from '../../features/lifecycle/stacks/support.ts';
import { installForSteps, play, until } from '../../provisioning/steps/support.ts';
import { expectRefused } from '../../safety/support.ts';
import { eventually } from '../../support/installation.ts';
import { carryOnOf, imagesIn, linesOf, watchServing } from './support.ts';

let muster: Awaited<ReturnType<typeof installForSteps>>;
beforeAll(async () => {
  muster = await installForSteps();
});
afterAll(() => muster?.stop());

const imagesOf = (name) => imagesIn(muster, name);
const note = (file, text) => ({ command: `echo ${text} >> ${muster.ownFile(file)}` });
const passesUnless = (file) => ({ command: `test ! -e ${muster.ownFile(file)}.$MUSTER_MACHINE` });
const breakOn = (file, machine) => writeFileSync(`${muster.ownFile(file)}.${machine}`, '');
const repairOn = (file, machine) => rmSync(`${muster.ownFile(file)}.${machine}`);

describe.concurrent('a roll', () => {
  test('replaces machines one at a time while the others serve, stops at a failed check, and carries on', async () => {
    const serve =
      'setsid python3 -m http.server --bind "$MUSTER_PRIVATE_IP" -d /srv 18018 >/dev/null 2>&1 </dev/null &';
    const page =
      'curl -fsS --noproxy "*" --retry 30 --retry-connrefused --retry-delay 1 http://$MUSTER_PRIVATE_IP:18018';
    muster.profile('served', {
      steps: [
        { name: 'serve', remote: { inline: [serve, page] } },
        { name: 'start', local: note('web', 'start $MUSTER_MACHINE') },
        { name: 'drain', when: 'destroy', local: note('web', 'drain $MUSTER_MACHINE') },
        { name: 'answers', when: 'health', local: passesUnless('sick') },
      ],
    });
    const { data } = await muster.expectSaid('create web count=3 profile=served', 'succeeded');
    rmSync(muster.ownFile('web'));

    const atOnce = await muster.expectSaid('update web image=next', 'awaiting-approval');
    expect(atOnce.text).toContain('It replaces or stops all machines of web at once.');
    expect(atOnce.text).toContain('update web image=next batch=25%');

    breakOn('sick', 'web-2');
    const stopWatching = watchServing(data.machines.map(({ privateIp }) => `http://${privateIp}:18018`));
    const asked = await muster.expectSaid('update web image=next batch=25%', 'awaiting-approval');
    expect(asked.text).toMatch(/Batch 1: web-1\n.*Batch 2: web-2\n.*Batch 3: web-3/);
    expect(asked.text).not.toContain('at once');
    const stopped = await muster.expectSaid(`approve ${asked.run}`, 'failed', { as: 'lead' });
    expect(stopped.text).toContain('The health check failed: web-2 is unhealthy. The step "answers" ended');
    expect(stopped.text).not.toContain('Warnings');
    expect(stopped.data.roll).toMatchObject({ done: ['web-1'], failed: ['web-2'], untouched: ['web-3'] });
    expect(imagesOf('web')).toEqual(['next', 'next', 'base']);

    const status = await muster.expectSaid('status web', 'succeeded');
    expect(status.text).toMatch(/incomplete[\s\S]*has not finished its roll.*update web image=next batch=25%/);
    expect((await muster.expectSaid('drift check web', 'succeeded')).data.findings).toEqual([]);
    const scale = await muster.expectSaid('scale web count=4 preview=true', 'succeeded');
    expect(scale.data.plan).toMatchObject({ create: 1, replace: 0 });

    const early = await muster.expectSaid(carryOnOf(stopped), 'awaiting-approval');
    const again = await muster.expectSaid(`approve ${early.run}`, 'failed', { as: 'lead' });
    expect(again.data.roll).toMatchObject({ failed: ['web-2'], untouched: ['web-3'] });
    expect(imagesOf('web')).toEqual(['next', 'next', 'base']);

    repairOn('sick', 'web-2');
    expect((await approved(muster, carryOnOf(again))).text).toContain('web is ready');
    expect(await stopWatching()).toEqual([2, 3]);
    expect(imagesOf('web')).toEqual(['next', 'next', 'next']);
    expect(linesOf(muster.ownFile('web'))).toEqual([1, 2, 3].flatMap((n) => [`drain web-${n}`, `start web-${n}`]));
    expect((await muster.expectSaid('status web', 'succeeded')).text).toContain('ready');
  });

  test('of steps alone keeps the batches of its preview, ends its batch when cancelled, and holds back heal', async () => {
    const gate = muster.ownFile('gate');
    muster.profile('app', { steps: [] });
    await muster.expectSaid('create app count=2 profile=app', 'succeeded');
    const command = `${note('app', '$MUSTER_MACHINE').command}; ${until(gate)}`;
    muster.profile('app', { steps: [{ name: 'release', local: { command } }] });

    const preview = await muster.expectSaid('update app batch=1 preview=true', 'succeeded');
    expect(preview.text).toContain('Batch 2: app-2');
    const { run } = await muster.say(`apply ${preview.run}`, { wait: false });
    await eventually(() => expect(muster.notes('app')).toEqual(['app-1']));
    await muster.say(`cancel ${run}`, { wait: false });
    await muster.sees(/It ends after this batch/);
    writeFileSync(gate, '');
    const cancelled = await muster.outcome(run);
    expect(cancelled.status).toBe('cancelled');
    expect(cancelled.data.roll).toMatchObject({ done: ['app-1'], failed: [], untouched: ['app-2'] });

    for (const other of ['heal app', 'join app', 'scale app count=2']) await muster.expectSaid(other, 'succeeded');
    expect(muster.notes('app')).toEqual(['app-1']);

    rmSync(gate);
    const hung = await muster.say(carryOnOf(cancelled), { wait: false });
    await eventually(() => expect(muster.notes('app')).toEqual(['app-1', 'app-2']));
    for (const _ of ['first', 'second']) await muster.say(`cancel ${hung.run}`, { wait: false });
    const cutOff = await muster.outcome(hung.run);
    expect(cutOff.text).toContain('Cut off: app-2');
    writeFileSync(gate, '');
    await muster.expectSaid(carryOnOf(cutOff), 'succeeded');
    expect(muster.notes('app')).toEqual(['app-1', 'app-2', 'app-2']);
  });

  test('stops before its next batch once there is a freeze, and a rollback leaves the untouched machine alone', async () => {
    const gate = muster.ownFile('thaw');
    const release = (name, wait = 'true') => ({
      steps: [{ name, local: { command: `${note('db', `${name} $MUSTER_MACHINE`).command}; ${wait}` } }],
    });
    muster.profile('db', release('one'));
    await muster.expectSaid('create db count=2 profile=db', 'succeeded');
    rmSync(muster.ownFile('db'));
    muster.profile('db', release('two', until(gate)));

    const { run } = await muster.say('update db batch=1', { wait: false });
    await eventually(() => expect(muster.notes('db')).toEqual(['two db-1']));
    await muster.expectSaid('freeze db reason="INC-7"', 'succeeded', { as: 'lead' });
    writeFileSync(gate, '');
    const { text, data } = await muster.outcome(run);
    expect(text).toContain('INC-7');
    expect(data.roll).toMatchObject({ done: ['db-1'], failed: [], untouched: ['db-2'] });

    await muster.expectSaid('unfreeze db', 'succeeded', { as: 'lead' });
    expect((await muster.expectSaid('rollback db batch=1', 'succeeded')).text).toContain('db is ready');
    expect(linesOf(muster.ownFile('db'))).toEqual(['two db-1', 'one db-1']);
  });

  test('of a playbook carries on without the machines that are done', async () => {
    const tasks = [
      { command: `test {{ inventory_hostname }} != {{ breaks }} -o -e /srv/fixed` },
      { shell: 'echo played >> /srv/played' },
    ];
    writeInto(muster.dir, { 'playbooks/count/site.yml': play(...tasks) });
    muster.edit(({ playbooks }) => {
      playbooks.count = { source: 'playbooks/count/site.yml', variables: { breaks: { default: 'none' } } };
    });
    await muster.expectSaid('create api count=3', 'succeeded');
    const played = () => [1, 2, 3].map((n) => muster.file(`api-${n}`, 'srv/played'));

    const stopped = await muster.expectSaid(
      'play api playbook=count limit="api-*, all" batch=2 breaks=api-2',
      'failed',
    );
    expect(stopped.data.roll).toMatchObject({ done: ['api-1'], failed: ['api-2'], untouched: ['api-3'] });
    expect(played()).toEqual(['played\n', undefined, undefined]);

    await muster.on('api-2', 'touch /srv/fixed');
    const { data } = await muster.expectSaid(carryOnOf(stopped), 'succeeded');
    expect(data.roll.batches).toEqual([['api-2'], ['api-3']]);
    expect((await muster.expectSaid(carryOnOf(stopped), 'refused')).text).toContain('has already carried on');
    expect(played()).toEqual(['played\n', 'played\n', 'played\n']);
  });

  test('of a stack gives each batch the new inputs, and keeps what lists the machines up to date', async () => {
    const lister = `
      variable "ids" {}
      resource "terraform_data" "list" { input = var.ids }
      resource "terraform_data" "attachment" {
        count = 2
        triggers_replace = var.ids[count.index]
        provisioner "local-exec" { command = "echo attach \${count.index} >> ${muster.ownFile('shop')}" }
      }`;
    const nodes = {
      web: { cluster: { count: 2, image: '${{ inputs.image }}' } },
      balancer: { terraform: './lister', inputs: { ids: '${{ nodes.web.instance_ids }}' } },
      kept: { terraform: './echo', inputs: { value: '${{ inputs.batch }}', generation: '${{ inputs.image }}' } },
      release: {
        hosts: 'web',
        steps: [{ local: note('shop', '$MUSTER_MACHINE ${{ inputs.batch }}') }],
      },
      site: { ansible: './site.yml', hosts: 'web', inputs: { text: '${{ inputs.batch }}' } },
    };
    writeInto(muster.dir, {
      'stacks/shop/1.0.0/stack.yaml': JSON.stringify({ inputs: { image: { default: 'base' }, batch: {} }, nodes }),
      'stacks/shop/1.0.0/lister/main.tf': lister,
      'stacks/shop/1.0.0/echo/main.tf': ECHO,
      'stacks/shop/1.0.0/site.yml': play({ shell: 'echo {{ text }} >> /srv/site' }),
    });
    await muster.expectSaid('deploy shop stack=shop batch=spring', 'succeeded');
    rmSync(muster.ownFile('shop'));

    const { data } = await approved(muster, 'deploy shop image=next inputs="batch=autumn" batch=1');
    expect(data.roll.done.sort()).toEqual(['shop-web-1', 'shop-web-2']);
    expect(linesOf(muster.ownFile('shop'))).toEqual(['attach 0', 'shop-web-1 autumn', 'attach 1', 'shop-web-2 autumn']);
    // The first machine has the playbook again, once its hosts have gained the second one.
    expect([1, 2].map((n) => muster.file(`shop-web-${n}`, 'srv/site'))).toEqual(['autumn\nautumn\n', 'autumn\n']);
    expect((await muster.expectSaid('deploy shop preview=true', 'succeeded')).text).toContain(': no changes.');
  });

  test('is refused if the machines depend on a shared resource that is replaced', async () => {
    const nodes = {
      network: { terraform: './echo', inputs: { value: 'a', generation: '${{ inputs.image }}' } },
      web: { cluster: { count: 2, image: '${{ inputs.image }}' }, depends_on: 'network' },
    };
    writeInto(muster.dir, {
      'stacks/net/1.0.0/stack.yaml': JSON.stringify({ inputs: { image: { default: 'base' } }, nodes }),
      'stacks/net/1.0.0/echo/main.tf': ECHO,
    });
    await expectRefused(muster, 'deploy net stack=net batch=1', 'net is new');
    await muster.expectSaid('deploy net stack=net', 'succeeded');
    const refused = await expectRefused(muster, 'deploy net image=next batch=1', 'cannot be done a batch at a time');
    expect(refused.text).toMatch(/the plan for net-web-1 would also replace \S*network\S*terraform_data.kept/);
    expect(imagesOf('net')).toEqual(['base', 'base']);
  });
});
