import { expect } from 'vitest';
import { eventually } from '../../support/installation.ts';
import { sessionClient, useLink } from '../../support/web/session.ts';
import { HOSTED } from './installation.ts';
import { cardSaying, start } from './team.ts';

async function signIn(chat, muster, user) {
  const answer = await chat.send(user, 'web');
  expect(answer.private).toBe(true);
  const [, url] = /^Sign in: (\S+)$/m.exec(answer.text);
  expect(JSON.stringify(await chat.messages())).not.toContain(new URL(url).searchParams.get('code'));
  return sessionClient(muster.info.webUrl, await useLink(url));
}

/** Sign-in links, and the links on cards. */
export function webStories(story) {
  story("a run's card and its status link to its page", async ({ chat, muster, users, name }) => {
    const run = await start(chat, 'dev', `create ${name('linked')} preview=true`);
    const link = `Open in browser: ${muster.info.webUrl}/runs/${run}\n`;
    await cardSaying(chat, run, link);
    expect((await chat.send(users.guest, `status ${run}`)).text).toContain(link);
  });

  story('a private link signs its sender in, in that channel', async ({ chat, muster, users }) => {
    const { body } = await (await signIn(chat, muster, users.dev)).get('/me');
    const account = { platform: chat.platform, id: users.dev, name: 'dev' };
    expect(body).toEqual({ account, channel: chat.channel, role: 'operator', root: 'muster' });
  });

  story(
    'a session loses a role with its group, and ends when its person leaves',
    async ({ chat, muster, users }) => {
      chat.setGroup([users.guest]);
      const session = await signIn(chat, muster, users.guest);
      const help = () => session.post('/commands', { text: 'help' });
      const eventuallyGets = (check) => eventually(async () => check(await help()), 90_000, 500);
      await eventuallyGets(({ body }) => expect(body.text).toContain('approver'));
      chat.setGroup([]);
      await eventuallyGets(({ body }) => expect(body.text).toContain('Roles: viewer.'));
      expect((await session.get('/me')).body.role).toBe('viewer');

      if (chat.platform === 'slack') {
        chat.listScopes(['commands', 'chat:write', 'files:write', 'usergroups:read']);
        await eventuallyGets((answer) =>
          expect(answer).toMatchObject({ status: 503, body: { nextStep: expect.stringContaining('muster manifest') } }),
        );
        chat.listScopes(undefined);
      }
      chat.setLeavers([users.guest]);
      await eventuallyGets(({ status }) => expect(status).toBe(401));
      expect((await session.get('/me')).status).toBe(401);
      chat.setLeavers([]);
    },
    HOSTED,
  );
}
