// Two sandboxes, each with a real bot, hold the fleets of big-fleet: 100 deployments, and 10,000. Chromium opens the
// overview, and the time runs from the start of the navigation until the cost and the list's last row have been drawn.
// A round's time is the mean of 5 views, each after one deployment has changed. A person's first view is timed apart,
// and so is the first view after a bot has started, which waits until the bot has read every record.
import assert from 'node:assert/strict';
import { eventually } from '../../test/support/installation.ts';
import { followLink, newPage, startBrowser } from '../../test/support/web/chromium.ts';
import { amount, ratio } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { configure, modelOf, RARE, seed } from '../support/seeded-fleet.ts';
import { sideBySide } from '../support/timing.ts';

const ROWS = 25;
const MACHINE_DOLLARS = 10;

/** `sees` is how many deployments of a fleet they may see. */
const PEOPLE = [
  { as: 'lead', who: 'an approver of all', sees: (all) => all },
  { as: 'guest', who: 'a viewer of one broker', sees: () => RARE },
  { as: 'named', who: 'an approver of the names `*3`', sees: (all) => all / 10 },
];

export async function measure({ rounds, small, report }) {
  report('making a real cluster');
  const model = await inSandbox({}, async (muster) =>
    modelOf(muster, (await muster.expectSaid('create specimen count=3', 'succeeded')).run),
  );
  const options = {
    web: true,
    roles: [],
    configure(settings) {
      configure(settings);
      settings.prices = { local: { [model.deployment.size]: String(MACHINE_DOLLARS) } };
      settings.roles.push({ role: 'approver', to: ['terminal:named'], deployments: ['*3'] });
    },
  };
  const sizes = [100, small ? 200 : 10_000];
  const browser = await startBrowser();
  const inBoth = (work) => inSandbox(options, (one) => inSandbox(options, (other) => work([one, other])));
  return inBoth(async (sandboxes) => {
    report(`copying it to ${amount(sizes[1])} deployments`);
    const [few, many] = await Promise.all(sandboxes.map((muster, at) => open(muster, model, sizes[at])));
    const compare = async (what, time, { times = rounds, goal = undefined } = {}) => {
      report(what);
      const sides = { few: () => time(few), many: () => time(many) };
      const taken = await sideBySide({ rounds: times, report() {} }, sides);
      return ratio({
        what: `${what}, with ${amount(many.size)} deployments against ${few.size}`,
        of: [`with ${amount(many.size)}`, taken.many],
        to: [`with ${few.size}`, taken.few],
        goal,
      });
    };

    const figures = [];
    for (const person of small ? PEOPLE.slice(-1) : PEOPLE) {
      for (const site of [few, many]) await signIn(browser, site, person);
      const first = await compare(`The first overview of ${person.who}`, view, { times: 1 });
      const usual = (site) => meanOfViews(site, small ? 1 : 5);
      figures.push(await compare(`The overview of ${person.who}`, usual, { goal: { atMost: 2 } }), first);
    }
    return [...figures, await compare('The overview as soon as a bot has started', viewAfterRestart)];
  }).finally(() => browser.close());
}

async function open(muster, model, size) {
  const { services } = muster;
  await services.deployments.nameIndex.markFilled();
  const names = await seed(services, model, { deployments: size, runs: size });
  const bot = await muster.serve('bot');
  await eventually(async () => assert.equal((await services.marks.backlog('terminal')).cards, 0));
  return { muster, size, names, bot };
}

/** Signs a person in. The overview that follows gets no data, so that their first view is yet to come. */
async function signIn(browser, site, person) {
  await site.page?.context().close();
  const page = await newPage(browser, site.muster);
  await page.route(/\/api\/v1\/(overview|deployments)/, (route) => route.abort());
  await followLink(page, site.muster, { as: person.as });
  await page.goto('about:blank');
  await page.unrouteAll();
  const seen = person.sees(site.size);
  await page.addInitScript(noteWhenShown, Math.min(ROWS, seen));
  Object.assign(site, { page, seen });
}

/** Runs in the page. */
function noteWhenShown(rows) {
  globalThis.shownAt = new Promise((resolve) => {
    new MutationObserver(() => {
      if (document.querySelector('.figures') && document.querySelectorAll('.deployments tbody tr').length === rows)
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, subtree: true });
  });
}

async function view({ page, seen }) {
  await page.goto('/', { waitUntil: 'commit' });
  await page.locator('.deployments').waitFor({ state: 'attached' });
  const ms = await page.evaluate(() => globalThis.shownAt);
  const cost = await page.locator('.figures dd').last().innerText();
  assert.equal(cost.trim(), `$${(seen * 3 * MACHINE_DOLLARS).toLocaleString('en')}.00`);
  await page.goto('about:blank');
  return ms;
}

async function meanOfViews(site, views) {
  const { store, deployments } = site.muster.services;
  let total = 0;
  for (let turn = 0; turn < views; turn++) {
    const changed = await deployments.get(site.names[3]);
    await store.transact((tx) => deployments.put(tx, { ...changed, generation: changed.generation + 1 }));
    total += await view(site);
  }
  return total / views;
}

async function viewAfterRestart(site) {
  site.bot.signal('SIGTERM');
  await site.bot.exit();
  site.bot = await site.muster.serve('bot');
  return view(site);
}
