// `create count=40` beside `create count=1`, each from the command to the last machine's join-up. Each cluster is
// destroyed before the next turn, so that both sides meet the same account.
import assert from 'node:assert/strict';
import { ratio } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

export function measure(plan) {
  const [broker, many] = plan.small ? ['local', 2] : ['aws', 40];
  return inSandbox({ roles: ['bot', 'worker'] }, async (muster) => {
    const create = (count) => async (round) => {
      const name = `of${count}r${round}`;
      const took = await timed(async () => {
        const { data } = await muster.expectSaid(`create ${name} count=${count} broker=${broker}`, 'succeeded');
        assert.equal(data.machines.filter(({ joined }) => joined).length, count);
      });
      const { run } = await muster.expectSaid(`destroy ${name}`, 'awaiting-approval');
      await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
      return took;
    };
    if (!plan.small) await muster.expectSaid(`create warm broker=${broker} preview=true`, 'succeeded');

    const times = await sideBySide(plan, { one: create(1), many: create(many) });
    return [
      ratio({
        what: `create count=${many}, against count=1`,
        of: [`count=${many}`, times.many],
        to: ['count=1', times.one],
        goal: { atMost: 2 },
      }),
    ];
  });
}
