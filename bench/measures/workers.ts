// 1, 2 and 4 worker processes on creates that mostly wait, by the `local` cloud's `delay`. Throughput is runs over the
// time from the first command to the last run's end, and linear is that of one worker times their number. The queue is
// given two runs for each worker at the start. Here all workers and machines share one host's cores, where a team would
// add hosts, so each worker takes one run at a time and the machines join by cloud-init, which costs the least.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { amount, duration, figure, median } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide } from '../support/timing.ts';
import { withWorkers } from '../support/workload.ts';

const FULL = { counts: [1, 2, 4], turns: 2, delaySeconds: 10 };
const TOY = { counts: [1, 2], turns: 1, delaySeconds: 0.1 };

const nameOf = (count) => `${count} worker${count === 1 ? '' : 's'}`;
const hostBusyMs = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);

export async function measure({ rounds, small, report }) {
  const { counts, turns, delaySeconds } = small ? TOY : FULL;
  const configure = (settings) => {
    settings.defaultBroker = 'local-cloud-init';
    settings.worker = { concurrency: 1 };
    settings.limits = { runsPerMinute: 1000 };
    settings.profiles.waiting = { settings: { delay: delaySeconds } };
  };
  const results = await inSandbox({ roles: ['bot'], configure }, (muster) => {
    const sideOf = (count) => (round) =>
      withWorkers(muster, count, () => throughput(muster, `w${count}r${round}`, count * turns));
    return sideBySide({ rounds, report }, Object.fromEntries(counts.map((count) => [nameOf(count), sideOf(count)])));
  });

  const taking = (field, count) => results[nameOf(count)].map((each) => each[field]);
  const alone = taking('perMinute', 1);
  return counts.slice(1).map((count) => {
    const together = taking('perMinute', count);
    const each = `each waits ${delaySeconds} s and takes ${duration(median(taking('busyMs', count)))} of the host's processors`;
    return figure({
      what: `Throughput of ${nameOf(count)}, as a share of linear`,
      value: median(together) / (count * median(alone)),
      unit: '×',
      goal: { atLeast: 0.9 },
      basis: `${amount(median(together))} and ${amount(median(alone))} runs a minute; ${each}`,
      samples: { [nameOf(count)]: together, [nameOf(1)]: alone },
    });
  });
}

async function throughput(muster, prefix, total) {
  const busyBefore = hostBusyMs();
  const start = Date.now();
  const create = async (name) => {
    const { run } = await muster.expectSaid(`create ${name} count=1 profile=waiting`, 'succeeded');
    const { endedAt, outcome } = await muster.services.runs.get(run);
    assert(outcome.machines[0].joined && muster.inCloud(name).length === 1, `${name} has no machine that joined`);
    return endedAt;
  };
  const ends = await Promise.all(Array.from({ length: total }, (_, at) => create(`${prefix}n${at}`)));
  return { perMinute: (total * 60_000) / (Math.max(...ends) - start), busyMs: (hostBusyMs() - busyBefore) / total };
}
