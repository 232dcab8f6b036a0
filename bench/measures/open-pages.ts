// One bot serves 200 open pages while it takes the commands of the `acknowledge` measure, whose runs change what the
// pages show about 20 times a second. Each page is another person, signed in from Slack or Discord with a role through
// a group. Half show the overview, a quarter the deployment that is being applied, and a quarter that run with its log.
// The pages are in a process of their own on this machine, and come from one address, as through a proxy.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { amount, duration, figure, percentile } from '../figure.ts';
import { measure as acknowledge } from './acknowledge.ts';

const OVERVIEW = {
  reads: [
    { path: '/overview', topic: {} },
    { path: '/deployments?limit=25', topic: {} },
  ],
};
const deploymentPage = (deployment) => ({
  reads: [`/deployments/${deployment}`, `/runs?deployment=${deployment}&limit=10`].map((path) => ({
    path,
    topic: { deployment },
  })),
});
const runPage = (run) => ({ reads: [{ path: `/runs/${run}?diff=false`, topic: { run } }], logOf: run });

async function signIn(chat, person) {
  const { text } = await chat.send(person, 'web');
  const [link] = /http:\S+code=[0-9a-f]+/.exec(text) ?? assert.fail(`There is no link in: ${text}`);
  const { headers } = await fetch(link, { method: 'POST', redirect: 'manual' });
  return headers.getSetCookie()[0].split(';')[0];
}

export function measure(plan) {
  const count = plan.small ? 4 : 200;
  return acknowledge({ ...plan, web: true }, async ({ info }, sendCommands, chats) => {
    const clients = fork(new URL('../support/page-clients.ts', import.meta.url), { stdio: ['ignore', 2, 2, 'ipc'] });
    const ended = once(clients, 'exit').then(() => []);
    async function ask(message) {
      clients.send(message);
      const [answer] = await Promise.race([once(clients, 'message'), ended]);
      return answer ?? assert.fail("The pages' process has ended");
    }

    try {
      const cookies = [];
      for (let at = 0; at < count; at++) {
        const chat = chats[Math.floor((at / count) * chats.length)];
        cookies.push(await signIn(chat, chat.staff[at]));
      }
      const ofCommands = await sendCommands((apply) => {
        const kinds = [OVERVIEW, OVERVIEW, deploymentPage('slow'), runPage(apply)];
        const pages = cookies.map((cookie, at) => ({ cookie, ...kinds[at % kinds.length] }));
        return ask({ base: `${info.webUrl}/api/v1`, pages });
      });
      const { readMs, faults, events, streams } = await ask('report');
      if (faults.length > 0) plan.report(`the first read that failed: ${faults[0]}`);
      assert(readMs.length > 2 * faults.length, 'Most reads failed');
      assert(events > count, 'The pages heard of no change');

      const what = `${count} open pages`;
      return [
        ...ofCommands.map((each) => ({ ...each, what: `${what}, ${each.what}` })),
        figure({
          what: `${what}: a page's read, p99`,
          value: percentile(readMs, 0.99),
          unit: 'ms',
          basis: `p50 ${duration(percentile(readMs, 0.5))}; ${amount(readMs.length)} reads for ${amount(events)} events`,
        }),
        figure({
          what: `${what}: reads that failed, and streams that broke`,
          value: faults.length + streams - count,
          goal: { atMost: 0 },
        }),
      ];
    } finally {
      clients.kill();
    }
  });
}
