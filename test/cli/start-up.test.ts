import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { configFile, edited } from '../config/files.ts';
import { program } from './program.ts';

test('a bad configuration stops serve with file, line, cause and remedy, and no stack trace', async () => {
  const { text, line } = edited('approvals: 2', 'aprovals: 2');
  const file = configFile(text);
  expect(await program(['serve', '--config', file])).toMatchObject({
    exitCode: 1,
    stderr: `${file}:${line}: policy.aprovals is not a known key. Did you mean "approvals"?\nCorrect the file and try again.`,
  });
});

test('manifest names the configured command, and works before there is a configuration', async () => {
  const file = configFile();
  const commandIn = async (args, cwd) =>
    JSON.parse((await program(['manifest', ...args], { cwd, env: {}, extendEnv: false })).stdout).features
      .slash_commands[0];
  expect(await commandIn(['--request-url', 'https://bot.example'], dirname(file))).toMatchObject({
    command: '/fleet',
    url: 'https://bot.example/slack/events',
  });
  expect((await commandIn([], import.meta.dirname)).command).toBe('/muster');
  expect((await program(['manifest', '--config', `${file}.absent`])).stderr).toContain('no configuration file');
});
