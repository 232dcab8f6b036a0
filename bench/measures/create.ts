// `create count=10`, from the command to the last machine's join-up, beside two baselines:
// - Script: in a fresh folder init, plan, show, apply and output, and then an ordinary playbook.
// - Floor: in an initialised folder plan and apply, and then one SSH round trip to all machines at once.
// Muster's rounds, and the destroys that follow them, also show how soon an idle worker starts Terraform.
import assert from 'node:assert/strict';
import { duration, figure, median, ratio } from '../figure.ts';
import { foldersLike, ordinaryPlaybook, roundTrip } from '../support/by-hand.ts';
import { inSandbox } from '../support/sandbox.ts';
import { stampTerraform } from '../support/stamps.ts';
import { sideBySide, timed } from '../support/timing.ts';

export function measure(plan) {
  const [broker, count] = plan.small ? ['local', 1] : ['aws', 10];
  return inSandbox({ roles: ['bot'] }, async (muster) => {
    const startedAfter = stampTerraform(muster);
    await muster.serve('worker');
    await muster.expectSaid(`create model count=1 broker=${broker}`, 'succeeded');
    const freshFolder = await foldersLike(muster, 'model', broker);
    const [toFirst, toApply] = [[], []];

    const times = await sideBySide(plan, {
      async Muster(round) {
        const asked = Date.now();
        const { data } = await muster.expectSaid(`create web${round} count=${count} broker=${broker}`, 'succeeded');
        const took = Date.now() - asked;
        assert.equal(data.machines.filter(({ joined }) => joined).length, count);
        toFirst.push(startedAfter(asked));

        const { run } = await muster.expectSaid(`destroy web${round}`, 'awaiting-approval');
        const approved = Date.now();
        await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
        toApply.push(startedAfter(approved, 'apply'));
        return took;
      },
      async Script() {
        const { terraform, login, discard } = await freshFolder(count);
        return timed(async () => {
          await terraform('init');
          await terraform('plan', '-out=plan');
          await terraform('show', '-json', 'plan');
          await terraform('apply', 'plan');
          await ordinaryPlaybook(muster, JSON.parse((await terraform('output', '-json', 'machines')).stdout), login);
        }).finally(discard);
      },
      async Floor() {
        const { terraform, made, login, discard } = await freshFolder(count);
        await terraform('init');
        return timed(async () => {
          await terraform('plan', '-out=plan');
          await terraform('apply', 'plan');
          await roundTrip(muster, made(), login);
        }).finally(discard);
      },
    });

    const against = (name, atMost) =>
      ratio({
        what: `create count=${count}, against ${name}`,
        of: ['Muster', times.Muster],
        to: [name, times[name]],
        goal: { atMost },
      });
    const wait = (what, samples, atMost) =>
      figure({
        what,
        value: median(samples),
        unit: 'ms',
        goal: { atMost },
        basis: `slowest ${duration(Math.max(...samples))}`,
        samples: { Muster: samples },
      });
    return [
      against('Script', 0.5),
      against('Floor', 1.15),
      wait('Command to first Terraform process', toFirst, 250),
      wait('Approval to apply started', toApply, 500),
    ];
  });
}
