// The benchmarks use this too, so it imports nothing of the test runner's.
import { chromium } from 'playwright-core';
import { findPrograms } from '../../../src/sandbox/tools/programs.ts';

export const findChromium = () =>
  process.env.MUSTER_CHROMIUM || findPrograms(process.env.PATH, 'chromium', 'chromium-browser', 'google-chrome')[0];

/** Starts a browser that makes no requests of its own, and can resolve no host but loopback. */
export function startBrowser() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('There is no chromium on PATH. Install it, or set MUSTER_CHROMIUM to its path.');
  return chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
    ],
  });
}

export const VIEWPORTS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };

/** Opens a page with cookies of its own. */
export async function newPage(browser, muster, { width = 'desktop', theme = 'light' } = {}) {
  const context = await browser.newContext({
    baseURL: muster.info.webUrl,
    viewport: VIEWPORTS[width],
    hasTouch: width === 'phone',
    colorScheme: theme,
    reducedMotion: 'reduce',
  });
  context.setDefaultTimeout(60_000);
  return context.newPage();
}

/** Asks for a link in the terminal, opens it and presses its button. */
export async function followLink(page, muster, { as = 'dev', channel = 'ops' } = {}) {
  const { data } = await muster.expectSaid('web', 'succeeded', { as, channel });
  await page.goto(data.url);
  await page.getByRole('button', { name: `Sign in as ${as}` }).click();
  await page.waitForURL(({ pathname }) => pathname !== '/sign-in');
}
