import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../../../src/engines/folder.ts';
import { installForSteps, until } from '../../provisioning/steps/support.ts';
import { auditOf, cardSaying, expectRefused } from '../../safety/support.ts';
import { eventually } from '../../support/installation.ts';

const PASSWORD = 'correct-horse-battery';
let muster: Awaited<ReturnType<typeof installForSteps>>;

const setTask = (name, task) => muster.edit(({ tasks }) => Object.assign(tasks, { [name]: task }));
const setCommands = (execCommands) =>
  muster.edit(({ brokers }) => Object.assign(brokers.local, { policy: { execCommands } }));
const statuses = ({ data }) => Object.fromEntries(data.results.map(({ machine, status }) => [machine, status]));
const written = (file) => ['web-1', 'web-2', 'web-3'].map((machine) => muster.file(machine, `/srv/${file}`));
const untilWritten = (machine, file) => eventually(() => expect(muster.file(machine, `/srv/${file}`)).toBeDefined());
const on = async (machine, command) => {
  setTask('helper', { command, readOnly: true });
  return (await muster.expectSaid(`exec ${machine} task=helper`, 'succeeded')).data.results[0].output;
};

beforeAll(async () => {
  muster = await installForSteps({ concurrency: 1, lease: '6s' });
  await writeFiles(muster.dir, { password: PASSWORD });
  muster.edit((settings) => Object.assign(settings, { secrets: { password: { file: 'password' } } }));
  muster.profile('checked', {
    steps: [{ name: 'answers', when: 'health', remote: { inline: 'test ! -e /srv/sick' } }],
  });
  await muster.expectSaid('create web count=3 profile=checked', 'succeeded');
});
afterAll(() => muster?.stop());

describe('a task', () => {
  test('runs on a deployment or on one machine, and is in the catalog', async () => {
    const all = await muster.expectSaid('exec web task=uptime', 'succeeded');
    const result = (machine) => ({ machine, exitCode: 0, output: expect.stringContaining('load average') });
    expect(all.data.results).toMatchObject(['web-1', 'web-2', 'web-3'].map(result));
    expect((await muster.say('exec web-2 task=uptime')).data.results).toMatchObject([result('web-2')]);
    expect((await muster.say('exec web task=uptime limit=!web-1')).data.results).toHaveLength(2);
    expect((await muster.say('catalog')).text).toMatch(/uptime Show .* Read-only\./);
  });

  test('gets its variables as data, under names that no program obeys', async () => {
    setTask('say', {
      command: 'printf "%s|" "$MUSTER_VAR_PATH" "$MUSTER_VAR_TIMES" "$MUSTER_VAR_PASSWORD" "$(id -u)"; command -v ls',
      variables: { PATH: {}, times: { type: 'integer', default: 2 }, password: { secret: true } },
      become: true,
    });
    const hostile = "$(touch /srv/hit);`touch /srv/hit`'; touch /srv/hit #";
    const { data } = await muster.expectSaid(`exec web-1 task=say path="${hostile}"`, 'succeeded');
    expect(data.results[0].output).toBe(`${hostile}|2|[secret]|0|/usr/bin/ls`);
    expect(muster.file('web-1', '/srv/hit')).toBeUndefined();
  });

  test.each([
    ['exec web', 'Give either task= or command='],
    ['exec web task=uptme', 'Did you mean "uptime"'],
    ['exec web-9 task=uptime', 'web has no machine named "web-9"'],
    ['exec web task=say path=x times=many', 'times must be a whole number'],
    ['exec web task=say path=x LD_PRELOAD=x', 'say has no variable "ld_preload"'],
    ['exec web task=uptime limit=r-000000', 'not a run of the same task'],
    ['exec web command="rm /srv/a\n/srv/b"', 'has a line break'],
    ['exec web command="echo \u202eok"', 'an invisible character'],
    ['exec web command="echo a\u3164b"', 'no invisible or right-to-left character'],
    ['exec web command="grep ‘a b’"', 'has a curly quote'],
  ])('%j is refused', (text, words) => expectRefused(muster, text, words));

  test('needs its role, which reading its output needs too', async () => {
    setTask('private', { command: 'echo for approvers', role: 'approver' });
    await expectRefused(muster, 'exec web task=private', 'needs the approver role');
    muster.edit(({ alerts }) =>
      Object.assign(alerts, { rules: [{ events: '*.run-succeeded.*', to: 'terminal:all' }] }),
    );
    const { run } = await muster.expectSaid('exec web task=private', 'succeeded', { as: 'lead', channel: 'leads' });
    expect((await muster.say(`status ${run}`, { as: 'sre' })).text).toContain('for approvers');

    const copy = await eventually(
      async () => (await muster.messages('all')).find(({ text }) => text.includes(run)).text,
    );
    const others = [await muster.say(`status ${run}`), await muster.say(`logs ${run}`), copy];
    expect(others[0].text).toContain('web-1, web-2, web-3: exit 0');
    expect(JSON.stringify(others)).not.toContain('for approvers');
  });

  test('has its failures shown first, then the odd result, and all of it audited', async () => {
    await muster.expectSaid('create big count=4', 'succeeded');
    setTask('mixed', {
      command: 'case $MUSTER_MACHINE in big-4) echo broken >&2; exit 255 ;; big-3) echo odd ;; *) echo usual ;; esac',
    });
    const { text, run, data } = await muster.expectSaid('exec big task=mixed', 'failed');
    expect(text).toContain('big-4: exit 255\nbroken\nbig-3: exit 0\nodd\nbig-1, big-2: exit 0\nusual');
    expect(data.results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 255]);

    const entries = (await auditOf(muster, 'big')).filter((entry) => entry.run === run);
    const { instanceId } = (await muster.services.deployments.get('big')).machines[0];
    expect(entries.map(({ event }) => event)).toEqual(['asked', 'started', 'results', 'failed']);
    expect(JSON.parse(entries[1].detail)).toMatchObject({ command: expect.stringContaining('echo odd') });
    expect(entries[1].detail).toContain(`big-1 (${instanceId})`);
    expect(entries[2].detail).toBe('big-4: exit 255: broken\nbig-3: exit 0: odd\nbig-1, big-2: exit 0: usual');
  });

  test('runs on the others when one machine is stopped and one is dead', async () => {
    await muster.expectSaid('machine stop big-1', 'succeeded');
    const file = muster.cloudFileOf('big-2');
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), running: false }));
    await eventually(async () =>
      expect(statuses(await muster.say('exec big task=uptime'))).toEqual({
        'big-1': 'skipped',
        'big-2': 'unreachable',
        'big-3': 'succeeded',
        'big-4': 'succeeded',
      }),
    );
    await expectRefused(muster, 'exec big-1 task=uptime', 'None of the chosen machines is running');
  });

  test('is ended on the machine by a cancel, with an unknown result', async () => {
    setTask('long', { command: 'touch /srv/long; sleep 876' });
    const { run } = await muster.say('exec web-1 task=long', { wait: false });
    await untilWritten('web-1', 'long');
    await muster.say(`cancel ${run}`, { wait: false });
    expect(await muster.outcome(run)).toMatchObject({
      status: 'cancelled',
      data: { results: [{ status: 'unknown' }] },
    });
    await eventually(async () => expect(await on('web-1', "grep -l '87[6]' /proc/[0-9]*/cmdline || true")).toBe(''));
  });

  test('runs through runners, in the language of its #! line', async () => {
    await muster.expectSaid('create far count=1 broker=local-runner', 'succeeded');
    expect(await on('far', '#!/usr/bin/env python3\nimport os\nprint(os.environ["MUSTER_MACHINE"])')).toBe('far-1');
  });

  test('has a flood of output cut, masked and attached', async () => {
    setTask('flood', { command: `printf 'first \\033[31m${PASSWORD}\\000\\377\\n'; seq 300000; echo last` });
    const { text, attachment, data } = await muster.expectSaid('exec web-1 task=flood', 'succeeded');
    const { output } = data.results[0];
    expect(output).toMatch(/^first \[secret\]\ufffd\ufffd\n1\n.*characters left out.*\n300000\nlast$/s);
    expect(output.length).toBeLessThan(65_000);
    expect(attachment.content).toContain(output);
    expect(text.length).toBeLessThan(2500);
  });

  test('is ended on the machine at its time limit', async () => {
    setTask('slow', { command: 'echo begun; sleep 987 | cat', timeout: '4s' });
    const { data } = await muster.expectSaid('exec web-1 task=slow', 'failed');
    expect(data.results).toMatchObject([{ status: 'timed out', exitCode: null, output: 'begun' }]);
    expect(await on('web-1', "grep -l '98[7]' /proc/[0-9]*/cmdline || true")).toBe('');
  });

  test('has an unknown result when its connection is cut, and is not run again', async () => {
    // It ends the sshd process that serves its own session.
    const sshd = 'p=$$; until grep -q ^sshd /proc/$p/comm; do p=$(cut -d" " -f4 /proc/$p/stat); done';
    setTask('cut', { command: `echo ran >>/srv/cut; ${sshd}; kill -9 $p; sleep 60` });
    const answer = await muster.expectSaid('exec web-1 task=cut', 'failed');
    expect(answer.data.results).toMatchObject([{ status: 'unknown', exitCode: null }]);
    expect(answer.text).toContain('It may have run on web-1, and is not run there again.');
    expect(muster.file('web-1', '/srv/cut')).toBe('ran\n');
  });
});

describe('an approval', () => {
  test('of a typed command shows it and its machines, and only then does it run', async () => {
    const { run, text } = await muster.expectSaid(`exec web command="echo 'a  b' >>/srv/typed"`, 'awaiting-approval');
    expect(text).toContain("\necho 'a  b' >>/srv/typed\nOn: web-1, web-2, web-3\n");
    await expectRefused(muster, `approve ${run}`, 'needs the approver role');
    expect(written('typed')).toEqual([undefined, undefined, undefined]);
    await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
    expect(written('typed')).toEqual(Array(3).fill('a  b\n'));
  });

  test('does not cover a task that was edited meanwhile', async () => {
    setTask('risky', { command: 'touch /srv/shown', approval: true });
    const { run } = await muster.expectSaid('exec web-1 task=risky', 'awaiting-approval');
    setTask('risky', { command: 'touch /srv/edited', approval: true });
    await muster.expectSaid(`approve ${run}`, 'superseded', { as: 'lead' });
    expect([written('shown')[0], written('edited')[0]]).toEqual([undefined, undefined]);
  });

  test('of a read-only task outlasts a change, but does not cover a replaced machine', async () => {
    setTask('look', { command: 'true', approval: true, readOnly: true });
    const same = await muster.expectSaid('exec web-1 task=look', 'awaiting-approval');
    const replaced = await muster.expectSaid('exec web-3 task=look', 'awaiting-approval');
    const { run } = await muster.expectSaid('machine replace web-3', 'awaiting-approval');

    // Neither kind of exec supersedes the plan that waits.
    await muster.expectSaid('exec web task=uptime', 'succeeded');
    await muster.expectSaid('exec web-1 task=mixed', 'succeeded');
    await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
    await muster.expectSaid(`approve ${same.run}`, 'succeeded', { as: 'lead' });
    await muster.expectSaid(`approve ${replaced.run}`, 'superseded', { as: 'lead' });
  });
});

describe("while a change holds the worker's only slot", () => {
  test('a read-only task runs, and an approved command is refused if the policy is off by its turn', async () => {
    setTask('hold', { command: `touch /srv/held; ${until('/srv/go')}` });
    const typed = await muster.expectSaid('exec web-1 command="touch /srv/late"', 'awaiting-approval');
    const hold = await muster.say('exec web-1 task=hold', { wait: false });
    await untilWritten('web-1', 'held');
    await muster.expectSaid(`approve ${typed.run}`, 'queued', { as: 'lead', wait: false });
    setCommands('off');
    await expectRefused(muster, 'exec web command=id', 'policy.execCommands is off');
    await on('web-1', 'touch /srv/go');

    expect((await muster.outcome(hold.run)).status).toBe('succeeded');
    expect(await muster.outcome(typed.run)).toMatchObject({
      status: 'refused',
      text: expect.stringContaining('is off'),
    });
    expect(written('late')[0]).toBeUndefined();
  });

  test('a read-only task runs in the middle of an apply', async () => {
    const [started, go] = [join(muster.dir, 'started'), join(muster.dir, 'go')];
    await writeFiles(muster.dir, {
      'stacks/shop/stack.yaml': `inputs: { edition: { default: "1" } }
nodes:
  app: { cluster: { count: 1 } }
  slow: { terraform: ./slow, inputs: { edition: "\${{ inputs.edition }}" } }`,
      'stacks/shop/slow/main.tf': `variable "edition" { type = string }
resource "terraform_data" "slow" {
  count = var.edition == "2" ? 1 : 0
  provisioner "local-exec" { command = "touch ${started}; ${until(go)}" }
}`,
    });
    await muster.expectSaid('deploy shop stack=shop', 'succeeded');
    const { run } = await muster.say('deploy shop edition=2', { wait: false });
    await eventually(() => readFileSync(started));
    expect(statuses(await muster.say('exec shop-app-1 task=uptime'))).toEqual({ 'shop-app-1': 'succeeded' });
    writeFileSync(go, '');
    expect((await muster.outcome(run)).status).toBe('succeeded');
  });
});

describe('batch=', () => {
  test('takes one approval, stops at the first failure, and carries on with the rest', async () => {
    await on('web-2', 'touch /srv/bad');
    setTask('roll', { command: 'test ! -e /srv/bad\necho ran >>/srv/rolled', approval: true });
    const { run } = await muster.expectSaid('exec web task=roll batch=1', 'awaiting-approval');
    const failed = await muster.expectSaid(`approve ${run}`, 'failed', { as: 'lead' });
    expect(failed.text).toContain('Failed: web-2\nDone: web-1\nUntouched: web-3');
    expect(written('rolled')).toEqual(['ran\n', undefined, undefined]);

    await on('web-2', 'rm /srv/bad');
    expect(failed.buttons[0].command).toBe(`exec web task=roll batch=1 limit=${run}`);
    const rest = await muster.expectSaid(failed.buttons[0].command, 'awaiting-approval');
    const twice = await muster.expectSaid(failed.buttons[0].command, 'awaiting-approval');
    await muster.expectSaid(`approve ${rest.run}`, 'succeeded', { as: 'lead' });
    await expectRefused(muster, `approve ${twice.run}`, `${rest.run} has already carried on`, { as: 'lead' });
    await expectRefused(muster, failed.buttons[0].command, `${rest.run} has already carried on`);
    expect(written('rolled')).toEqual(Array(3).fill('ran\n'));
  });

  test('stops when a batch fails the health check', async () => {
    setTask('sicken', { command: 'touch /srv/sick' });
    const { text, data } = await muster.expectSaid('exec web task=sicken batch=1', 'failed');
    expect(text).toContain('The health check failed: web-1 is unhealthy');
    expect(data.roll).toMatchObject({ failed: ['web-1'], untouched: ['web-2', 'web-3'] });
    await on('web-1', 'rm /srv/sick');
  });

  test('stops at a freeze, in which only read-only tasks run', async () => {
    setTask('wait', { command: `touch /srv/waits; ${until('/srv/frozen')}` });
    const { run } = await muster.say('exec web task=wait batch=1', { wait: false });
    await untilWritten('web-1', 'waits');
    await muster.expectSaid('freeze web reason=incident', 'succeeded', { as: 'lead' });
    await expectRefused(muster, 'exec web task=wait', 'web is frozen');
    await on('web-1', 'touch /srv/frozen');

    const stopped = await muster.outcome(run);
    expect(stopped).toMatchObject({ status: 'failed', text: expect.stringContaining('web is frozen') });
    expect(statuses(stopped)).toEqual({ 'web-1': 'succeeded', 'web-2': 'untouched', 'web-3': 'untouched' });
    await muster.expectSaid('unfreeze web', 'succeeded', { as: 'lead' });
  });

  test('keeps the results that a killed worker had, and repeats nothing', async () => {
    setTask('killed', { command: 'echo ran >>/srv/killed; echo done; [ $MUSTER_MACHINE != web-2 ] || sleep 600' });
    const { run } = await muster.say('exec web task=killed batch=2', { wait: false });
    await cardSaying(muster, run, 'web-1: exit 0\ndone');
    await untilWritten('web-2', 'killed');
    muster.processes[0].signal('SIGKILL');
    await muster.serve();

    const answer = await muster.outcome(run);
    expect(answer.status).toBe('interrupted');
    expect(statuses(answer)).toEqual({ 'web-1': 'succeeded', 'web-2': 'unknown', 'web-3': 'untouched' });
    expect(answer.data.results[0].output).toBe('done');
    expect((await auditOf(muster, 'web')).at(-2).detail).toContain('web-2: unknown\nweb-1: exit 0: done');
    expect(statuses(await muster.say(answer.buttons[0].command))).toEqual({ 'web-3': 'succeeded' });
    expect(written('killed')).toEqual(Array(3).fill('ran\n'));
  });
});
