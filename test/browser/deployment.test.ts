import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { apiClient, createToken } from '../support/web/api.ts';
import { expectAccessible, signIn, startBrowser } from '../support/web/browser.ts';
import { HOSTILE, installWithDeployments, PASSWORD, storeCopy, storeLargeCopy } from './deployment-fixtures.ts';

let muster: Awaited<ReturnType<typeof installWithDeployments>>;
let browser: Awaited<ReturnType<typeof startBrowser>>;
let api: ReturnType<typeof apiClient>;
beforeAll(async () => {
  browser = await startBrowser();
  muster = await installWithDeployments();
  api = apiClient(muster, await createToken(muster));
  await storeLargeCopy(muster);
});
afterAll(async () => {
  await browser?.close();
  await muster?.stop();
});

const read = async (path, client = api) => (await client.get(`/deployments/${path}`)).body;
const commandsIn = ({ actions }) => actions.map(({ command }) => command);

/** A client whose token has only this grant. */
async function clientWith(name, grant) {
  muster.edit(({ roles }) => {
    roles.push({ ...grant, to: [`token:${name}`] });
  });
  const client = apiClient(muster, await createToken(muster, name));
  await expect
    .poll(async () => (await client.say('list')).status, { timeout: 60_000, interval: 500 })
    .toBe('succeeded');
  return client;
}

describe('the route', () => {
  test("gives a stack's nodes, wiring, drift and outputs as the commands do", async () => {
    const shop = await read('shop');
    const { data } = await muster.say('status shop');
    expect(shop).toMatchObject({ status: 'drifted', stack: { name: 'shop', version: '1.4.0' }, owner: { id: 'dev' } });
    expect(shop.resources.items.map(({ address }) => address)).toEqual(data.resources.map(({ address }) => address));
    expect(shop.machines.items).toMatchObject([
      { name: 'shop-app-1', privateIp: data.machines[0].privateIp, power: 'running', joined: true, drifted: true },
    ]);
    expect(shop.findings.items).toMatchObject([{ node: 'app', expected: '"local.small"', actual: '"local.large"' }]);
    expect(Object.fromEntries(shop.nodes.map(({ path, ...node }) => [path, node]))).toMatchObject({
      network: { kind: 'terraform', resources: 1, machines: 0, findings: 0 },
      app: { kind: 'cluster', machines: 1, findings: 1 },
      metrics: { kind: 'stack', resources: 1 },
      'metrics.store': { kind: 'terraform', resources: 1 },
    });
    expect(shop.edges).toContainEqual({ from: 'network', to: 'database', via: ['id'] });
    expect(shop.outputs).toMatchObject({ banner: { value: HOSTILE }, login: { value: null, sensitive: true } });
  });

  test('gives no secret, key or token of the stored records', async () => {
    const { deployments } = muster.services;
    const { id, machines } = await deployments.get('shop');
    expect(JSON.stringify(await deployments.shared.get(id))).toContain(PASSWORD);
    const source = { repository: 'https://git.test/shop', ref: 'main', ownRef: 'main', commit: 'abc', subject: 'Fix' };
    await storeCopy(muster, 'shop', 'planted', () => ({
      invitations: { 'shop-app-2': { hash: 'hidden-token' } },
      sources: [{ ...source, author: 'Ann', terraform: [], playbooks: [], auth: { token: { env: 'hidden_auth' } } }],
      stateLocation: 'hidden-location',
    }));
    const bodies = [await read('shop'), await read('planted')];
    expect(bodies[1].commits).toMatchObject([{ commit: 'abc', author: 'Ann' }]);

    const { privateKey, publicKey } = await deployments.keys.get(id);
    const keys = [privateKey.split('\n')[2], publicKey.split(' ')[1], machines[0].hostKey, machines[0].joinedWith];
    for (const secret of [PASSWORD, 'SHOP_PASSWORD', 'hidden', ...keys]) {
      expect(secret).toBeTruthy();
      expect(JSON.stringify(bodies)).not.toContain(secret);
    }
  });

  test("offers what the caller's role and the deployment's kind allow", async () => {
    const shop = await read('shop');
    expect(commandsIn(shop)).toEqual([
      'drift check shop',
      'deploy shop',
      'drift revert shop',
      'drift accept shop',
      'drift snooze shop',
      'deploy shop preview=true',
      'scale shop node=app',
      'heal shop',
      'exec shop task=greet',
      'destroy shop',
    ]);
    // `version=` is the stack's version, so the input of that name has no field of its own.
    const labels = shop.actions[1].fields.map(({ label }) => label);
    expect(labels).toEqual(['Input banner', 'Version', 'Other inputs', 'Batch', 'Reason']);

    const admin = await clientWith('root', { role: 'admin', deployments: ['web'] });
    const ofAdmin = ['update web', 'scale web', 'exec web task=reboot', 'extend web', 'protect web', 'freeze web'];
    expect(commandsIn(await read('web', admin))).toEqual(expect.arrayContaining(ofAdmin));
    expect((await admin.get('/deployments/shop')).status).toBe(403);
    expect((await admin.get('/deployments/nothing')).status).toBe(403);
    expect((await api.get('/deployments/nothing')).status).toBe(404);
    expect((await api.get('/deployments/web?page=0')).status).toBe(400);
  });

  test('gives a large deployment a page at a time', async () => {
    const large = await read('large');
    expect(large.machines).toMatchObject({ total: 500, pages: 10, items: { length: 50 } });
    expect(JSON.stringify(large).length).toBeLessThan(150_000);
    const { resources } = await read('large?node=network&page=999');
    expect(resources).toMatchObject({ total: 5000, matching: 2500, page: 50 });
    expect(resources.items.at(-1).id).toBe('id-4999');
  });
});

const tab = (page, name) => page.getByRole('navigation', { name: 'Deployment' }).getByRole('link', { name });
const region = (page, name) => page.getByRole('region', { name, exact: true });

test.each(['desktop', 'phone'])('a viewer reads a stack on a %s, and is offered nothing', async (width) => {
  const page = await signIn(browser, muster, { as: 'guest', width });
  await page.goto('/deployments/shop');
  const app = page.getByRole('link', { name: /^app, cluster\. 1 machine.*1 drift finding\. Depends on network/ });
  await app.press('Enter');
  await region(page, 'Machines of app').getByText('shop-app-1', { exact: false }).first().waitFor();
  expect(page.url()).toContain('?node=app');
  expect(await page.locator('.diagram-edge .wire').count()).toBe(4);
  expect(
    await page
      .getByRole('main')
      .getByRole('button', { name: /^(?!Copy)/ })
      .count(),
  ).toBe(0);
  await expectAccessible(page);

  await tab(page, 'Drift').click();
  await region(page, 'Findings')
    .getByRole('row', { name: /shop-app-1.*local\.small.*local\.large/ })
    .waitFor();
  await expectAccessible(page);

  await tab(page, 'Outputs').click();
  await page.reload();
  await page.getByText(HOSTILE).waitFor();
  await page.getByRole('row', { name: /login.*Sensitive/ }).waitFor();
  expect(await page.getByRole('main').locator('img, script').count()).toBe(0);
  expect(await page.content()).not.toContain(PASSWORD);
  await expectAccessible(page);

  await tab(page, 'History').click();
  await region(page, 'Runs').getByText('drift check shop').waitFor();
});

test('an operator stops a machine by keyboard, gets to the run, and an open page follows', async () => {
  const watching = await signIn(browser, muster, { as: 'guest' });
  await watching.goto('/deployments/web');
  await region(watching, 'Machines of web')
    .getByRole('row', { name: /web-2.*Running/ })
    .waitFor();

  const page = await signIn(browser, muster, { width: 'phone' });
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.goto('/deployments/web?tab=machines');
  const { privateIp } = (await read('web')).machines.items[1];
  await page
    .getByRole('button', { name: `Copy ${privateIp}`, exact: true })
    .first()
    .click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText()), { timeout: 60_000 }).toBe(privateIp);

  await page.getByRole('button', { name: 'Actions for web-2' }).press('Enter');
  await page.getByRole('menu').waitFor();
  expect(await page.getByRole('menuitem').allTextContents()).toEqual(['Stop', 'Restart', 'Replace', 'Remove']);
  await expectAccessible(page);
  await page.keyboard.press('Enter');
  const reason = 'it is "noisy" skip_steps=true';
  await page.getByRole('dialog').getByLabel('Reason').fill(reason);
  await page.getByText(`/muster machine stop web-2 reason='${reason}'`).waitFor();
  await page.keyboard.press('Enter');
  await page.waitForURL(/\/runs\/r-/);
  const run = await muster.services.runs.get(page.url().split('/').at(-1));
  expect(run).toMatchObject({ command: 'machine stop web-2', reason, requester: { id: 'dev' } });

  await watching.getByRole('row', { name: /web-2.*Stopped/ }).waitFor();
  await expectAccessible(watching);
});

test('an approver snoozes a finding, freezes and unfreezes', async () => {
  const page = await signIn(browser, muster, { as: 'lead' });
  const dialog = page.getByRole('dialog');
  async function confirm(name) {
    await dialog.getByRole('button', { name, exact: true }).click();
    await dialog.getByRole('button', { name: 'Close' }).click();
  }
  async function choose(name) {
    await page.getByRole('button', { name: 'More actions' }).click();
    expect((await page.getByRole('menuitem').allTextContents()).at(-1)).toBe('Destroy');
    await page.getByRole('menuitem', { name, exact: true }).click();
  }
  await page.goto('/deployments/shop?tab=drift');
  await page.getByRole('button', { name: 'Snooze shop-app-1' }).click();
  await confirm('Snooze');
  await page.getByText('Snooze ends').waitFor();

  await choose('Freeze');
  await dialog.getByLabel('Reason').fill('incident 4711');
  await expectAccessible(page);
  await confirm('Freeze');
  await page.getByText('shop is frozen. incident 4711').waitFor();
  await choose('Unfreeze');
  await confirm('Unfreeze');
  await page.getByText('shop is frozen').waitFor({ state: 'detached' });
});

test('the page is read again each minute, with no event', async () => {
  const page = await signIn(browser, muster, { as: 'guest' });
  await page.route('**/api/v1/events*', () => {});
  await page.clock.install();
  await page.goto('/deployments/shop');
  await page.getByRole('navigation', { name: 'Deployment' }).waitFor();
  await Promise.all([page.waitForResponse('**/api/v1/deployments/shop*'), page.clock.fastForward(60_000)]);
});

test('a large deployment is paged and searched', async () => {
  const page = await signIn(browser, muster, { as: 'guest' });
  await page.goto('/deployments/large?tab=resources');
  await page.getByRole('button', { name: 'Next' }).click();
  await page.getByText('Page 2 of 100').waitFor();
  expect(await page.getByRole('row').count()).toBe(51);
  await page.getByRole('searchbox').fill('[4321]');
  await page.getByText('id-4321').waitFor();
  expect(await page.getByRole('row').count()).toBe(2);
});

test('an older stack has nodes without wiring, a cut apply asks for recover, and a deployment that is gone says so', async () => {
  const { deployments, store } = muster.services;
  const cutOff = () => ({ unsettledBy: 'r-4f9k2x' });
  await storeCopy(muster, 'shop', 'older', cutOff, ({ edges, ...revision }) => revision);
  const page = await signIn(browser, muster);
  await page.goto('/deployments/older');
  await page.getByRole('link', { name: /^database, terraform\. 1 resource$/ }).waitFor();
  await page.getByText('The wiring between the nodes appears').waitFor();
  await page.getByText('was cut off').waitFor();
  await page.getByRole('button', { name: 'Recover' }).waitFor();

  await store.transact(async (tx) => deployments.remove(tx, await deployments.get('older', tx)));
  await page.getByText('It was destroyed, or it never existed').waitFor();
  expect(await page.getByRole('link', { name: 'its history' }).getAttribute('href')).toBe('/history?deployment=older');
  await expectAccessible(page);
});
