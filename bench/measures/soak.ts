// One bot, connected to the Slack and Discord stand-ins through the real SDKs, and one worker, through 2,000 runs that
// each start Terraform on the `local` broker. Most are previews, of a cluster or now and then of a stack. Some create a
// machine, whose destroy is then approved. One in ten comes from Slack or Discord, which is about as many cards as
// their limits allow, and the rest from the terminal. Idle memory is resident memory after a rest: once after a
// warm-up, and again at the end. It is one pass, whatever the number of rounds.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { startDiscord } from '../../test/support/discord/index.ts';
import { eventually } from '../../test/support/installation.ts';
import { startSlack } from '../../test/support/slack/index.ts';
import { amount, figure } from '../figure.ts';
import { inSandbox, memoryOf } from '../support/sandbox.ts';
import { addStack } from '../support/workload.ts';

const FULL = { warmUp: 200, runs: 2000, batch: 200, chatEvery: 10, stackEvery: 19, createEvery: 45, restMs: 15_000 };
const TOY = { warmUp: 1, runs: 4, batch: 4, chatEvery: 2, stackEvery: 3, createEvery: 4, restMs: 100 };
const ONE_RESOURCE = 'resource "terraform_data" "only" {}\n';
const AT_ONCE = 4;
const ROLES = ['bot', 'worker'];
/** What flat allows for noise. */
const FLAT = { atMost: 1.1 };

export async function measure({ small, report }) {
  const chats = await Promise.all([startSlack({ mode: 'socket' }), startDiscord()]);
  const configure = (settings) => {
    settings.limits = { runsPerMinute: 10_000 };
    // As by default. The checks of the AWS brokers have the worker load that cloud's SDK.
    settings.drift.quick = '1m';
    for (const { platform, config, users } of chats) {
      settings.platforms[platform] = config;
      settings.roles.push(
        { role: 'operator', to: [`${platform}:${users.dev}`] },
        { role: 'approver', to: [`${platform}:${users.lead}`] },
      );
    }
  };
  const env = Object.assign({}, ...chats.map((chat) => chat.env));
  try {
    return await inSandbox({ roles: ROLES, env, configure }, (muster) =>
      soak(muster, chats, small ? TOY : FULL, report),
    );
  } finally {
    await Promise.all(chats.map((chat) => chat.stop()));
  }
}

async function soak(muster, chats, sizes, report) {
  addStack(muster, 'one', { nodes: { main: { terraform: './main' } } }, { 'main/main.tf': ONE_RESOURCE });
  await Promise.all(chats.map((chat) => chat.connected()));
  const memory = () => Object.fromEntries(muster.processes.map(({ role, pid }) => [role, memoryOf(pid).now]));
  const traffic = trafficOn(muster, chats, sizes);
  const idle = async () => {
    await traffic.delivered();
    await sleep(sizes.restMs);
    return memory();
  };

  await traffic.send(sizes.warmUp);
  const warm = await idle();
  const busy = [];
  let runs = 0;
  while (runs < sizes.runs) {
    runs += await traffic.send(Math.min(sizes.batch, sizes.runs - runs));
    busy.push(memory());
    report(`${runs} runs: ${ROLES.map((role) => `${role} ${amount(busy.at(-1)[role], 'MB')}`).join(', ')}`);
  }
  const last = await idle();

  return ROLES.flatMap((role) => {
    const samples = { warm: [warm[role]], busy: busy.map((each) => each[role]), last: [last[role]] };
    return [
      figure({
        what: `Idle ${role}: resident memory`,
        value: Math.max(warm[role], last[role]),
        unit: 'MB',
        goal: { under: 200 },
        basis: `the higher of two rests; up to ${amount(Math.max(...samples.busy), 'MB')} between them`,
        samples,
      }),
      figure({
        what: `Idle ${role}: growth over ${runs.toLocaleString('en-US')} runs`,
        value: last[role] / warm[role],
        unit: '×',
        goal: FLAT,
        basis: `${amount(warm[role], 'MB')} after the warm-up, ${amount(last[role], 'MB')} at the end`,
      }),
    ];
  });
}

function trafficOn(muster, chats, { chatEvery, stackEvery, createEvery }) {
  const { runs, marks } = muster.services;
  const limit = pLimit(AT_ONCE);
  const inChat = [];
  let turns = 0;

  /** Sends a command that starts or resumes a run, and returns its id once it has come to `status`. */
  async function ask(chat, as, text, status, approved = undefined) {
    if (!chat) return (await muster.expectSaid(text, status, { as })).run;
    const receipt = await chat.send(chat.users[as], text);
    const id = approved ?? /\br-\w{6}\b/.exec(receipt.text)?.[0];
    assert(id, `"${text}" started no run: ${receipt.text}`);
    await eventually(async () => assert.equal((await runs.get(id)).status, status, text));
    inChat.push(id);
    return id;
  }

  /** Returns how many runs it made. */
  async function takeTurn(turn) {
    const chat = turn % chatEvery === 0 ? chats[(turn / chatEvery) % chats.length] : undefined;
    const name = `soak${turn}`;
    if (turn % createEvery !== 0) {
      const command = turn % stackEvery === 0 ? `deploy ${name} stack=one` : `create ${name} count=1`;
      const id = await ask(chat, 'dev', `${command} preview=true`, 'succeeded');
      assert.equal((await runs.get(id)).plan.counts.create, 1);
      return 1;
    }
    await ask(chat, 'dev', `create ${name} count=1`, 'succeeded');
    assert.equal(muster.inCloud(name).length, 1);
    const id = await ask(chat, 'dev', `destroy ${name}`, 'awaiting-approval');
    await ask(chat, 'lead', `approve ${id}`, 'succeeded', id);
    assert.equal(muster.inCloud(name).length, 0);
    return 2;
  }

  return {
    async send(count) {
      const made = await limit.map(
        Array.from({ length: count }, () => ++turns),
        takeTurn,
      );
      return made.reduce((sum, each) => sum + each);
    },
    /** Waits until the chat platforms have every card, since a bot that is still sending is not idle. */
    async delivered() {
      for (const id of inChat.splice(0)) {
        await eventually(async () => assert(!(await marks.isSet(await runs.get(id))), `${id} lacks its last card`));
      }
    },
  };
}
