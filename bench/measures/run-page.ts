// The Run page in Chromium, for a real Terraform plan at two sizes: from navigation until the losses are listed and a
// search for one record's value has answered. Each round makes new plans, so every view is the first of its plan. The
// plans share two deletions, a replacement and six updates, and the rest are creations, since Terraform takes minutes
// to apply thousands.
import assert from 'node:assert/strict';
import { followLink, newPage, startBrowser } from '../../test/support/web/chromium.ts';
import { addEdgeStack, EDGE_SECRETS } from '../../test/support/web/edge-stack.ts';
import { amount, ratio } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

const SHARED_CHANGES = 9;

export async function measure({ rounds, small, report }) {
  const [least, most] = small ? [10, 30] : [10, 5000];
  return inSandbox({ roles: [], env: EDGE_SECRETS, web: true }, async (muster) => {
    addEdgeStack(muster);
    await muster.serve();
    await muster.expectSaid('deploy edge stack=edge', 'succeeded');
    const browser = await startBrowser();
    try {
      const page = await newPage(browser, muster);
      await followLink(page, muster, { as: 'lead' });
      const named = (size) => `${amount(size)} resources`;
      const sides = [least, most].map((size) => [named(size), () => viewOnce(muster, page, size)]);
      // Otherwise the first side would also pay for compiling the bot's and the page's code.
      if (!small) await viewOnce(muster, page, least);
      const times = await sideBySide({ rounds, report }, Object.fromEntries(sides));
      const [of, to] = [most, least].map((size) => [named(size), times[named(size)]]);
      return [
        ratio({ what: `The Run page until it can be used, ${named(most)} to ${least}`, of, to, goal: { atMost: 2 } }),
      ];
    } finally {
      await browser.close();
    }
  });
}

async function viewOnce(muster, page, size) {
  const added = size - SHARED_CHANGES;
  const { run, data } = await muster.expectSaid(`deploy edge next=true added=${added}`, 'awaiting-approval');
  assert.equal(data.plan.delete + data.plan.replace + data.plan.update + data.plan.create, size);
  await page.goto('about:blank');
  // Playwright's own waits poll at growing intervals, which would round the time up.
  const until = (selector, text) =>
    page.waitForFunction(
      ([where, what]) => document.querySelector(where)?.textContent.includes(what),
      [selector, text],
    );
  return timed(async () => {
    await page.goto(`/runs/${run}`, { waitUntil: 'commit' });
    await until('.run-losses', 'bucket["invoices"]');
    await page.fill('[type=search]', `host-${added - 1}.example`);
    await until('.matches[role=status] + .change-group', `record[${added - 1}]`);
  });
}
