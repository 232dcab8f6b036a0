import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { auditOf } from '../safety/support.ts';
import { install } from '../support/installation.ts';
import { watchServing } from './rolling/support.ts';

const LEAD = { as: 'lead' };
const APP_PORT = 18_081;
const APP = [
  { name: 'release', file: { source: './release.txt', destination: '/srv/app/index.html' } },
  {
    name: 'start',
    remote: {
      inline: `setsid python3 -m http.server ${APP_PORT} --bind "$MUSTER_PRIVATE_IP" -d /srv/app >/dev/null 2>&1 </dev/null &`,
    },
  },
  {
    name: 'answers',
    when: 'health',
    remote: { inline: `curl -fsS --noproxy '*' "http://$MUSTER_PRIVATE_IP:${APP_PORT}/"` },
    retries: 5,
  },
];

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    roles: ['bot', 'worker'],
    configure(settings) {
      settings.profiles.app = { steps: APP };
      settings.tasks.disk = {
        command: 'test ! -e /srv/app/core || { echo disk full; exit 1; }; echo ok',
        readOnly: true,
      };
    },
  });
});
afterAll(() => muster?.stop());

const publish = (release) => writeFileSync(join(muster.dir, 'release.txt'), release);
const urlOf = ({ privateIp }) => `http://${privateIp}:${APP_PORT}/`;
const pagesOf = (machines) => Promise.all(machines.map(async (each) => (await fetch(urlOf(each))).text()));

test('on call finds a bad machine, holds off a deploy, removes the machine and rolls out a fix, with no SSH port', async () => {
  publish('leaks');
  const { machines } = (await muster.expectSaid('create web broker=local-runner profile=app count=4', 'succeeded'))
    .data;
  const { port } = muster.services.config().brokers['local-runner'].ssh;
  for (const { privateIp } of machines)
    await expect(once(connect(port, privateIp), 'connect')).rejects.toThrow('ECONNREFUSED');
  const fault = await muster.expectSaid('exec web-2 command="touch /srv/app/core"', 'awaiting-approval');
  await muster.expectSaid(`approve ${fault.run}`, 'succeeded', LEAD);

  const looked = await muster.expectSaid('exec web task=disk', 'failed', { as: 'sre' });
  expect(looked.text).toMatch(/web-2.*disk full.*web-1.*ok/s);
  expect(looked.data.results.filter(({ exitCode }) => exitCode !== 0)).toMatchObject([
    { machine: 'web-2', exitCode: 1 },
  ]);

  await muster.expectSaid('freeze web reason="web-2 is out of disk"', 'succeeded', { as: 'sre' });
  const held = await muster.expectSaid('update web size=large', 'refused');
  expect(held.text).toContain('web-2 is out of disk');
  expect(held.text).toContain('sre');
  await muster.expectSaid('exec web task=uptime', 'succeeded');
  await muster.expectSaid('unfreeze web', 'succeeded', { as: 'sre' });

  const removal = await muster.expectSaid('machine remove web-2', 'awaiting-approval', { as: 'sre' });
  const rest = (await muster.expectSaid(`approve ${removal.run}`, 'succeeded', LEAD)).data.machines;
  const identity = ({ name, instanceId, size }) => ({ name, instanceId, size });
  expect(rest.map(identity)).toEqual(machines.filter(({ name }) => name !== 'web-2').map(identity));
  expect(await pagesOf(rest)).toEqual(['leaks', 'leaks', 'leaks']);

  publish('fixed');
  const roll = await muster.expectSaid('update web image=patched batch=1 reason="the leak"', 'awaiting-approval', {
    as: 'sre',
  });
  const stopWatching = watchServing(rest.map(urlOf));
  await muster.expectSaid(`approve ${roll.run}`, 'succeeded', LEAD);
  expect(Math.min(...(await stopWatching()))).toBe(2);
  expect(await pagesOf(rest)).toEqual(['fixed', 'fixed', 'fixed']);
  expect(muster.inCloud('web')).toEqual(['web-1', 'web-3', 'web-4']);
  await muster.expectSaid('exec web task=disk', 'succeeded');

  const votes = (await auditOf(muster, 'web')).filter(({ event }) => event === 'approved');
  expect(votes.map(({ run }) => run)).toEqual([fault.run, removal.run, roll.run]);
}, 300_000);
