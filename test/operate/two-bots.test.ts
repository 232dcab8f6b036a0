import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { approvalCard, cardSaying, cardsOf, connect, start } from '../flows/chat/team.ts';
import { startDiscord } from '../support/discord/index.ts';
import { eventually, install } from '../support/installation.ts';
import { startSlack } from '../support/slack/index.ts';

const chats = {};
const runs = { slack: [], discord: [] };
let muster: Awaited<ReturnType<typeof install>>;

const logsOf = (role) => muster.processes.filter((each) => each.role === role).map(({ output }) => output);

beforeAll(async () => {
  [chats.slack, chats.discord] = await Promise.all([startSlack({ mode: 'socket' }), startDiscord()]);
  muster = await install({
    env: { ...chats.slack.env, ...chats.discord.env },
    roles: ['bot'],
    configure(settings) {
      for (const chat of Object.values(chats)) connect(settings, chat);
      settings.worker = { concurrency: 1 };
    },
  });
  // The first bot has both outboxes by now.
  await Promise.all(['bot', 'worker', 'worker'].map((role) => muster.serve(role)));
});

afterAll(async () => {
  await muster?.stop();
  await Promise.all(Object.values(chats).map((chat) => chat.stop()));
});

describe.concurrent.each(['slack', 'discord'])('two bots and two workers on %s', (platform) => {
  test('post each card once', async () => {
    const chat = chats[platform];
    const names = [`${platform}-a`, `${platform}-b`];
    for (const name of names) runs[platform].push(await start(chat, 'dev', `create ${name}`));
    for (const [at, name] of names.entries()) await cardSaying(chat, runs[platform][at], `${name} is ready`);
    runs[platform].push(await start(chat, 'dev', `destroy ${names[0]}`));
    await approvalCard(chat, runs[platform][2]);
  });
});

test('when the bot that posted stops, the other carries on in the same messages', async () => {
  for (const log of logsOf('bot')) expect(log).toContain(': queued');
  for (const log of logsOf('worker')) expect(log).toContain('Started: ');
  const [first] = muster.processes;
  first.signal('SIGTERM');
  await first.exit();

  await Promise.all(
    Object.entries(chats).map(async ([platform, chat]) => {
      const asked = await approvalCard(chat, runs[platform][2]);
      await chat.click(chat.users.lead, asked, 'Approve');
      expect((await cardSaying(chat, runs[platform][2], `${platform}-a is destroyed`)).id).toBe(asked.id);
      await eventually(async () => expect(await muster.services.marks.pending(platform, 1)).toEqual([]));

      for (const run of runs[platform]) expect(await cardsOf(chat, run)).toHaveLength(1);
      const texts = (await chat.messages()).map(({ text }) => text);
      expect(texts).toEqual([...new Set(texts)]);
      expect([muster.inCloud(`${platform}-a`), muster.inCloud(`${platform}-b`)]).toEqual([[], [`${platform}-b-1`]]);
      expect(chat.violations).toEqual([]);
    }),
  );
  expect(
    logsOf('worker')
      .join('')
      .match(/Started: create/g),
  ).toHaveLength(4);
});
