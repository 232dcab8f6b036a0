// `create count=10 preview=true`, from the command to the finished plan card with its diff, beside init, plan and show
// in a fresh folder. A worker's first preview, for which it has nothing to use again, is measured too.
import assert from 'node:assert/strict';
import { ratio } from '../figure.ts';
import { foldersLike } from '../support/by-hand.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

export function measure(plan) {
  const broker = plan.small ? 'local' : 'aws';
  return inSandbox({ roles: ['bot', 'worker'] }, async (muster) => {
    await muster.expectSaid(`create model count=1 broker=${broker}`, 'succeeded');
    const freshFolder = await foldersLike(muster, 'model', broker);
    const preview = (name) =>
      timed(async () => {
        const answer = await muster.expectSaid(`create ${name} count=10 broker=${broker} preview=true`, 'succeeded');
        assert(answer.text.includes(`${name}-10`) && answer.attachment, answer.text);
      });

    const times = await sideBySide(plan, {
      Muster: (round) => preview(`web${round}`),
      async Script() {
        const { terraform } = await freshFolder(10);
        return timed(async () => {
          await terraform('init');
          await terraform('plan', '-out=plan');
          await terraform('show', '-json', 'plan');
        });
      },
      async 'new worker'(round) {
        const worker = muster.processes.findLast(({ role }) => role === 'worker');
        worker.signal('SIGTERM');
        await worker.exit();
        await muster.serve('worker');
        return preview(`first${round}`);
      },
    });

    const to = ['Script', times.Script];
    return [
      ratio({ what: 'preview=true, against Script', of: ['Muster', times.Muster], to, goal: { atMost: 0.6 } }),
      ratio({ what: "The same, as a worker's first run", of: ['Muster', times['new worker']], to }),
    ];
  });
}
