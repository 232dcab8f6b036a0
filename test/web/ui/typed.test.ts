import { expect, test } from 'vitest';
import { loadCommands } from '../../../src/bot/command.ts';
import { describeCommand } from '../../../src/web/api/console.ts';
import { complete, withoutSecrets } from '../../../src/web/ui/pages/console/typed.ts';

const grammar = { root: 'muster', commands: (await loadCommands()).map(describeCommand) };

test.each([
  ['sca', 'scale '],
  ['/muster sca', '/muster scale '],
  ['/muster-sca', '/muster-scale '],
  ['Drift  ch', 'drift check '],
  ['resta', 'machine restart '],
  ['scale web c', 'scale web count='],
  ['scale web preview=t', 'scale web preview=true '],
  ['scale web reason=“a sale” c', 'scale web reason=“a sale” count='],
])('"%s" is completed as "%s"', (typed, completed) => {
  expect(complete(typed, grammar).options[0].text).toBe(completed);
});

test('an argument is offered once, after the name, and never inside a quote', () => {
  const labels = (typed) => complete(typed, grammar).options.map(({ label }) => label);
  expect(labels('scale ')).toEqual([]);
  expect(labels('scale web ')).toContain('count=');
  expect(labels('scale web count=2 ')).not.toContain('count=');
  expect(labels('scale web reason="the c')).toEqual([]);
  expect(complete('scale web reason="the c', grammar).command.name).toBe('scale');
});

test("a request for values has what narrows them, and none of a stack's inputs", () => {
  const { values } = complete('deploy shop stack=shop password=hunter2 version=1', grammar);
  expect(Object.fromEntries(new URLSearchParams(values.query))).toEqual({
    command: 'deploy',
    arg: 'version',
    typed: '1',
    name: 'shop',
    stack: 'shop',
  });
  expect(complete('deploy shop password=hun', grammar).values).toBeUndefined();
  expect(complete('status muster_api_0123456789abcdefgh', grammar).values).toBeUndefined();
});

test.each([
  ['/muster scale web count=2 reason="a sale"', 'scale web count=2 reason="a sale"'],
  ['key add ssh-ed25519 AAAAC3Nza me@laptop', 'key add ssh-ed25519 AAAAC3Nza me@laptop'],
  ['deploy shop stack=shop password=hunter2', 'deploy shop stack=shop password='],
  ['deploy shop inputs="password=hunter2"', 'deploy shop inputs='],
  ['deploy --password hunter2 shop', 'deploy'],
  ['deploy shop password = hunter2', 'deploy shop'],
  ['deploy shop password="hunter2', 'deploy'],
  ['play web playbook=motd token=hunter2', 'play web playbook=motd token='],
  ['deplyo shop password=hunter2', 'deplyo shop password='],
  ['update web password=hunter2', 'update web password='],
  ['update web --password hunter2', 'update web'],
  ['hunter2', undefined],
  ['status muster_api_0123456789abcdefgh', undefined],
  ['key add -----BEGIN OPENSSH PRIVATE KEY----- abc', undefined],
  ['deploy shop key="-----BEGIN OPENSSH PRIVATE KEY----- abc"', undefined],
])('%s is kept as %s', (typed, kept) => {
  expect(withoutSecrets(typed, grammar)).toBe(kept);
});
