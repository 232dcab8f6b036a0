import { startDiscord } from '../../test/support/discord/index.ts';
import { startSlack } from '../../test/support/slack/index.ts';
import { inSandbox } from './sandbox.ts';

const PEOPLE = 200;
const PLATFORMS = {
  slack: { title: 'Slack', group: 'slack-group', idOf: (at) => `U0${1000 + at}` },
  discord: { title: 'Discord', group: 'discord-role', idOf: (at) => `60000000000000${1000 + at}` },
};

function staffed(chat) {
  const { title, idOf } = PLATFORMS[chat.platform];
  const staff = Array.from({ length: PEOPLE }, (_, at) => idOf(at));
  chat.setGroup(staff);
  return { ...chat, title, staff };
}

/**
 * Does some work with a bot process that is on both stand-ins, and a worker process. Each chat has a `staff` of
 * operators, who hold that role through a group, and one approver, `users.lead`. The limits are the default ones.
 */
export async function inChats(configure, work, { web = false } = {}) {
  const chats = (await Promise.all([startSlack({ mode: 'socket' }), startDiscord({ checksSpec: false })])).map(staffed);
  const options = {
    roles: ['bot', 'worker'],
    web,
    env: Object.assign({}, ...chats.map(({ env }) => env)),
    configure(settings) {
      for (const { platform, config, group, users } of chats) {
        settings.platforms[platform] = config;
        settings.roles.push(
          { role: 'operator', to: [`${PLATFORMS[platform].group}:${group}`] },
          { role: 'approver', to: [`${platform}:${users.lead}`] },
        );
      }
      settings.limits = {};
      configure(settings);
    },
  };
  try {
    return await inSandbox(options, async (muster) => {
      await Promise.all(chats.map((chat) => chat.connected()));
      return work(muster, chats);
    });
  } finally {
    await Promise.all(chats.map((chat) => chat.stop()));
  }
}

export const runIn = (receipt) => /Follow run (r-\w+)/.exec(receipt.text)?.[1];

/** The run cards in the channel, by run. A run's id starts the last line of its card. */
export const cardsIn = (chat) =>
  new Map(
    chat.messages().flatMap(
      (card) =>
        /\n(r-\w+) · .*$/
          .exec(card.text)
          ?.slice(1)
          .map((run) => [run, card]) ?? [],
    ),
  );
