import { once } from 'node:events';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { LINK_MS, SESSION_MS, WebSessions } from '../../src/bot/web-sessions.ts';
import { snapshot } from '../../src/store/backup/snapshot.ts';
import { keysOf } from '../../src/store/rekey.ts';
import { install } from '../support/installation.ts';
import { freePort } from '../support/slack/loopback.ts';
import { apiClient, createToken } from '../support/web/api.ts';
import { expectAccessible, openPage, signIn, startBrowser } from '../support/web/browser.ts';
import { useLink } from '../support/web/session.ts';

let [muster, browser, origin] = [];
beforeAll(async () => {
  [muster, browser] = await Promise.all([install({ web: true, roles: ['bot'] }), startBrowser()]);
  origin = muster.info.webUrl;
});
afterAll(() => Promise.all([browser?.close(), muster?.stop()]));

const linkFor = async (as, channel) => (await muster.expectSaid('web', 'succeeded', { as, channel })).data.url;
const clientOf = (cookie, url) => apiClient(muster, undefined, { url, headers: { cookie, 'X-Muster-Page': '1' } });
const sessionOf = async (as, channel) => clientOf(await useLink(await linkFor(as, channel)));
const cookieIn = async (page) => (await page.context().cookies()).find(({ name }) => name.includes('session'));
const signedIn = (page) => page.getByRole('button', { name: 'Sign out' }).waitFor();
const signedOut = (page) => page.getByText('/muster web').waitFor();

/** A link that was made, as the command makes it, this long ago. */
async function agedLink(ageMs) {
  const sessions = new WebSessions({ ...muster.services, now: () => Date.now() - ageMs });
  const code = await sessions.createLink({ account: { platform: 'terminal', id: 'dev', name: 'dev' }, channel: 'ops' });
  return { sessions, code };
}

describe('in a browser', () => {
  test.each(['desktop', 'phone'])('on a %s, a visitor is told how to sign in, and gets their page', async (width) => {
    const page = await openPage(browser, muster, { width });
    await page.goto('/history?by=dev');
    await signedOut(page);
    await expectAccessible(page);

    const tab = await page.context().newPage();
    const referers = [];
    tab.on('request', (request) => referers.push(request.headers().referer));
    await tab.goto(await linkFor('lead'));
    await expectAccessible(tab);
    await tab.getByRole('button', { name: 'Sign in as lead' }).press('Enter');
    await signedIn(tab);
    expect(tab.url()).toBe(`${origin}/history?by=dev`);
    expect(referers.join()).not.toContain('code=');
    expect(await cookieIn(tab)).toMatchObject({ httpOnly: true, sameSite: 'Lax' });

    await page.evaluate(() => dispatchEvent(new Event('focus')));
    await signedIn(page);
    await page.goto('/no/such/page');
    await page.getByRole('heading', { name: 'There is no such page' }).waitFor();
  });

  test('a preview does not use a link up, and a used or expired link says what to do', async () => {
    const url = await linkFor('dev');
    for (const method of ['HEAD', 'GET']) {
      const { status, headers } = await fetch(url, { method });
      expect([status, headers.getSetCookie()]).toEqual([200, []]);
    }
    const scanner = await openPage(browser, muster);
    await scanner.goto(url);
    expect(await scanner.context().cookies()).toEqual([]);
    expect(await useLink(url)).toBeDefined();

    await scanner.getByRole('button', { name: 'Sign in as dev' }).click();
    await scanner.getByRole('heading', { name: 'This link no longer works' }).waitFor();
    await signedOut(scanner);
    await expectAccessible(scanner);
    const expired = `${origin}/sign-in?code=${(await agedLink(LINK_MS)).code}`;
    expect((await scanner.goto(expired)).status()).toBe(410);
    expect(await useLink(expired)).toBeUndefined();
    expect(await scanner.context().cookies()).toEqual([]);
  });

  test("localhost has a session of its own, another person's link warns, and signing out ends a session", async () => {
    const page = await signIn(browser, muster, { as: 'dev' });
    const { name, value } = await cookieIn(page);
    await page.goto((await linkFor('lead')).replace('127.0.0.1', 'localhost'));
    await page.getByRole('button', { name: 'Sign in as lead' }).click();
    await page.getByTitle('terminal:lead').waitFor();

    await page.goto(await linkFor('sre'));
    await page.getByText('You are signed in as dev').waitFor();
    await page.goto('/');
    await page.getByRole('button', { name: 'Sign out' }).click();
    await signedOut(page);
    expect((await clientOf(`${name}=${value}`).get('/me')).status).toBe(401);
    await page.goto(origin.replace('127.0.0.1', 'localhost'));
    await page.getByTitle('terminal:lead').waitFor();
  });

  test('another site can link to a page, and can neither send a command nor sign anyone in or out', async () => {
    const link = await linkFor('lead');
    const targets = [link, `${origin}/api/v1/commands`, `${origin}/api/v1/sign-out`];
    const forms = targets.map((url) => `<form method="post" action="${url}"><button>Send</button></form>`);
    const site = createServer((_, response) =>
      response.setHeader('Content-Type', 'text/html').end(`<a href="${origin}/history">Run</a>${forms.join('')}`),
    );
    await once(site.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void site.close());
    // The first is the same site as Muster, so its requests carry the cookie.
    const otherHosts = ['127.0.0.1', 'localhost'].map((host) => `${host}:${site.address().port}`);
    const page = await signIn(browser, muster, { as: 'dev', otherHosts });

    for (const host of otherHosts) {
      for (const at of targets.keys()) {
        await page.goto(`http://${host}`);
        await page.getByRole('button').nth(at).click();
        await page.getByText('This request came from another site').waitFor();
      }
    }
    await page.goto(`http://${otherHosts[1]}`);
    await page.getByRole('link').click();
    await page.getByTitle('terminal:dev').waitFor();
    expect(await useLink(link)).toBeDefined();
  });

  test('a role that is removed is gone at the next request, and its person can still sign out', async () => {
    muster.edit(({ roles }) => roles.push({ role: 'operator', to: ['terminal:<b>temp</b>'] }));
    const page = await signIn(browser, muster, { as: '<b>temp</b>' });
    await page.getByText('<b>temp</b> · operator').waitFor();
    const { name, value } = await cookieIn(page);
    muster.edit(({ roles }) => roles.pop());
    expect(await clientOf(`${name}=${value}`).say('list')).toMatchObject({ status: 'refused' });
    await page.evaluate(() => dispatchEvent(new Event('focus')));
    await page.getByText('· no role').waitFor();
    await page.getByRole('button', { name: 'Sign out' }).click();
    await signedOut(page);
  });
});

describe('over plain HTTP', () => {
  test('a session has the grants of the channel where its link was asked for', async () => {
    muster.edit(({ roles }) => roles.push({ role: 'approver', to: ['terminal:guest'], channels: ['prod'] }));
    onTestFinished(() => muster.edit(({ roles }) => roles.pop()));
    expect((await (await sessionOf('guest', 'prod')).get('/me')).body).toMatchObject({ role: 'approver' });
    expect((await (await sessionOf('guest', 'ops')).get('/me')).body).toMatchObject({ role: 'viewer' });
  });

  test('only chat gives a link, and only to someone with a role', async () => {
    for (const client of [await sessionOf('admin'), apiClient(muster, await createToken(muster))])
      expect(await client.say('web')).toMatchObject({
        status: 'refused',
        text: expect.stringMatching(/only in chat|A token can never use web/),
      });
    await muster.expectSaid('web', 'refused', { as: 'stranger' });
  });

  test("web off=true ends all of a person's sessions and links, and nobody else's", async () => {
    const [first, second, other] = [await sessionOf('sre'), await sessionOf('sre'), await sessionOf('lead')];
    const unused = await linkFor('sre');
    await muster.expectSaid('web off=true', 'succeeded', { as: 'sre' });
    const later = await sessionOf('sre');
    const statuses = await Promise.all(
      [first, second, other, later].map(async (each) => (await each.get('/me')).status),
    );
    expect(statuses).toEqual([401, 401, 200, 200]);
    expect(await useLink(unused)).toBeUndefined();
  });

  test('a session ends after 12 hours', async () => {
    const [name] = (await useLink(await linkFor('dev'))).split('=');
    const statusAfter = async (ageMs) => {
      const { sessions, code } = await agedLink(ageMs);
      return (await clientOf(`${name}=${await sessions.signIn(code)}`).get('/me')).status;
    };
    expect([await statusAfter(SESSION_MS - 600_000), await statusAfter(SESSION_MS)]).toEqual([200, 401]);
  });

  test('no code or session is in a key, a record or the log, and a backup has none of their records', async () => {
    const [used, unused] = [await linkFor('dev'), await linkFor('dev')];
    const secrets = [used, unused, await useLink(used)].map((each) => each.split('=')[1]);
    const { store } = muster.services;
    const stored = [];
    for await (const key of keysOf(store, 'string', 'sign-in:*')) {
      const value = await store.redis.text('GET', key);
      stored.push(key, value && JSON.stringify(store.decryptEnvelope(key, value)));
    }
    expect(stored.join()).toContain('"name":"dev"');
    for (const secret of secrets) expect(stored.join() + muster.processes[0].output).not.toContain(secret);
    for await (const { place } of snapshot(store)) expect(place).not.toContain('sign-in');
  });

  test("a change with a cookie needs the pages' header and Muster's own origin", async () => {
    const cookie = await useLink(await linkFor('dev'));
    const send = async (headers) =>
      (await apiClient(muster).post('/commands', { text: 'list' }, { cookie, ...headers })).status;
    expect(await send({})).toBe(403);
    for (const other of ['null', 'http://127.0.0.1:1', 'https://example.com'])
      expect(await send({ 'X-Muster-Page': '1', Origin: other })).toBe(403);
    expect(await send({ 'X-Muster-Page': '1', Origin: origin })).toBe(200);
  });

  test('the page to return to is never on another host', async () => {
    for (const wanted of ['//example.com', '/\\example.com', 'https://example.com', '/\t/example.com']) {
      const { status, headers } = await clientOf('').post(`/sign-in-help?${new URLSearchParams({ wanted })}`, {});
      expect([status, headers.getSetCookie()]).toEqual([200, []]);
    }
  });

  test('every response has the policy, and only assets are cached', async () => {
    const [asset] = /\/assets\/main[^"]+\.js/.exec(await (await fetch(origin)).text());
    for (const path of ['/', '/sign-in?code=x', '/api/v1/me', '/assets/none.js', asset]) {
      const { headers } = await fetch(origin + path);
      expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
      expect(headers.get('x-content-type-options')).toBe('nosniff');
      expect(headers.get('cache-control')).toBe(path === asset ? 'public, max-age=31536000, immutable' : 'no-store');
      if (path === asset) expect(headers.get('content-encoding')).toBe('gzip');
    }
  });

  const statusForHost = async (url, host) =>
    (await once(get(url, { headers: { host } }), 'response'))[0].resume().statusCode;

  test('on loopback, another host name is refused', async () => {
    expect(await statusForHost(origin, 'rebound.example.com')).toBe(421);
    expect(await statusForHost(origin, 'localhost:9000')).toBe(200);
  });

  // The second bot also takes terminal commands, so this test comes last.
  test('two bots serve one address, which may be an https proxy', async () => {
    const port = await freePort();
    const [file, second] = [`${muster.info.config}.second.yaml`, `http://127.0.0.1:${port}`];
    function configure(web) {
      writeFileSync(`${file}.new`, stringify({ ...parse(readFileSync(muster.info.config, 'utf8')), web }));
      renameSync(`${file}.new`, file);
    }
    configure({ url: origin, port });
    await muster.serve('bot', { MUSTER_CONFIG: file });

    const url = await linkFor('dev');
    const attempts = [1, 2, 3, 4].flatMap(() => [url, url.replace(origin, second)]);
    const cookies = (await Promise.all(attempts.map((each) => useLink(each)))).filter(Boolean);
    expect(cookies).toHaveLength(1);
    const [one, other] = [clientOf(cookies[0]), clientOf(cookies[0], second)];
    expect([(await one.get('/me')).status, (await other.get('/me')).status]).toEqual([200, 200]);
    await other.post('/sign-out', {});
    expect((await one.get('/me')).status).toBe(401);

    const proxy = 'https://muster.example.com';
    const link = (await linkFor('dev')).replace(origin, second);
    configure({ url: proxy, port });
    expect(await statusForHost(second, 'muster-bots.internal')).toBe(200);
    const { headers } = await fetch(link, { method: 'POST', redirect: 'manual', headers: { Origin: proxy } });
    expect(headers.get('strict-transport-security')).toBe('max-age=31536000');
    expect(headers.get('set-cookie')).toMatch(
      /^__Host-muster-session-\w+=\w+; Max-Age=43200; Path=\/; HttpOnly; Secure/,
    );
    const secure = clientOf(headers.get('set-cookie').split(';')[0], second);
    expect((await secure.get('/me')).status).toBe(200);
    expect((await secure.post('/sign-out', {})).headers.get('set-cookie')).toMatch(/^__Host-.*Max-Age=0.*Secure/);

    configure(undefined);
    muster.edit((settings) => delete settings.web);
    expect((await muster.expectSaid('web', 'refused')).text).toContain('add "web: { url:');
  });
});
