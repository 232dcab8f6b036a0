import { afterAll, beforeAll, expect, test } from 'vitest';
import { cancel } from '../../src/pipeline/votes.ts';
import { writeInto } from '../features/lifecycle/stacks/support.ts';
import { eventually, install } from '../support/installation.ts';
import { apiClient, createToken } from '../support/web/api.ts';
import { expectAccessible, signIn, startBrowser } from '../support/web/browser.ts';

const HOSTILE = '<img src=x onerror=alert(1)>';

let [muster, browser] = [];
beforeAll(async () => {
  const configure = ({ roles }) =>
    roles.push(
      { role: 'viewer', to: ['terminal:leaver'] },
      { role: 'viewer', to: ['token:narrow'], deployments: ['blog*'] },
    );
  [muster, browser] = await Promise.all([install({ web: true, roles: ['bot', 'worker'], configure }), startBrowser()]);
  writeInto(muster.dir, {
    'stacks/notes/stack.yaml': `inputs:
  copies: { type: integer }
  text: { default: hello }
nodes:
  app: { terraform: ./app, inputs: { copies: "\${{ inputs.copies }}", text: "\${{ inputs.text }}" } }`,
    'stacks/notes/app/main.tf': `variable "copies" { type = number }
variable "text" {}
resource "terraform_data" "note" {
  count = var.copies
  input = var.text
}`,
  });
  await muster.expectSaid(`deploy shop stack=notes copies=2 text="${HOSTILE}"`, 'succeeded');
});
afterAll(() => Promise.all([browser?.close(), muster?.stop()]));

async function openConsole(options, query = '') {
  const page = await signIn(browser, muster, options);
  await page.goto(`/console${query}`);
  const box = page.getByRole('combobox', { name: 'Command' });
  await box.waitFor();
  const newest = page.getByRole('list', { name: 'Commands and answers' }).locator('> li').first();
  async function send(text) {
    await box.fill(text);
    await box.press('Enter');
  }
  const holds = (text) => eventually(async () => expect(await box.inputValue()).toBe(text));
  return { page, box, newest, send, holds, option: (name) => page.getByRole('option', { name }) };
}

test('one person asks, another approves the plan on their phone, and the first sees it with no reload', async () => {
  const [dev, lead] = await Promise.all([openConsole({ as: 'dev' }), openConsole({ as: 'lead', width: 'phone' })]);
  await dev.send(`/muster deploy shop copies=1 reason="${HOSTILE}"`);
  await dev.newest.getByRole('button', { name: 'Reject' }).waitFor();
  expect(await dev.newest.getByRole('button', { name: 'Approve' }).count()).toBe(0);
  const id = (await dev.newest.getByRole('link', { name: 'Open the run' }).getAttribute('href')).split('/').pop();
  await expectAccessible(dev.page);

  await lead.send(`approve ${id} reason="looks right"`);
  await lead.newest.getByText('Read this plan, then press Approve.').waitFor();
  await lead.newest.getByText(`Read plan-${id}.txt`).tap();
  await lead.newest.locator('details pre').getByText(HOSTILE).waitFor();
  expect(await lead.newest.getByRole('article').innerText()).toContain(HOSTILE);
  expect(await lead.page.locator('main img').count()).toBe(0);
  await expectAccessible(lead.page);
  const waiting = await muster.services.runs.get(id);
  expect(waiting).toMatchObject({ status: 'awaiting-approval', gate: { approvals: [] } });

  const vote = lead.page.waitForRequest('**/api/v1/commands');
  await lead.newest.getByRole('button', { name: 'Approve', exact: true }).tap();
  expect((await vote).postDataJSON().text).toBe(`approve ${id} digest=${waiting.plan.digest} reason="looks right"`);
  await dev.newest.locator('.card.tone-success').getByText('approved by lead').waitFor();
  expect((await muster.services.deployments.get('shop')).resources).toHaveLength(1);
});

test('commands, arguments and values are completed by keyboard, and Up recalls them without inputs', async () => {
  const { page, box, newest, send, holds, option } = await openConsole({ as: 'dev' });
  await box.pressSequentially('/muster hist');
  await box.press('Tab');
  await option('shop').waitFor();
  await page.getByText('history [NAME]').waitFor();
  await box.press('ArrowDown');
  await eventually(async () =>
    expect(await box.getAttribute('aria-activedescendant')).toBe(await option('shop').getAttribute('id')),
  );
  await expectAccessible(page);
  await box.press('Enter');
  await box.pressSequentially('si');
  await box.press('Tab');
  await box.pressSequentially('1d');
  await holds('/muster history shop since=1d');
  await box.press('Enter');
  await newest.getByRole('article').getByText('deploy shop').first().waitFor();

  await send('deploy shop password=hunter2');
  await newest.locator('.card.tone-failure').waitFor();
  await holds('deploy shop password=hunter2');
  await send('key add -----BEGIN OPENSSH PRIVATE KEY----- hunter2');
  await newest.getByText('That is a private key.').waitFor();
  await page.reload();
  await box.press('ArrowUp');
  await holds('deploy shop password=');
  await box.press('ArrowUp');
  await holds('history shop since=1d');
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain('hunter2');
});

test("a link fills the box and sends nothing, and a viewer is offered only a viewer's commands", async () => {
  const { page, box, newest, holds, option } = await openConsole({ as: 'guest', width: 'phone' }, '?command=list');
  await holds('list');
  const examples = await page.getByRole('list', { name: 'Examples' }).innerText();
  expect(examples).toContain('catalog');
  expect(examples).not.toContain('create');
  await expectAccessible(page);

  await box.fill('s');
  await option(/^status/).waitFor();
  expect(await option(/^scale/).count()).toBe(0);
  await option(/^status/).tap();
  await option('shop').tap();
  await holds('status shop ');
  await page.getByRole('button', { name: 'Send', exact: true }).tap();
  await newest.getByRole('article').getByText('shop').first().waitFor();
  expect(await newest.getByRole('button', { name: 'Destroy' }).count()).toBe(0);
});

test('a command that lacks arguments opens its form, with its pages and errors', async () => {
  const { page, newest, send } = await openConsole({ as: 'dev', width: 'phone' });
  await send('deploy');
  const form = page.getByRole('dialog');
  await form.getByLabel('Name').fill('blog');
  await form.getByLabel('Stack').selectOption('notes');
  await form.getByRole('button', { name: 'Next' }).tap();
  await form.getByLabel('Copies').fill('many');
  await form.getByLabel('Preview').selectOption({ index: 1 });
  await form.getByRole('button', { name: 'Send' }).tap();
  await form.locator('[aria-invalid=true]:focus').waitFor();
  await expectAccessible(page);

  await page.keyboard.press('Escape');
  await newest.getByRole('button', { name: 'Correct it' }).tap();
  await form.getByLabel('Copies').fill('3');
  await form.getByRole('button', { name: 'Send' }).tap();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    newest.getByRole('button', { name: /^plan-r-/ }).tap(),
  ]);
  expect((await (await download.createReadStream()).toArray()).join('')).toContain('terraform_data.note[2]');
});

test('a token is offered only what it may see, and its stream ends when it is revoked', async () => {
  const api = apiClient(muster, await createToken(muster, 'narrow'));
  const suggested = async (client) => (await client.get('/suggestions?command=status&arg=name&typed=sh')).body.values;
  expect(await suggested(apiClient(muster, await createToken(muster)))).toEqual(['shop']);
  expect(await suggested(api)).toEqual([]);
  expect(new Set((await api.get('/usage')).body.commands.map(({ role }) => role))).toEqual(new Set(['viewer']));

  const stream = await api.request('/events');
  expect(stream.status).toBe(200);
  expect((await muster.cli(['token', 'revoke', 'narrow'])).exitCode).toBe(0);
  expect(await stream.text()).toMatch(/event: closed\ndata: .*token/);
});

test('a page whose role is removed stops showing its cards', async () => {
  const { page, newest, send } = await openConsole({ as: 'leaver' });
  await send('status shop');
  await newest.getByRole('article').waitFor();
  muster.edit((settings) => {
    settings.roles = settings.roles.filter(({ to }) => !to.includes('terminal:leaver'));
  });
  await page.getByRole('alert').getByText('you have no role').waitFor();
  expect(await page.getByRole('article').count()).toBe(0);
});

test('a page says that it is not live while the bot restarts, and then catches up', async () => {
  const { page, newest, send } = await openConsole({ as: 'dev' });
  await send('destroy shop');
  await newest.getByRole('button', { name: 'Reject' }).waitFor();
  const [{ id }] = await muster.services.runs.unfinished('shop');

  const bot = muster.processes.find(({ role }) => role === 'bot');
  bot.signal('SIGTERM');
  expect((await bot.exit()).exitCode).toBe(0);
  await page.getByText('This page is not live.').waitFor();
  await expectAccessible(page);
  await cancel(muster.services, id, { platform: 'terminal', id: 'admin', name: 'admin' }, false);

  await muster.serve('bot');
  await newest
    .getByRole('article')
    .getByText(/^Cancelled/)
    .first()
    .waitFor();
  await page.getByText('This page is not live.').waitFor({ state: 'detached' });
});
