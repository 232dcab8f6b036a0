import { afterAll, beforeAll, expect, test } from 'vitest';
import { fillIndexes } from '../../src/runs/indexes/fill.ts';
import { ECHO, writeInto } from '../features/lifecycle/stacks/support.ts';
import { eventually, install } from '../support/installation.ts';

const stack = (input) => `
inputs: { ${input}: { default: none } }
nodes: { app: { terraform: ./app, inputs: { value: "\${{ inputs.${input} }}" } } }
outputs: { value: "\${{ nodes.app.value }}" }
`;
const WHY = 'INC-204: @everyone *now* ${x}';

let muster: Awaited<ReturnType<typeof install>>;
const history = async (words = '', as = 'dev') =>
  (await muster.expectSaid(`history ${words}`, 'succeeded', { as })).data.runs;
const ids = (runs) => runs.map(({ id }) => id);
const made: Record<string, string> = {};

beforeAll(async () => {
  muster = await install({
    configure(settings) {
      settings.roles.push({ role: 'viewer', to: ['terminal:narrow'], deployments: ['note*'] });
      settings.playbooks = { reboot: { source: 'reboot.yml', variables: { reason: { type: 'integer' } } } };
    },
  });
  writeInto(muster.dir, {
    'stacks/shop/stack.yaml': stack('colour'),
    'stacks/shop/app/main.tf': ECHO,
    'stacks/note/stack.yaml': stack('reason'),
    'stacks/note/app/main.tf': ECHO,
  });
});
afterAll(() => muster?.stop());

test('the reasons of a requester, an approver and a rejecter are on the card and in the audit log', async () => {
  const deployed = await muster.expectSaid(`deploy shop stack=shop colour=red reason="${WHY}"`, 'succeeded');
  expect(deployed.text).toMatch(/Reason: +INC-204: @everyone \*now\* \$\{x\}/);
  const rejected = await muster.expectSaid('destroy shop', 'awaiting-approval');
  await muster.say(`reject ${rejected.run} reason="still in use"`, { as: 'lead' });
  expect((await muster.say(`status ${rejected.run}`)).text).toMatch(/lead's reason: +still in use/);
  await muster.say('protect shop off=true reason=tidying', { as: 'admin' });
  const destroyed = await muster.expectSaid('destroy shop reason=unused', 'awaiting-approval');
  await muster.expectSaid(`approve ${destroyed.run} reason=mine`, 'refused');
  const { text } = await muster.expectSaid(`approve ${destroyed.run} reason=checked`, 'succeeded', { as: 'lead' });
  expect(text).toMatch(/Reason: +unused\n.*lead's reason: +checked/);
  Object.assign(made, { deployed: deployed.run, rejected: rejected.run, destroyed: destroyed.run });

  const { entries } = (await muster.say('audit shop', { as: 'admin' })).data;
  expect(entries.flatMap(({ event, reason }) => (reason ? `${event}: ${reason}` : []))).toEqual([
    `asked: ${WHY}`,
    'rejected: still in use',
    'lifted protection: tidying',
    'asked: unused',
    'refused: mine',
    'approved: checked',
  ]);
});

test('an input or a variable that is named reason keeps its value', async () => {
  const first = await muster.expectSaid('deploy note stack=note reason=sale', 'succeeded', { as: 'lead' });
  expect(first.data.outputs).toEqual({ value: 'sale' });
  const both = await muster.expectSaid('deploy note inputs="reason=winter" reason=season', 'succeeded');
  expect(both.data.outputs).toEqual({ value: 'winter' });
  expect((await history('note')).map(({ reason }) => reason)).toEqual(['season', null]);
  expect((await muster.say('play note playbook=reboot reason=soon')).text).toContain('reason must be a whole number');
});

test('history has the runs of a destroyed deployment, newest first, and only what the viewer may see', async () => {
  const runs = await history('shop');
  expect(ids(runs)).toEqual([made.destroyed, made.rejected, made.deployed]);
  expect(runs[0]).toEqual({
    ...{ id: made.destroyed, deployment: 'shop', command: 'destroy shop', status: 'succeeded' },
    ...{ by: 'dev', approvers: ['lead'], reason: 'unused', commit: null, at: expect.stringMatching(/^20.*Z$/) },
  });
  expect((await history('by=@Lead')).map(({ deployment }) => deployment)).toEqual(['note']);
  expect(await history('by=me since=2 days')).toHaveLength(4);
  expect(ids(await history(`shop since=${runs[1].at}`))).toEqual([made.destroyed, made.rejected]);
  expect((await muster.expectSaid('history since=01/02/2026', 'refused')).text).toContain('a date such as');

  expect((await history('', 'narrow')).map(({ deployment }) => deployment)).toEqual(['note', 'note']);
  await muster.expectSaid('history shop', 'refused', { as: 'narrow' });
  await muster.expectSaid(`diff ${made.deployed}`, 'refused', { as: 'narrow' });
});

test('diff shows the plan of an applied run, and says what retention has removed', async () => {
  const { text } = await muster.say(`diff ${made.destroyed}`);
  for (const part of ['by dev', /Approved by: +lead/, 'unused', '1 to delete', 'input = "red"'])
    expect(text).toMatch(part);

  const { store } = muster.services;
  await store.redis.call('DEL', store.key('diff', made.destroyed), store.key('run', made.deployed));
  expect((await muster.say(`diff ${made.destroyed}`)).text).toMatch(/1 to delete.*removed under retention\.plans/s);
  expect((await muster.say(`diff ${made.deployed}`)).text).toContain('90 days after it ends (retention.runs)');
  await muster.say('drift check note');
  await eventually(async () => expect(await store.redis.number('ZCARD', store.key('history'))).toBe(5), 10_000);
});

test('runs that an earlier release stored are indexed at start-up, and come in pages', async () => {
  const { store, runs } = muster.services;
  const model = await runs.get(made.rejected);
  const old = Array.from({ length: 250 }, (_, at) => `r-${String(at).padStart(6, '0')}`);
  await store.transact((tx) => {
    for (const [at, id] of old.entries()) {
      const key = store.key('run', id);
      tx.write('SET', key, store.encrypt(key, { ...model, id, deployment: 'old', createdAt: 1000 - at }));
    }
    tx.write('SET', store.key('shortlists-filled'), 2);
  });
  await fillIndexes(muster.services);

  const first = await muster.say('history old by=dev');
  const second = await muster.say(first.buttons[0].command);
  const third = await muster.say(second.buttons[0].command);
  expect([first, second, third].flatMap(({ data }) => ids(data.runs))).toEqual(old);
  expect(third.data.nextPage).toBeNull();
  expect((await muster.say('history old page=4')).text).toContain('The last is page=3');
});
