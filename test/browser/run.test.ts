import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createParser } from 'eventsource-parser';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { summariseItems } from '../../src/runs/plan-summary.ts';
import { eventually, install } from '../support/installation.ts';
import { apiClient, createToken } from '../support/web/api.ts';
import { expectAccessible, signIn, startBrowser } from '../support/web/browser.ts';
import { addEdgeStack, EDGE_SECRETS, HOSTILE, SENSITIVE } from '../support/web/edge-stack.ts';

let muster: Awaited<ReturnType<typeof install>>;
let browser: Awaited<ReturnType<typeof startBrowser>>;
let api: ReturnType<typeof apiClient>;
/** The run that the first tests read, and that is then approved. */
let asked: Awaited<ReturnType<typeof muster.say>>;
const gate = () => join(muster.dir, 'gate');

beforeAll(async () => {
  const configure = (settings) => {
    settings.brokers.local.policy = { ...settings.brokers.local.policy, approvals: 2 };
    settings.roles.push(
      { role: 'viewer', to: ['token:reader', 'terminal:reader'] },
      { role: 'viewer', to: ['token:elsewhere'], deployments: ['other'] },
    );
  };
  [muster, browser] = await Promise.all([
    install({ web: true, env: EDGE_SECRETS, roles: [], configure }),
    startBrowser(),
  ]);
  addEdgeStack(muster);
  await muster.serve();
  api = apiClient(muster, await createToken(muster));
  await muster.expectSaid('deploy edge stack=edge', 'succeeded');
  const text = `deploy edge next=true added=3 gate=${gate()} reason="${HOSTILE}"`;
  asked = await muster.expectSaid(text, 'awaiting-approval');
});
afterAll(() => Promise.all([browser?.close(), muster?.stop()]));

async function open(run, options) {
  const page = await signIn(browser, muster, options);
  await page.goto(`/runs/${run}`);
  return page;
}
const region = (page, name) => page.getByRole('region', { name, exact: true });
const button = (within, name) => within.getByRole('button', { name, exact: true });

/** Collects a stream's events. `ended` resolves when the server closes it. */
async function follow(path, headers = {}) {
  const { body } = await api.request(path, { headers });
  const events = [];
  const parser = createParser({ onEvent: ({ event, id, data }) => events.push({ event, id, ...JSON.parse(data) }) });
  const sink = new WritableStream({ write: (text) => parser.feed(text) });
  return { events, ended: body.pipeThrough(new TextDecoderStream()).pipeTo(sink) };
}

test('a script reads the run and its plan as data, with secrets masked', async () => {
  const { run, text, data, buttons, attachment } = asked;
  const { body } = await api.get(`/runs/${run}`);
  expect(body).toMatchObject({ status: 'awaiting-approval', run, text, data, buttons, attachment });
  expect((await api.get(`/runs/${run}?diff=false`)).body.attachment).toBeUndefined();

  const paths = ['', '/plan', '/plan/groups', '/plan/changes', '/plan/text', '/log'];
  const [, plan, , { changes }, diff, log] = await Promise.all(
    paths.map(async (path) => {
      const read = await api.get(`/runs/${run}${path}`);
      expect(read.status).toBe(200);
      for (const secret of [SENSITIVE, EDGE_SECRETS.EDGE_TOKEN])
        expect(JSON.stringify(read.body)).not.toContain(secret);
      return read.body;
    }),
  );
  expect(plan).toMatchObject({ digest: body.digest, kept: 'values', counts: { delete: 2, replace: 1, update: 6 } });
  expect(changes.find(({ action }) => action === 'replace')).toMatchObject({
    address: 'module.network.terraform_data.database',
    type: 'terraform_data',
    module: 'module.network',
    node: 'network',
    forcedBy: ['triggers_replace'],
    differences: expect.arrayContaining([
      { path: 'triggers_replace', before: '"postgres-15"', after: '"postgres-16"' },
      expect.objectContaining({ before: '{"password":"[secret]","url":"https://db.example/?key=[secret]"}' }),
    ]),
  });
  expect(diff.text).toBe(attachment.content);
  expect((await api.get(`/runs/${run}/log?after=${log.cursor}`)).body).toMatchObject({ text: '', reset: false });
  expect((await api.get(`/runs/${run}/plan/groups?search=${SENSITIVE}`)).body.matches).toBe(0);
  expect((await api.get(`/runs/${run}/plan/changes?action=update&limit=4`)).body).toMatchObject({
    matches: 6,
    next: 4,
  });
  expect((await api.get(`/runs/${run}/plan?digest=0123`)).status).toBe(409);

  const outsider = apiClient(muster, await createToken(muster, 'elsewhere'));
  for (const path of [...paths, '/events']) expect((await outsider.get(`/runs/${run}${path}`)).status).toBe(403);
  expect((await api.get('/runs/r-000000')).status).toBe(404);
  expect((await api.get('/runs/nonsense')).status).toBe(400);
});

test('an approver reads losses first, finds the odd rule, and sees hostile text as text', async () => {
  const page = await open(asked.run, { as: 'lead' });
  const [losses, changes] = [region(page, 'Losses'), region(page, 'Changes')];
  await losses.getByText('Forced by triggers_replace').waitFor();
  expect(await losses.innerText()).toContain(`bucket["${HOSTILE}`);
  await losses.getByRole('button', { name: /^Delete 2/ }).click();
  await losses.getByRole('button', { name: /invoices/ }).press('Enter');
  expect(await losses.innerText()).toContain(`${HOSTILE}\\u001b[31m<U+202E>`);
  expect(await page.locator('main').innerText()).not.toMatch(/\p{Bidi_Control}/u);
  expect(await page.locator('main img').count()).toBe(0);
  const linesOf = (element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getClientRects().length;
  };
  expect(await region(page, 'Approval').getByText(asked.data.plan.digest).evaluate(linesOf)).toBe(1);

  const updates = await changes.getByRole('button', { name: /^Update .*terraform_data/ }).allInnerTexts();
  expect(updates).toEqual([expect.stringContaining('rule[3]'), expect.stringContaining('5 ×')]);
  await expectAccessible(page);

  await page.getByRole('searchbox').fill('0.0.0.0/0');
  await changes.getByText('1 change matches').waitFor();
  expect(await changes.innerText()).toContain('rule[3]');
  await changes.getByRole('button', { name: /^Create 4$/ }).click();
  await changes.getByText('Nothing in this plan matches').waitFor();
  expect(await losses.innerText()).toContain('invoices');

  const [file] = await Promise.all([page.waitForEvent('download'), button(page, 'Download as text').click()]);
  expect(readFileSync(await file.path(), 'utf8')).toBe((await muster.say(`diff ${asked.run}`)).data.diff);
});

test.each([
  ['dev', 'You asked for this run', 1],
  ['reader', 'That needs the approver role', 0],
])('%s is told why there is no Approve', async (as, why, rejects) => {
  const page = await open(asked.run, { as });
  await page.getByText(why).waitFor();
  expect([await button(page, 'Approve').count(), await button(page, 'Reject').count()]).toEqual([0, rejects]);
});

test('a vote on a phone names the digest and counts once, and the page then follows the apply', async () => {
  const { run, data } = asked;
  const page = await open(run, { as: 'lead', width: 'phone' });
  const send = async (text) => {
    const headers = { 'X-Muster-Page': '1', Origin: muster.info.webUrl };
    return (await page.request.post('/api/v1/commands', { data: { text }, headers })).json();
  };
  const named = `approve ${run} digest=${data.plan.digest}`;
  expect(await send(`approve ${run}`)).toMatchObject({ status: 'refused', buttons: [{ command: named }] });
  expect((await send(`approve ${run} digest=0123`)).text).toContain('does not wait with the plan 0123');
  const stream = await follow(`/runs/${run}/events`);

  const { y } = await button(page, 'Approve').boundingBox();
  expect(y).toBeGreaterThan(page.viewportSize().height * 0.75);
  await button(page, 'Approve').tap();
  const dialog = page.getByRole('dialog');
  expect(await dialog.innerText()).toMatch(new RegExp(`3 losses.*invoices.*database.*${named}`, 's'));
  await expectAccessible(page);
  await dialog.getByLabel('Reason').fill('The backup is checked');
  await button(dialog, 'Approve').tap();
  await page.getByText('Your approval is already counted').waitFor();
  expect((await muster.expectSaid(`approve ${run}`, 'refused', { as: 'lead' })).text).toContain('already counted');

  await muster.say(named, { as: 'sre', wait: false });
  const log = page.getByRole('log');
  const logged = (text) => log.filter({ hasText: text }).waitFor();
  const fromEnd = () => log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  await logged('migrated table 200');
  await eventually(async () => expect(await fromEnd()).toBeLessThan(24));
  await button(page, 'Cancel the run').waitFor();
  await expectAccessible(page);

  await log.evaluate((box) => box.scrollTo({ top: 0 }));
  await button(page, 'Go to the end').waitFor();
  writeFileSync(`${gate()}1`, '');
  await logged('step 1 row 50');
  expect(await log.evaluate((box) => box.scrollTop)).toBe(0);
  await button(page, 'Go to the end').click();
  writeFileSync(`${gate()}2`, '');
  await logged('step 2 row 50');
  await page.getByText('Succeeded', { exact: true }).waitFor();
  await eventually(async () => expect(await fromEnd()).toBeLessThan(24));
  expect(await region(page, 'Approval').innerText()).toContain('lead approved: The backup is checked');

  await stream.ended;
  const { events } = stream;
  const logs = events.filter(({ event }) => event === 'log');
  const whole = (await api.get(`/runs/${run}/log`)).body.text;
  expect([events[0].status, events.at(-1).status]).toEqual(['awaiting-approval', 'succeeded']);
  expect(logs.map(({ text }) => text).join('')).toBe(whole);
  const resumed = await follow(`/runs/${run}/events`, { 'Last-Event-ID': logs[0].id });
  await resumed.ended;
  expect(resumed.events).toMatchObject([{ text: whole.slice(logs[0].text.length) }, { status: 'succeeded' }]);
});

test('a preview is applied from its page, and its run is rejected there, with a diff of an earlier release', async () => {
  const preview = await muster.expectSaid('deploy edge added=1 preview=true', 'succeeded');
  const page = await open(preview.run, { as: 'dev' });
  await region(page, 'Losses').waitFor();
  await button(page, 'Apply').click();
  await button(page.getByRole('dialog'), 'Apply').click();
  await page.getByText('Needs approval', { exact: true }).waitFor();
  const run = page.url().split('/').at(-1);
  const changesOf = async (id) => (await api.get(`/runs/${id}/plan/changes`)).body;
  expect(run).not.toBe(preview.run);
  expect(await changesOf(run)).toEqual(await changesOf(preview.run));

  const { store, artifacts } = muster.services;
  await store.transact((tx) => artifacts.diffs.put(tx, run, `- ${HOSTILE} (delete)\n`));
  await page.reload();
  await region(page, 'Diff').getByText(`- ${HOSTILE} (delete)`).waitFor();
  expect(await region(page, 'Losses').innerText()).toContain('record[2]');
  await button(page, 'Reject').click();
  await button(page.getByRole('dialog'), 'Reject').click();
  await page.getByText('Rejected by dev').waitFor();
  await expectAccessible(page);
});

test('a dialog names what a plan runs, and keeps its reason when the offer goes. A lapsed vote is not counted', async () => {
  const { run } = await muster.expectSaid('deploy edge added=1', 'awaiting-approval');
  const { store, runs, artifacts } = muster.services;
  const action = { kind: 'action', address: 'action.aws_ec2_stop_instance.db', source: 'on request' };
  await store.transact(async (tx) => {
    const { plan, gate, ...rest } = await runs.get(run, tx);
    const onlyRuns = {
      digest: plan.digest,
      ...summariseItems([]),
      operations: [action],
      operationCounts: { action: 1, import: 0, move: 0 },
      onMachines: [{ kind: 'playbook', id: '1', title: 'wipe.yml', targets: ['db-1'], count: 1 }],
    };
    const approvals = [{ platform: 'terminal', id: 'departed', name: 'departed' }];
    artifacts.diffs.delete(tx, run);
    return runs.save(tx, { ...rest, plan: onlyRuns, gate: { ...gate, approvals } });
  });
  expect((await api.get(`/runs/${run}`)).body.gate.approvals).toEqual([]);
  expect((await api.get('/runs?deployment=edge')).body.runs[0]).toMatchObject({ id: run, approvals: [] });

  const page = await open(run, { as: 'lead' });
  await region(page, 'Terraform actions').getByText(action.address).waitFor();
  await expectAccessible(page);
  await button(page, 'Approve').click();
  const dialog = page.getByRole('dialog');
  expect(await dialog.innerText()).toMatch(/1 Terraform action.*stop_instance\.db.*wipe\.yml.*waits for 1 more/s);
  expect(await dialog.innerText()).not.toContain('nothing');
  await dialog.getByLabel('Reason').fill('Agreed with the owner');
  await muster.say(`reject ${run}`);
  await page.getByText('Rejected by dev').waitFor();
  expect(await dialog.getByLabel('Reason').inputValue()).toBe('Agreed with the owner');
  await button(dialog, 'Approve').click();
  await dialog.getByText('has already ended').waitFor();
});

test('an exec is approved for its command, and its output is only for those who may run it', async () => {
  await muster.expectSaid('create web count=1', 'succeeded');
  const { run } = await muster.expectSaid('exec web command="echo $((6 * 7))-printed"', 'awaiting-approval');
  await muster.expectSaid(`approve ${run}`, 'awaiting-approval', { as: 'sre' });
  const page = await open(run, { as: 'lead' });
  await button(page, 'Approve').click();
  await page.getByRole('dialog').getByText('echo $((6 * 7))-printed', { exact: true }).waitFor();
  await button(page.getByRole('dialog'), 'Approve').click();
  await page.getByText('42-printed').waitFor();

  const reader = apiClient(muster, await createToken(muster, 'reader'));
  expect(JSON.stringify((await api.get(`/runs/${run}`)).body)).toContain('42-printed');
  for (const path of ['', '/log', '/events']) {
    const response = await reader.request(`/runs/${run}${path}`);
    expect([response.status, (await response.text()).includes('42-printed')]).toEqual([200, false]);
  }
});
