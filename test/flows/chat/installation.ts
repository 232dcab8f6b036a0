import { afterAll, beforeAll, expect, test } from 'vitest';
import { install } from '../../support/installation.ts';
import { terminalOn } from '../../support/terminal/index.ts';
import { connect } from './team.ts';

/** One `muster serve` for the whole file, on the terminal and on each stand-in. It is filled in before the first test. */
export function openInstallation(starters, { web = false } = {}) {
  const office = { muster: undefined, chats: {} };
  let standIns = [];

  beforeAll(async () => {
    standIns = await Promise.all(starters.map((start) => start()));
    const env = Object.assign({}, ...standIns.map((chat) => chat.env));
    office.muster = await install({
      env,
      web,
      configure(settings) {
        for (const chat of standIns) connect(settings, chat);
        settings.profiles.slow = { settings: { delay: 5 } };
        settings.profiles.stuck = { settings: { delay: 600 } };
      },
    });
    const terminal = terminalOn(office.muster.services.store);
    for (const chat of [...standIns, terminal]) office.chats[chat.platform] = chat;
  });

  afterAll(async () => {
    await office.muster?.stop();
    await Promise.all(standIns.map((chat) => chat.stop()));
  });
  return office;
}

/** Declares one platform's tests. They take turns, may use deployments named after it, and may break none of its rules. */
export function storiesOn(office, platform) {
  return (title, tell, { only = [platform] } = {}) => {
    if (!only.includes(platform)) return;
    test(title, { concurrent: false }, async () => {
      const chat = office.chats[platform];
      await tell({ chat, muster: office.muster, users: chat.users, name: (suffix) => `${platform}-${suffix}` });
      expect(chat.violations.splice(0)).toEqual([]);
    });
  };
}

/** The terminal has no workspaces or groups, and no service between it and the bot that could fail. */
export const HOSTED = { only: ['slack', 'discord'] };
