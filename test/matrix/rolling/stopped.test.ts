import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { approved } from '../../features/lifecycle/stacks/support.ts';
import { until } from '../../provisioning/steps/support.ts';
import { addCloud } from '../../safety/support.ts';
import { eventually, install } from '../../support/installation.ts';
import { addToMachines, beforeDelete, carryOnOf, imagesIn, linesOf } from './support.ts';

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    roles: ['bot', 'worker'],
    configure(settings) {
      settings.worker = { lease: '15s' };
    },
  });
});
afterAll(() => muster?.stop());

const idsOf = async () => (await muster.services.deployments.get('web')).machines.map((each) => each.instanceId);

test('a roll carries on after its worker is killed in an apply, and stops once it needs more approvals', async () => {
  const [notes, gate] = [join(muster.dir, 'notes'), join(muster.dir, 'gate')];
  const open = (machine) => writeFileSync(`${gate}.${machine}`, '');
  addCloud(muster, 'slow', '', { broker: { join: 'cloud-init' } });
  addToMachines(muster, 'slow', beforeDelete(`echo $NAME >> ${notes}; ${until(`${gate}.$NAME`)}`));
  await muster.expectSaid('create web count=3 broker=slow', 'succeeded');
  const begin = async (command, deleted) => {
    const { run } = await muster.expectSaid(command, 'awaiting-approval');
    await muster.say(`approve ${run}`, { as: 'lead', wait: false });
    await eventually(() => expect(linesOf(notes)).toEqual(deleted));
    return run;
  };
  const needApprovals = (approvals) =>
    muster.edit((settings) => {
      settings.policy = { ...settings.policy, approvals };
    });

  open('web-1');
  const killed = await begin('update web image=next batch=1', ['web-1', 'web-2']);
  muster.processes.find(({ role }) => role === 'worker').signal('SIGKILL');
  const [cutOff] = await Promise.all([muster.outcome(killed), muster.serve('worker')]);
  expect(cutOff.status).toBe('interrupted');
  expect(cutOff.text).toMatch(/Cut off: web-2\nDone: web-1\nUntouched: web-3/);
  await muster.expectSaid('recover web', 'succeeded');
  const ids = await idsOf();

  const second = await begin(carryOnOf(cutOff), ['web-1', 'web-2', 'web-2']);
  needApprovals(2);
  open('web-2');
  const stopped = await muster.outcome(second);
  expect(stopped.text).toContain('it does not have the 2 approvals that it needs now');
  expect(imagesIn(muster, 'web')).toEqual(['next', 'next', 'base']);

  needApprovals(1);
  open('web-3');
  expect((await approved(muster, carryOnOf(stopped))).text).toContain('web is ready');
  expect(imagesIn(muster, 'web')).toEqual(['next', 'next', 'next']);
  expect((await idsOf()).map((id) => ids.includes(id))).toEqual([true, false, false]);
});
