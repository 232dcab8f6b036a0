import { afterAll, beforeAll, expect, test } from 'vitest';
import { install } from '../support/installation.ts';
import { expectAccessible, openPage, signIn, startBrowser } from '../support/web/browser.ts';

let [muster, browser] = [];
beforeAll(async () => {
  [muster, browser] = await Promise.all([install({ web: true, roles: ['bot'] }), startBrowser()]);
});
afterAll(() => Promise.all([browser?.close(), muster?.stop()]));

const linkFor = async (as, channel) => (await muster.expectSaid('web', 'succeeded', { as, channel })).data.url;

test.each(['desktop', 'phone'])('on a %s, a visitor is told how to sign in, and then gets the page', async (width) => {
  const page = await openPage(browser, muster, { width });
  await page.goto('/history?by=dev');
  await page.getByText('/muster web').waitFor();
  await expectAccessible(page);

  const tab = await page.context().newPage();
  await tab.goto(await linkFor('lead'));
  await expectAccessible(tab);
  await tab.getByRole('button', { name: 'Sign in as lead' }).press('Enter');
  await tab.getByRole('button', { name: 'Sign out' }).waitFor();
  expect(tab.url()).toBe(`${muster.info.webUrl}/history?by=dev`);
});

test('an unknown path gives the not-found page', async () => {
  const page = await signIn(browser, muster);
  await page.goto('/no/such/page');
  await page.getByRole('heading', { name: 'There is no such page' }).waitFor();
});
