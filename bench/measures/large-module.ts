// A stack on the `local` broker whose module has 200 MB of random bytes, on one process that is both bot and worker,
// with the shortest lease that may be set. Each round deploys new bytes, edits the module so that a plan must wait,
// approves it, and destroys the stack. All the while, `status` of another deployment is asked 20 times a second.
import assert from 'node:assert/strict';
import { randomFill } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ECHO, writeInto } from '../../test/features/lifecycle/stacks/support.ts';
import { eventually } from '../../test/support/installation.ts';
import { amount, duration, figure, median, percentile } from '../figure.ts';
import { inSandbox, memoryOf } from '../support/sandbox.ts';
import { bytesByKind } from '../support/stored-bytes.ts';
import { timed } from '../support/timing.ts';

const MB = 2 ** 20;
const LEASE = '2s';
const ASK_PAUSE_MS = 50;

export function measure({ rounds, small, report }) {
  const megabytes = small ? 2 : 200;
  const configure = (settings) => Object.assign(settings, { worker: { lease: LEASE } });
  return inSandbox({ configure }, async (muster) => {
    await muster.expectSaid('create other count=1', 'succeeded');
    const results = [];
    for (let round = 1; round <= rounds; round++) {
      report(`round ${round} of ${rounds}, at a load of ${loadavg()[0]}`);
      results.push(await runOnce(muster, `big${round}`, megabytes));
    }
    return figuresOf(results, amount(megabytes, 'MB'), memoryOf(muster.processes[0].pid).peak);
  });
}

async function runOnce(muster, name, megabytes) {
  const { store, runs } = muster.services;
  const writeModule = (generation) =>
    writeInto(join(muster.dir, 'stacks/big'), {
      'stack.yaml': 'nodes:\n  app: { terraform: ./app, inputs: { value: x } }\n',
      'app/main.tf': ECHO.replace('default = 1', `default = ${generation}`),
    });
  writeModule(1);
  await writeFile(join(muster.dir, 'stacks/big/app/data'), await promisify(randomFill)(Buffer.alloc(megabytes * MB)));

  const result = { statusMs: [], leasesLost: 0 };
  async function say(text, status, as = 'dev') {
    let isOver = false;
    const asking = (async () => {
      for (; !isOver; await sleep(ASK_PAUSE_MS))
        result.statusMs.push(await timed(async () => assert.match((await muster.say('status other')).text, /other-1/)));
    })();
    const start = performance.now();
    const { run } = await muster.expectSaid(text, status, { as }).finally(() => {
      isOver = true;
    });
    const ms = performance.now() - start;
    await asking;
    result.leasesLost += (await runs.get(run)).workersLost;
    return { run, ms };
  }
  const storedMb = async () =>
    Object.values(await bytesByKind(store, (_, kind) => /^(chunk|plan$|revision$)/.test(kind))).reduce(
      (sum, bytes) => sum + bytes / MB,
      0,
    );

  result.deployMs = (await say(`deploy ${name} stack=big`, 'succeeded')).ms;
  result.storedMb = await storedMb();
  writeModule(2);
  const waiting = await say(`deploy ${name}`, 'awaiting-approval');
  result.waitingMb = (await storedMb()) - result.storedMb;
  await say(`approve ${waiting.run}`, 'succeeded', 'lead');
  await say(`approve ${(await say(`destroy ${name}`, 'awaiting-approval')).run}`, 'succeeded', 'lead');
  await eventually(async () => assert.equal(await store.redis.number('SCARD', store.key('chunks')), 0));
  return result;
}

function figuresOf(results, size, peakMb) {
  const of = (field) => results.flatMap((each) => each[field]);
  const middle = (what, field, rest, scale = 1) =>
    figure({ what, value: median(of(field)) / scale, samples: { [field]: of(field) }, ...rest });
  const statusMs = of('statusMs');
  return [
    middle(`Deploy of a module of ${size}`, 'deployMs', { unit: 's', goal: { atMost: 60 } }, 1000),
    figure({
      what: '`status` meanwhile: p99',
      value: percentile(statusMs, 0.99),
      unit: 'ms',
      goal: { under: 1000 },
      basis: `${statusMs.length} asked; median ${duration(median(statusMs))}, slowest ${duration(Math.max(...statusMs))}`,
    }),
    middle('Redis: that module', 'storedMb', { unit: 'MB' }),
    middle('Redis: a waiting plan, after an edit to it', 'waitingMb', { unit: 'MB' }),
    figure({ what: "The process's peak memory", value: peakMb, unit: 'MB' }),
    figure({
      what: `Leases of ${LEASE} lost`,
      value: of('leasesLost').reduce((a, b) => a + b),
      goal: { atMost: 0 },
    }),
  ];
}
