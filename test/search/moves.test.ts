import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadCommands } from '../../src/bot/command.ts';
import { parseCommand } from '../../src/bot/parsing/parse.ts';
import { run } from '../../src/runs/run.ts';
import { FREEZE, move, RUNS, SETTINGS, setting } from './moves.ts';

const moves = fc.sample(move, { seed: 1, numRuns: 5000, unbiased: true });
const runs = [...fc.sample(setting, 1).map(({ opening }) => opening), ...moves.filter(({ type }) => type === 'run')];

test('the search draws every kind of run', () => {
  const kinds = run.shape.request.options.flatMap(({ shape }) => [...shape.action._zod.values]);
  expect(new Set(runs.map(({ kind }) => kind))).toEqual(new Set(kinds));
});

test('the search draws every command that needs more than the viewer role, but for audit', async () => {
  const commands = await loadCommands();
  const texts = [
    ...runs.flatMap(({ kind, values }) => RUNS[kind].text?.('web', 'web-1', values) ?? []),
    ...runs.flatMap(({ applier }) => (applier ? 'apply r-4f9k2x' : [])),
    ...moves.flatMap(({ type, is }) => (type === 'setting' ? SETTINGS[is]('web') : [])),
    ...runs.flatMap(({ frozen }) => (frozen ? Object.values(FREEZE).map((text) => text('web')) : [])),
    ...runs.flatMap(({ answers: { verb } }) => (verb === 'nothing' ? [] : `${verb} r-4f9k2x`)),
  ];
  const drawn = [...new Set(texts)].map((text) => parseCommand(text, commands, 'muster').command.name);
  const changing = commands.filter(({ role, name }) => role !== 'viewer' && name !== 'audit');
  expect(new Set(drawn)).toEqual(new Set(changing.map(({ name }) => name)));
});
