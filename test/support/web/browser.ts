import AxeBuilder from '@axe-core/playwright';
import { expect, onTestFinished } from 'vitest';
import { followLink, newPage } from './chromium.ts';

export { startBrowser } from './chromium.ts';

/** Chromium logs these itself, for a refusal or an outage that the page then handles. A 500 is still a fault. */
const HANDLED = /^Failed to load resource: (the server responded with a status of (4\d\d|503)|net::ERR_(?!BLOCKED))/;

/**
 * Opens a signed-out page, within a test. The test fails on a console error, an uncaught error, a violation of the
 * content security policy or a request to another host. The page is closed when the test ends.
 */
export async function openPage(browser, muster, options = {}) {
  const page = await newPage(browser, muster, options);
  const context = page.context();
  const { port } = new URL(muster.info.webUrl);
  const faults = [];
  context.on('weberror', (error) => faults.push(`Uncaught: ${error.error().stack}`));
  // Chromium reports each violation of the policy as a console error.
  context.on('console', (message) => {
    const isHandled = HANDLED.test(message.text()) && !message.location().url.includes('/assets/');
    if (message.type() === 'error' && !isHandled) faults.push(`${message.text()} (${message.location().url})`);
  });
  context.on('request', (request) => {
    const { protocol, host } = new URL(request.url());
    const hosts = [`127.0.0.1:${port}`, `localhost:${port}`, ...(options.otherHosts ?? [])];
    if (protocol.startsWith('http') && !hosts.includes(host)) faults.push(`A request to ${request.url()}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** Returns such a page at `/`, signed in as a terminal account. Options: `as`, `channel`, `width` and `theme`. */
export async function signIn(browser, muster, options = {}) {
  const page = await openPage(browser, muster, options);
  await followLink(page, muster, options);
  return page;
}

/** Runs axe in both themes, and checks that the page as a whole does not scroll sideways. */
export async function expectAccessible(page) {
  const wasDark = await page.evaluate(() => matchMedia('(prefers-color-scheme: dark)').matches);
  for (const colorScheme of wasDark ? ['light', 'dark'] : ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    // Colours are measured, so a transition between the themes must have ended.
    await page.waitForFunction(() => !document.getAnimations().some((each) => each instanceof CSSTransition));
    // The pages have no frames, so axe needs no second page to gather its results in.
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ preload: false }).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.html}\n${at.failureSummary}`));
    expect(found, `axe, in the ${colorScheme} theme`).toEqual([]);
  }
  const overflow = await page.evaluate(
    () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
  );
  expect(overflow, 'pixels by which the page scrolls sideways').toBeLessThanOrEqual(0);
}
