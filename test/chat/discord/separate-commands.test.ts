import { expect, test } from 'vitest';
import { loadCommands, outlineOf } from '../../../src/bot/command.ts';
import { slashCommands } from '../../../src/chat/discord/commands.ts';
import { commandProblems } from '../../support/discord/limits.ts';
import { arg, card, command, reply, startBot } from './bot.ts';

const real = (await loadCommands()).map(outlineOf);
const commands = [
  command('aaa'),
  ...real,
  command('undo', [arg('name', { required: true, suggests: true })]),
  command('token add', [arg('name')]),
  command('token list'),
  command('machine rename'),
];
const namesUnder = ({ options }) => options.map(({ name }) => name);

test('new commands never displace the entries of the root, and a group keeps its new commands while they fit', () => {
  const wordy = Array.from({ length: 25 }, (_, at) => arg(`${'a'.repeat(30)}${at}`, { description: 'x'.repeat(100) }));
  const { registered, separate } = slashCommands('muster', [...commands, command('machine tune', wordy)]);

  expect(namesUnder(registered[0])).toHaveLength(25);
  expect(namesUnder(registered[0])).toEqual(expect.arrayContaining(['approve', 'update', 'drift', 'machine']));
  expect(separate.get('token add')).toBe('/muster-token add');
  expect(separate.has('machine rename')).toBe(false);
  expect(separate.get('machine tune')).toBe('/muster-machine tune');
  expect(commandProblems(registered)).toEqual([]);
});

test('the longest root that muster.yaml allows is cut to fit', () => {
  const { registered, separate } = slashCommands('r'.repeat(31), commands);
  expect(commandProblems(registered)).toEqual([]);
  expect(separate.get('undo')).toBe(`/${'r'.repeat(27)}-undo`);
});

test('a separate command and its autocomplete reach the bot under the name of the command', async () => {
  const suggest = async (request) => [`${request.command}:${request.arg}`];
  const { discord, heard, dev } = await startBot({ commands, suggest });
  await discord.send(dev, '/muster-undo web');
  await discord.send(dev, '/muster-token add name=ci');

  expect(heard.map(({ input }) => input)).toEqual([
    { command: 'undo', args: { name: 'web' } },
    { command: 'token add', args: { name: 'ci' } },
  ]);
  expect(await discord.autocomplete(dev, '/muster-undo', 'name', '')).toEqual(['undo:name']);
  await expect(discord.send(dev, '/muster undo web')).rejects.toThrow('no subcommand "undo"');
});

test('hints name a separate command as it is typed, while names, reasons and buttons stay as they are', async () => {
  const long = `undo ${'w'.repeat(100)}`;
  const hinting = card('Failed: undo web', {
    blocks: [
      { type: 'text', text: ['Example: ', { code: '/muster undo web' }, ' or ', { code: '/muster list' }] },
      { type: 'text', text: ['Carry on with: ', { code: 'token add ci' }, '. In ', { code: 'undo' }] },
      { type: 'text', text: 'For a new plan, send: undo web. See it with: status undo' },
      { type: 'fields', fields: [{ label: 'Reason', value: 'fixed with: undo' }] },
    ],
    buttons: [
      { label: 'Again', command: 'undo web' },
      { label: 'Long', command: long },
    ],
  });
  const { discord, platform, heard, dev } = await startBot({ commands, handle: async () => reply(hinting) });
  const answer = await discord.send(dev, 'list');
  await platform.post(discord.channel, hinting, 'key');

  for (const { text } of [answer, (await discord.messages()).at(-1)]) {
    expect(text).toContain('Failed: undo web');
    expect(text).toContain('Example: /muster-undo web or /muster list');
    expect(text).toContain('Carry on with: /muster-token add ci. In undo');
    expect(text).toContain('send: /muster-undo web. See it with: status undo');
    expect(text).toContain('Reason: fixed with: undo');
    expect(text).toContain(`Long: /muster-${long}`);
  }
  await discord.click(dev, answer, 'Again');
  expect(heard.at(-1).input).toBe('undo web');
});
