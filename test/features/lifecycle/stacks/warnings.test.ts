import { afterAll, beforeAll, expect, test } from 'vitest';
import { install } from '../../../support/installation.ts';
import { writeInto } from './support.ts';

const PASSWORD = 'correct-horse-battery';
const STACK = `
inputs: { days: { type: integer }, password: { secret: true } }
nodes:
  app:
    terraform: ./app
    inputs: { days: "\${{ inputs.days }}", password: "\${{ inputs.password }}" }
`;
const check = (name, condition, message) =>
  `check "${name}" {\n assert {\n condition = ${condition}\n error_message = "${message}"\n }\n}\n`;
const noisy = (name) => `resource "terraform_data" "${name}" {\n lifecycle { ignore_changes = [output] }\n}\n`;
const MODULE = [
  'variable "days" {}\nvariable "password" {}\n',
  'resource "terraform_data" "cert" {\n input = var.days\n triggers_replace = var.days\n}\n',
  check('fresh', 'var.days > 30', `Renew it with \${nonsensitive(var.password)}.`),
  check('served', 'terraform_data.cert.output > 60', 'The served one is old.'),
  ...['a', 'b', 'c'].map(noisy),
].join('');

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    env: { PASSWORD },
    configure: (settings) => Object.assign(settings, { secrets: { password: { env: 'PASSWORD' } } }),
  });
  writeInto(muster.dir, { 'stacks/site/stack.yaml': STACK, 'stacks/site/app/main.tf': MODULE });
});
afterAll(() => muster?.stop());

test('failed checks and grouped warnings are on the card at the plan and after the apply, and hold up nothing', async () => {
  const first = await muster.expectSaid('deploy site stack=site days=40', 'succeeded');
  expect(first.text).toMatch(/^⚠️ site is ready.*Failed checks\n• served: The served one is old\.\nWarnings/s);
  expect(first.text.match(/Redundant ignore_changes element.*/g)).toEqual([expect.stringContaining('and 2 more')]);

  const waiting = await muster.expectSaid('deploy site days=3', 'awaiting-approval');
  expect(waiting.text).toMatch(/Failed checks\n• fresh: Renew it with \S+\nWarnings/);
  const applied = await muster.expectSaid(`approve ${waiting.run}`, 'succeeded', { as: 'lead' });
  expect(applied.data.warnings.map(({ title }) => title).sort()).toEqual([
    'Redundant ignore_changes element',
    'fresh',
    'served',
  ]);
  expect(JSON.stringify([waiting, applied, await muster.say(`diff ${applied.run}`)])).not.toContain(PASSWORD);
});
