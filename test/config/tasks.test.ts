import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { checkStacks } from '../../src/stacks/check-stacks.ts';
import { configFile, FULL, refusalOf } from './files.ts';

const load = (task) => loadConfig(configFile(`${FULL}\ntasks:\n  clean: ${task}\n`), {});

test.each([
  ['{ command: "rm -r /srv/$dir", variables: { dir: {} } }', 'reaches the command as "$MUSTER_VAR_DIR"'],
  ['{ command: "rm -r /srv/{{ dir }}", variables: { dir: {} } }', 'reaches the command as "$MUSTER_VAR_DIR"'],
  ['{ command: ls, variables: { batch: {} } }', 'is the name of an argument of exec'],
  ['{ command: ls, readonly: true }', 'Did you mean "readOnly"?'],
  ['{ command: ls, timeout: 30d }', 'must be 24h or less'],
  ['{ command: " " }', 'command is empty'],
])('the task %s is refused', (task, words) => expect(refusalOf(() => load(task))).toContain(words));

test('a default of the wrong type, and two variables that differ only in case, are found before use', async () => {
  const problems = await checkStacks(load('{ command: ls, variables: { n: { type: integer, default: x }, N: {} } }'));
  expect(problems.join('\n')).toMatch(/tasks\.clean\.variables\.n\.default must be a whole number.*only in case/s);
});
