import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runPlaybook } from '../../../src/engines/ansible/playbook.ts';
import { writeSshConfig } from '../../../src/engines/ssh/connection.ts';
import { useMachines } from '../ssh/machines.ts';
import { expectNothingLeft } from './joining.ts';

const lab = useMachines();

async function play(machine, body, variables = {}) {
  const dir = lab.folder();
  const playbook = join(dir, 'site.yml');
  writeFileSync(playbook, JSON.stringify([{ hosts: 'all', gather_facts: false, ...body }]));
  const events = [];
  const { code } = await runPlaybook({
    playbook,
    hosts: { [machine.target.name]: variables },
    sshConfig: await writeSshConfig(dir, [machine.target], lab.access),
    dir,
    env: lab.env,
    onEvent: (event) => event.event !== 'stats' && events.push(event),
    log: () => {},
  });
  await expectNothingLeft(dir);
  return { code, events };
}

test('an ordinary playbook reports each task, and its variables are never templated', async () => {
  const web = await lab.start('web-1');
  const tasks = [
    { name: 'Write', copy: { content: '{{ motd.lines[0] }}', dest: '/srv/motd' } },
    { name: 'Break', fail: { msg: 'on purpose' } },
  ];
  const { code, events } = await play(web, { tasks }, { motd: { lines: ['is {{ 6 * 7 }}'] } });

  expect(web.read('/srv/motd')).toBe('is {{ 6 * 7 }}');
  expect(code).toBe(2);
  expect(events).toMatchObject([
    { event: 'task', task: 'Write' },
    { event: 'result', host: 'web-1', task: 'Write', status: 'changed' },
    { event: 'task', task: 'Break' },
    { event: 'result', host: 'web-1', task: 'Break', status: 'failed', data: { msg: 'on purpose' } },
    { event: 'unfinished', hosts: [] },
  ]);
  expect(events[1].data).not.toHaveProperty('invocation');
});

test('a play that matches no host says so, although Ansible exits 0', async () => {
  expect(await play(await lab.make('web-1'), { hosts: 'db' })).toEqual({
    code: 0,
    events: [{ event: 'no-hosts' }, { event: 'unfinished', hosts: [] }],
  });
});

test('a task that times out leaves no ssh behind', async () => {
  const { events } = await play(await lab.start('web-1'), { tasks: [{ raw: 'sleep 600', timeout: 2 }] });
  expect(events.at(-2)).toMatchObject({
    status: 'failed',
    data: { msg: expect.stringMatching(/timed out|time frame/i) },
  });
});
