import { beforeAll, expect, test } from 'vitest';
import { awaitLogin } from '../../../src/engines/ansible/await-login.ts';
import { writeLogins } from '../../../src/engines/ssh/connection.ts';
import { generateKeyPair } from '../../../src/engines/ssh/key-pair.ts';
import { eventually } from '../../engines/ansible/joining.ts';
import { processesUsing, useMachines } from '../../engines/ssh/machines.ts';
import { has, leftBy, onAll, play, SECRET, startPlay } from './support.ts';

const lab = useMachines();
let [one, two] = [];

beforeAll(async () => {
  [one, two] = await Promise.all([lab.start('web-1'), lab.start('web-2')]);
});

test('machines with different keys and bastions are in one play, each over one connection', async () => {
  const pair = generateKeyPair('another node');
  const [db, cache] = await Promise.all(['db-1', 'cache-1'].map((name) => lab.start(name, pair)));
  const behind = (machine, { target, hostKey }) => ({
    target: {
      ...machine.target,
      access: { ...lab.access, privateKey: pair.privateKey, bastion: { ...lab.access, host: target.host, hostKey } },
    },
  });
  const note = { raw: 'echo "$SSH_CONNECTION" >> /srv/connections' };
  const { fault } = await play(lab, [one, behind(db, one), behind(cache, two)], [onAll(note, note, note)]);

  expect(fault).toBeUndefined();
  for (const machine of [one, db, cache]) {
    const lines = machine.read('/srv/connections').trim().split('\n');
    expect(lines).toEqual([lines[0], lines[0], lines[0]]);
  }
});

test('each machine gets its counts, and a failure its message, with no secret in it', async () => {
  const three = await lab.start('web-3');
  const on = (name) => `inventory_hostname == '${name}'`;
  const tasks = [
    { name: 'Ignored', raw: 'false', ignore_errors: true },
    { block: [{ name: 'Rescued', fail: {} }], rescue: [{ name: 'Rescue', debug: { var: 'state' } }] },
    { name: 'Log in', raw: 'echo "{{ item }} is wrong" >&2; false', loop: ['{{ password }}'], when: on('web-2') },
    { name: 'Quietly', raw: 'echo unknown-to-muster; false', no_log: true, when: on('web-3') },
    { name: 'Finish', raw: 'touch /srv/finished' },
  ];
  const variables = { password: SECRET, state: { is: 'well', __ansible_vault: 'typed in chat' } };
  const result = await play(lab, [one, two, three], [onAll(...tasks)], { variables });

  expect(result.fault.problem).toBe('failed on 2 of 3 machines.');
  expect(result.tasks).toEqual(['Ignored', 'Rescued', 'Rescue', 'Log in', 'Quietly', 'Finish']);
  expect(result.machines).toMatchObject([
    { name: 'web-1', ok: 3, changed: 2, failed: 0, skipped: 2, failure: undefined },
    { name: 'web-2', failed: 1, failure: { task: 'Log in', message: 'non-zero return code: [secret] is wrong' } },
    { name: 'web-3', failed: 1, failure: { task: 'Quietly', message: 'Its output is hidden by no_log.' } },
  ]);
  expect([one, two, three].map((machine) => has(machine, '/srv/finished'))).toEqual([true, false, false]);
  expect(result.log).toContain('web-1: ok. {"state":{"is":"well"}}');
  expect(JSON.stringify(result)).not.toMatch(new RegExp(`${SECRET}|unknown-to-muster`));
});

const failOn = (name, more) => ({ fail: {}, when: `inventory_hostname == '${name}'`, ...more });
const say = { debug: { msg: 'hello' } };
const [CUT, NEVER] = ['cut short', 'never reached'];

test.each([
  ['nothing else', [onAll(failOn('web-1'), say)], [undefined, undefined]],
  ['serial', [{ ...onAll(failOn('web-1')), serial: 1 }], [undefined, NEVER]],
  ['serial, in the last batch', [{ ...onAll(failOn('web-2')), serial: 1 }], [undefined, undefined]],
  ['serial, with a play to come', [{ ...onAll(failOn('web-2')), serial: 1 }, onAll(say)], [CUT, undefined]],
  ['run_once', [onAll(say, { fail: {}, run_once: true }, say)], [undefined, CUT]],
  ['any_errors_fatal', [{ ...onAll(failOn('web-1'), say), any_errors_fatal: true }], [undefined, CUT]],
  ['max_fail_percentage', [{ ...onAll(failOn('web-1'), say), max_fail_percentage: 10 }], [undefined, CUT]],
  ['a play on the worker', [onAll(say), { ...onAll({ fail: {} }), hosts: 'localhost' }, onAll(say)], [CUT, CUT]],
  [
    'a rescued any_errors_fatal',
    [onAll({ block: [failOn('web-1', { any_errors_fatal: true })], rescue: [say] }, failOn('web-2'), say)],
    [undefined, undefined],
  ],
])('a failure under %s says which other machines it kept from finishing', async (_name, playbook, unfinished) => {
  const { fault, machines } = await play(lab, [one, two], playbook);
  expect(fault.problem).toContain('failed on 1 of');
  expect(machines.slice(0, 2).map((row) => row.unfinished)).toEqual(unfinished);
});

test('a rescued run_once, after which Ansible drops the other machines and counts no failure, names them', async () => {
  const playbook = [onAll(say, { block: [{ fail: {}, run_once: true }], rescue: [say] }, say)];
  const { fault, machines } = await play(lab, [one, two], playbook);
  expect(fault.problem).toContain('did not run to its end');
  expect(machines.map((row) => row.unfinished)).toEqual([undefined, CUT]);
});

test('tags choose the tasks, and a check changes nothing', async () => {
  const write = (name) => ({ copy: { content: name, dest: `/srv/${name}` }, tags: name });
  const result = await play(lab, [one], [onAll(write('chosen'), write('other'))], { tags: ['chosen'], check: true });
  expect(result).toMatchObject({ fault: undefined, machines: [{ ok: 1, changed: 1 }] });
  expect(has(one, '/srv/chosen')).toBe(false);
});

test('a playbook that only matches other hosts, works on the worker or skips its tasks is no success', async () => {
  const playbook = [
    { ...onAll({ raw: 'touch /srv/trespass' }), hosts: 'web-2' },
    { ...onAll(say), hosts: 'localhost' },
    { ...onAll(say), connection: 'local' },
    onAll({ ...say, delegate_to: 'localhost' }, { raw: 'true', when: false }),
  ];
  const { fault, log } = await play(lab, [one, two], playbook, { machines: ['web-1'] });
  expect(fault.problem).toBe('ran no task on any machine.');
  expect(log).toContain('localhost: ok. hello');
  expect(has(two, '/srv/trespass')).toBe(false);
});

test("a playbook that Ansible cannot read fails with Ansible's words", async () => {
  const { fault } = await play(lab, [one], [onAll({ cpoy: { dest: '/srv/x' } })]);
  expect(fault.diagnosis).toContain("'cpoy'");
  expect(fault.problem).toContain('did not run to its end');
});

test('a machine that is off is no success, even where the playbook ignores that', async () => {
  const playbook = [onAll({ name: 'Try', raw: 'true', ignore_unreachable: true })];
  const { fault, machines } = await play(lab, [one, await lab.make('web-9')], playbook);
  expect(fault.problem).toBe('could not reach 1 of 2 machines.');
  expect(machines[1]).toMatchObject({ unreachable: 1, failure: { message: expect.stringContaining('refused') } });
});

test('when Ansible is killed, the play has failed and its connections close', async () => {
  const playbook = [onAll({ raw: 'true' }, { raw: 'touch /srv/begun; sleep 600' })];
  const { dir, done } = startPlay(lab, [two], playbook);
  await eventually(() => expect(has(two, '/srv/begun')).toBe(true));
  expect(leftBy(dir).some(({ command }) => command.includes('[mux]'))).toBe(true);

  process.kill(processesUsing(dir).find(({ parent }) => parent === process.pid).pid, 'SIGKILL');
  expect((await done).fault.problem).toBe('was stopped by SIGKILL before its end.');
});

test('a task that hangs meets the time limit', async () => {
  const { fault } = await play(lab, [one], [onAll({ raw: 'sleep 600' })], { timeoutMs: 2000 });
  expect(fault.problem).toBe('reached its time limit.');
});

test('a machine that is still booting is waited for, but not one whose host key has changed', async () => {
  const late = await lab.make('web-4');
  const logins = [late.target, { ...one.target, hostKey: two.hostKey }].map((each) => ({
    ...each,
    access: lab.access,
  }));
  const reasons = [];
  const onWait = (reason) => reasons.push(reason) === 1 && late.start();
  const reach = { sshConfig: await writeLogins(lab.folder(), logins), waitMs: 600_000, env: lab.env, onWait };

  expect(await awaitLogin(logins[0], reach)).toBeUndefined();
  expect(reasons[0]).toContain('was refused');
  expect(await awaitLogin(logins[1], reach)).toContain('Its host key has changed');
});
