import assert from 'node:assert/strict';
import { ratio } from '../figure.ts';
import { parallelSsh } from './by-hand.ts';
import { inSandbox } from './sandbox.ts';
import { sideBySide, timed } from './timing.ts';

/**
 * `exec task=uptime` on a broker's machines, from the command to its last card, beside bare ssh. The ssh side always
 * goes straight to machines of the `local` broker. Each side has one turn first that is not counted.
 */
export function execBesideSsh(plan, { broker, what, atMost }) {
  const count = plan.small ? 2 : 50;
  return inSandbox({ roles: ['bot', 'worker'] }, async (muster) => {
    const { deployments } = muster.services;
    for (const each of new Set(['local', broker]))
      await muster.expectSaid(`create on-${each} count=${count} broker=${each}`, 'succeeded');
    const { id, machines } = await deployments.get('on-local');
    const login = { ...(await deployments.revisions.get(id)).ssh, keys: await deployments.keys.get(id) };
    const addresses = Object.fromEntries(machines.map(({ name, privateIp }) => [name, { address: privateIp }]));
    const ssh = parallelSsh(muster, addresses, login);

    const checked = (work) => () =>
      timed(async () => assert.equal((await work()).match(/load average/g)?.length, count));
    const sides = {
      Muster: checked(async () => {
        const { data } = await muster.expectSaid(`exec on-${broker} task=uptime`, 'succeeded');
        return data.results.map(({ output }) => output).join('\n');
      }),
      ssh: checked(() => ssh('uptime')),
    };
    for (const side of Object.values(sides)) await side();
    const times = await sideBySide(plan, sides);
    return [ratio({ what: what(count), of: ['Muster', times.Muster], to: ['ssh', times.ssh], goal: { atMost } })];
  });
}
