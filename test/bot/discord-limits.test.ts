import { expect, test } from 'vitest';
import { loadCommands, outlineOf } from '../../src/bot/command.ts';
import { slashCommands } from '../../src/chat/discord/commands.ts';
import { commandProblems } from '../support/discord/limits.ts';

const commands = (await loadCommands()).map(outlineOf);

test.each(commands)('Discord can register $name', (command) => {
  expect(commandProblems(slashCommands('muster', [command]).registered)).toEqual([]);
});

test('Discord can register all the commands together', () => {
  expect(commandProblems(slashCommands('muster', commands).registered)).toEqual([]);
});
