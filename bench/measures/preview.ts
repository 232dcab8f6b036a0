// `create count=10 preview=true`, from the command to the first card in the channel that lists its changes, and to the
// finished card with its diff, beside init, plan and show in a fresh folder.
// A worker's first preview, for which it has nothing to use again, is measured too.
import assert from 'node:assert/strict';
import { repeat } from '../../src/lib/repeat.ts';
import { ratio } from '../figure.ts';
import { foldersLike } from '../support/by-hand.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

const LOOK_PAUSE_MS = 50;

export function measure(plan) {
  const broker = plan.small ? 'local' : 'aws';
  return inSandbox({ roles: ['bot', 'worker'] }, async (muster) => {
    await muster.expectSaid(`create model count=1 broker=${broker}`, 'succeeded');
    const freshFolder = await foldersLike(muster, 'model', broker);

    async function preview(name) {
      const start = performance.now();
      const { run } = await muster.say(`create ${name} count=10 broker=${broker} preview=true`, { wait: false });
      let toChanges: number | undefined;
      const look = async () => {
        const { text = '' } = (await muster.messages()).find((each) => each.text.includes(run)) ?? {};
        if (text.includes(`create ${name}-10`)) toChanges ??= performance.now() - start;
      };
      const stopLooking = repeat(LOOK_PAUSE_MS, look, assert.fail);
      const answer = await muster.outcome(run);
      const toDiff = performance.now() - start;
      await stopLooking().then(look);
      assert(answer.status === 'succeeded' && answer.attachment && toChanges, answer.text);
      return { toChanges, toDiff };
    }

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

    const against = (what, side, part, goal = undefined) =>
      ratio({ what, of: ['Muster', times[side].map((each) => each[part])], to: ['Script', times.Script], goal });
    return [
      against('preview=true, to the card with its changes, against Script', 'Muster', 'toChanges', { atMost: 0.55 }),
      against('The same, to the finished card with its diff', 'Muster', 'toDiff'),
      against("To the card with its changes, as a worker's first run", 'new worker', 'toChanges'),
    ];
  });
}
