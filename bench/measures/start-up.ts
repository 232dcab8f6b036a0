// Whole processes, from spawn to exit: a bare `node -e 0`, `muster --help`, and `muster say list` against a real bot
// with one deployment to list. They take turns, many times a round, after one turn each that warms the disk cache.
// All get the sandbox's variables and no others: one such as NODE_EXTRA_CA_CERTS slows every Node by the same amount,
// which would flatter both ratios.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { MAIN } from '../../test/support/installation.ts';
import { ratio } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide, timed } from '../support/timing.ts';

const TURNS_A_ROUND = 10;
const [BARE, HELP, SAY] = ['node -e 0', 'muster --help', 'muster say list'];

export function measure({ rounds, small, report }) {
  return inSandbox({ roles: ['bot', 'worker'] }, async (muster) => {
    await muster.expectSaid('create listed count=1', 'succeeded');

    const env = Object.fromEntries(Object.entries(muster.info.env).filter(([name]) => !name.startsWith('NODE_')));
    const side = (args, expected) => () =>
      timed(async () => assert.match((await promisify(execFile)(process.execPath, args, { env })).stdout, expected));
    const sides = {
      [BARE]: side(['-e', '0'], /^$/),
      [HELP]: side([MAIN, '--help'], /^Usage: muster/),
      [SAY]: side([MAIN, 'say', 'list'], /\blisted\b/),
    };

    const turns = small ? 1 : rounds * TURNS_A_ROUND;
    report(`starting each program ${turns} times`);
    for (const warm of Object.values(sides)) await warm();
    const times = await sideBySide({ rounds: turns, report: () => {} }, sides);

    const againstBare = (name, atMost) =>
      ratio({
        what: `\`${name}\`, against a bare Node`,
        of: [name, times[name]],
        to: [BARE, times[BARE]],
        goal: { atMost },
      });
    return [againstBare(HELP, 2), againstBare(SAY, 6)];
  });
}
