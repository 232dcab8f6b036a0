import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { keysOf } from '../../src/store/rekey.ts';
import { ECHO, writeInto } from '../features/lifecycle/stacks/support.ts';
import { eventually, install } from '../support/installation.ts';
import { apiClient, createToken } from '../support/web/api.ts';
import { expectAccessible, signIn, startBrowser } from '../support/web/browser.ts';
import { account, driftOf, endingIn, recordOf, storeAll } from '../support/web/fleet.ts';

const STACK = 'nodes: { app: { terraform: ./app, inputs: { value: red } } }';
const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const COMMIT = '9f3c2ab7e1d04c55aa9f3c2ab7e1d04c55aa0123';
const apps = Array.from({ length: 30 }, (_, at) => `app${10 + at}`);

let muster: Awaited<ReturnType<typeof install>>;
let browser: Awaited<ReturnType<typeof startBrowser>>;
const api: Record<string, ReturnType<typeof apiClient>> = {};
const made: Record<string, string> = {};

const read = async (path, as = 'ci') => {
  const { status, body } = await api[as].get(path);
  expect(status, body.problem).toBe(200);
  return body;
};
const names = (listed) => listed.map(({ name }) => name);
const ids = (runs) => runs.map(({ id }) => id);
const panel = (page, name) => page.getByRole('region', { name, exact: true });
const figure = (page, label) => page.locator('.figures > div', { hasText: label }).locator('dd');
const expectText = (locator, text) => eventually(async () => expect(await locator.innerText()).toMatch(text));
const expectRows = (page, expected) =>
  eventually(async () => expect(await page.locator('tbody td:first-child a').allInnerTexts()).toEqual(expected));

/** A finished run, stored as a worker stores one. */
const storeRun = (tx, { name, id, broker, brokers, home }, command, changes = {}) => {
  const { runs } = muster.services;
  const about = { deployment: name, deploymentId: id, broker, brokers, place: home, requester: account('sre') };
  return runs
    .open(tx, { ...about, request: { action: 'join' }, command, preview: false })
    .then((run) => runs.move(tx, run, 'running'))
    .then((run) => runs.move(tx, run, 'succeeded', changes));
};

beforeAll(async () => {
  [muster, browser] = await Promise.all([
    install({
      web: true,
      configure(settings) {
        const { local } = settings.brokers;
        settings.brokers = { local, team: local };
        settings.prices = { local: { small: '10.5' } };
        settings.roles.push(
          { role: 'viewer', to: ['terminal:narrow', 'token:team'], brokers: ['team'] },
          { role: 'admin', to: ['token:named'], deployments: ['*-db'] },
          { role: 'admin', to: ['token:root'] },
        );
      },
    }),
    startBrowser(),
  ]);
  writeInto(muster.dir, { 'stacks/shop/stack.yaml': STACK, 'stacks/shop/app/main.tf': ECHO });
  for (const name of ['ci', 'team', 'named', 'root']) api[name] = apiClient(muster, await createToken(muster, name));
});
afterAll(() => Promise.all([browser?.close(), muster?.stop()]));

test('a newcomer is told what to type, and sees the first deployments arrive', async () => {
  const page = await signIn(browser, muster);
  await page.getByText('/muster create web count=2', { exact: true }).waitFor();
  await expectAccessible(page);

  const onTeam = { broker: 'team', createdBy: account('sre') };
  const both = recordOf('both', { ...onTeam, brokers: ['local'], drift: driftOf('both-1'), lifetime: endingIn(30) });
  const teamDb = recordOf('team-db', { ...onTeam, count: 2, drift: driftOf('team-db-1', 'team-db-2') });
  await storeAll(muster, [
    ...apps.map((name, at) => recordOf(name, at < 6 ? { drift: driftOf(`${name}-1`) } : {})),
    both,
    teamDb,
    recordOf('gpu', { size: 'huge', count: 3, lifetime: endingIn(200) }),
    recordOf('kept', { lifetime: endingIn(5), protectedBy: account('admin') }),
    recordOf('team-test', { ...onTeam, lifetime: endingIn(10) }),
  ]);
  await expectText(figure(page, 'a month'), /^\$367\.50 \+ unpriced$/);

  const commits = [{ repository: 'https://git.example/shop', commit: COMMIT, subject: 'Ship it', author: 'sre' }];
  await muster.services.store.transact(async (tx) => {
    for (const name of apps) await storeRun(tx, recordOf(name), `join ${name}`);
    await storeRun(tx, both, 'join both');
    made.team = (await storeRun(tx, teamDb, 'join team-db', { commits })).id;
  });
  made.deploy = (await muster.expectSaid('deploy shop stack=shop', 'succeeded')).run;
  made.destroy = (await muster.expectSaid(`destroy shop reason="${HOSTILE}"`, 'awaiting-approval')).run;
  await muster.expectSaid(`freeze gpu reason="${HOSTILE}"`, 'succeeded', { as: 'lead' });
  await expectText(panel(page, 'Your runs that wait for others'), 'destroy shop');
  expect(await panel(page, 'Waiting for your approval').count()).toBe(0);
});

describe('the routes', () => {
  test('the overview counts all that it does not list, and its cost is that of the command', async () => {
    const { deployments, drifted, expiring, cost, toApprove, freezes } = await read('/overview', 'root');
    expect(deployments).toBe(36);
    expect([drifted.total, names(drifted.first)]).toEqual([8, ['team-db', ...apps.slice(0, 4)]]);
    expect(names(expiring.first)).toEqual(['team-test', 'both']);
    expect(freezes).toMatchObject([{ deployment: 'gpu', by: 'lead' }]);
    // No token can approve.
    expect(toApprove.total).toBe(0);
    const { total, groups } = (await muster.say('cost by=broker')).data;
    expect(total).toMatchObject({ monthly: cost.monthly, machines: cost.machines, complete: cost.complete });
    expect(groups).toMatchObject(cost.brokers);
    expect(cost.unpriced).toContain('3 machines of huge on local');
  });

  test.each([
    ['team', ['team-db', 'team-test'], 31.5],
    ['named', ['team-db'], 21],
  ])('the token %s learns nothing of what its grant leaves out', async (as, visible, dollars) => {
    const answers = await Promise.all(['/overview', '/deployments', '/runs'].map((path) => read(path, as)));
    const [overview, list, { runs }] = answers;
    expect(overview).toMatchObject({ deployments: visible.length, brokers: ['team'], drifted: { total: 1 } });
    expect(overview.cost).toMatchObject({ monthly: { USD: dollars }, complete: true });
    expect([names(list.deployments), list.total]).toEqual([visible, visible.length]);
    expect(runs).toMatchObject([{ id: made.team, commit: COMMIT }]);
    expect(JSON.stringify(answers)).not.toMatch(/both|gpu|shop|app\d|local/);
  });

  test.each([
    ['search=DB', ['team-db']],
    ['prefix=team&only=expiring', ['team-test']],
    ['broker=team', ['both', 'team-db', 'team-test']],
    ['stack=shop&status=awaiting-approval', ['shop']],
    ['owner=sre&status=drifted', ['both', 'team-db']],
    ['search=nothing&owner=', []],
  ])('/deployments?%s', async (query, expected) => {
    const { deployments, total, nextPage } = await read(`/deployments?${query}`);
    expect([names(deployments), total, nextPage]).toEqual([expected, expected.length, null]);
  });

  test('the pages of each list add up to what the command shows', async () => {
    const lists = [
      ['deployments', 'list'],
      ['runs', 'history'],
    ];
    for (const [key, command] of lists) {
      const pages = [await read(`/${key}?limit=20`), await read(`/${key}?limit=20&page=2`)];
      expect(pages.map(({ nextPage }) => nextPage)).toEqual([2, null]);
      const { data } = await muster.say(command);
      expect(pages.flatMap((page) => page[key])).toMatchObject(JSON.parse(JSON.stringify(data[key])));
    }
  });

  test('runs are filtered by deployment, status, requester and time', async () => {
    const found = async (query) => ids((await read(`/runs?${query}`)).runs);
    expect(await found('deployment=shop')).toEqual([made.destroy, made.deploy]);
    expect(await found('status=awaiting-approval')).toEqual([made.destroy]);
    expect(await found('by=dev&status=succeeded&since=1d')).toEqual([made.deploy]);
    expect(await found('status=succeeded&deployment=team-db')).toEqual([made.team]);
    expect(await found('since=2999-01-01')).toEqual([]);
  });

  test('only an admin reads the other changes, within their grant, a page at a time', async () => {
    expect((await api.ci.get('/audit/changes')).status).toBe(403);
    expect((await read('/audit/changes', 'named')).entries).toEqual([]);
    const first = await read('/audit/changes?limit=2', 'root');
    const rest = await read(`/audit/changes?before=${first.next}`, 'root');
    expect(first.entries[0]).toMatchObject({ event: 'froze', deployment: 'gpu', by: 'lead', reason: HOSTILE });
    expect([...first.entries, ...rest.entries]).toEqual((await read('/audit/changes', 'root')).entries);
    expect([rest.entries.length, rest.next]).toEqual([3, null]);
  });

  test.each([
    ['/deployments?status=fine', 400, 'Use one of: ready'],
    ['/deployments?broker=teem', 400, 'team'],
    ['/deployments?page=9', 400, 'The last is page=2'],
    ['/deployments?limit=0', 400, 'from 1 to 100'],
    ['/runs?since=lately', 400, 'such as 2d'],
    ['/runs?page=x', 400, 'whole number'],
  ])('%s is refused', async (path, status, words) => {
    const answer = await api.ci.get(path);
    expect([answer.status, `${answer.body.problem} ${answer.body.nextStep}`]).toEqual([
      status,
      expect.stringContaining(words),
    ]);
  });
});

test.each(['desktop', 'phone'])('on a %s an approver sees what would be lost, and filters', async (width) => {
  const page = await signIn(browser, muster, { as: 'lead', width });
  const waiting = panel(page, 'Waiting for your approval');
  await expectText(waiting, /delete .*terraform_data\.kept/);
  expect(await waiting.locator('q').textContent()).toBe(HOSTILE);
  expect(await page.locator('main img, main script').count()).toBe(0);
  expect(await waiting.getByRole('link', { name: 'Review' }).getAttribute('href')).toBe(`/runs/${made.destroy}`);
  await expectRows(page, apps.slice(0, 25));
  await expectAccessible(page);

  await expectText(panel(page, 'Drifted'), 'The first 5 of 8');
  await page.getByRole('link', { name: 'See all drifted' }).click();
  await expectRows(page, [...apps.slice(0, 6), 'both', 'team-db']);
  await page.getByRole('combobox', { name: 'Broker' }).selectOption('team');
  await page.getByRole('searchbox', { name: 'Name' }).fill('db');
  await expectRows(page, ['team-db']);
  expect(new URL(page.url()).search).toBe('?search=db&broker=team&only=drifted');
  await page.reload();
  await expectRows(page, ['team-db']);
  await page.goBack();
  await expectRows(page, ['both', 'team-db']);
  expect(await page.getByRole('searchbox', { name: 'Name' }).inputValue()).toBe('');

  await page.getByRole('link', { name: 'Clear filters' }).click();
  await expectRows(page, apps.slice(0, 25));
  await page.getByRole('button', { name: 'Next' }).press('Enter');
  await expectText(panel(page, 'Deployments'), '26–36 of 36');
});

test('a viewer of one broker sees only that broker, and is offered no change', async () => {
  const page = await signIn(browser, muster, { as: 'narrow', width: 'phone' });
  await expectRows(page, ['team-db', 'team-test']);
  await expectText(figure(page, 'a month'), /^\$31\.50\s*$/);
  await expectText(panel(page, 'Expiring soon'), 'team-test');
  expect(await page.getByRole('button', { name: 'Extend' }).count()).toBe(0);
  expect(await page.locator('main').textContent()).not.toMatch(/both|gpu|shop|local/);

  await page.getByRole('link', { name: 'History' }).click();
  await expectRows(page, ['join team-db']);
  await expectText(page.locator('tbody'), COMMIT.slice(0, 7));
  expect(await page.getByRole('link', { name: 'Other changes' }).count()).toBe(0);
  await expectAccessible(page);
});

test('an operator extends a lifetime from the overview', async () => {
  const page = await signIn(browser, muster);
  await page.getByRole('button', { name: 'Extend by 4d for team-test' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Extend by 4d' }).click();
  await expectText(page.getByRole('dialog'), 'team-test is extended');
  await expectText(figure(page, 'Expiring'), /^1$/);
  expect(await page.getByRole('dialog').isVisible()).toBe(true);
});

test('the history follows a run, and says who approved it and why', async () => {
  const page = await signIn(browser, muster, { as: 'admin' });
  await page.goto('/history?deployment=shop');
  const row = page.getByRole('row', { name: 'destroy shop' });
  await expectText(row, 'Needs approval');
  await muster.expectSaid(`approve ${made.destroy} reason="nobody shops"`, 'succeeded', { as: 'lead' });
  await expectText(row, /1 deleted.*Succeeded.*dev.*Approved by lead.*nobody shops/s);
  expect(await row.locator('q').first().textContent()).toBe(HOSTILE);
  expect(await page.locator('main img, main script').count()).toBe(0);
  await expectAccessible(page);

  await page.getByRole('link', { name: 'Clear filters' }).click();
  await page.getByRole('button', { name: 'Older' }).click();
  await eventually(async () => expect(await page.locator('tbody tr').count()).toBe(9));
  await page.getByLabel('Asked by').fill('dev');
  await page.keyboard.press('Enter');
  await expectRows(page, ['destroy shop', 'deploy shop stack=shop']);
  expect(new URL(page.url()).search).toBe('?by=dev');

  await page.getByRole('link', { name: 'Other changes' }).click();
  await expectText(page.locator('tbody'), /^\s*extend team-test/);
  await muster.expectSaid('extend gpu ttl=1h reason=training', 'succeeded');
  await expectText(page.locator('tbody'), /^\s*extend gpu.*training/s);
  await page.setViewportSize({ width: 390, height: 844 });
  await expectAccessible(page);
});

test('the totals stay true when changes are missed, a record is damaged or a price is edited', async () => {
  const { store, deployments } = muster.services;
  expect((await read('/overview')).deployments).toBe(35);
  const gone = await deployments.get('team-db');
  await store.transact((tx) => {
    deployments.remove(tx, gone);
    tx.write('SET', store.key('deployment', 'app39'), 'damaged');
    tx.write('DEL', store.key('changes'));
  });
  muster.edit((settings) => Object.assign(settings.prices.local, { huge: '100' }));
  const { deployments: count, drifted, cost } = await read('/overview');
  expect([count, drifted.total, cost.monthly]).toEqual([34, 7, { USD: 636 }]);
  expect(cost).toMatchObject({ complete: false, unpriced: [expect.stringContaining('app39'), expect.any(String)] });
  expect((await read('/deployments?search=39')).deployments).toMatchObject([{ status: 'unreadable' }]);
});

test('a run that retention has removed leaves every index of the history', async () => {
  const { store, runs } = muster.services;
  await runs.history.prune(async () => false);
  for await (const key of keysOf(store, 'zset', 'history*')) expect.fail(`${key} is left`);
});
