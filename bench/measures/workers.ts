// 1, 2 and 4 worker processes on creates that mostly wait, by the `local` cloud's `delay`. Throughput is runs over the
// time from the first command to the last run's end, and linear is that of one worker times their number. Each worker
// takes one run at a time, and the queue is given two for each at the start. All workers and machines share this host's
// cores, so the goal is judged with the join-up that needs the least of them, and Ansible's is shown beside it.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { amount, duration, figure, median } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { sideBySide } from '../support/timing.ts';
import { withWorkers } from '../support/workload.ts';

const FULL = { turns: 2, delaySeconds: 10 };
const TOY = { turns: 1, delaySeconds: 0.1 };
const BY_CLOUD_INIT = { join: 'cloud-init', broker: 'local-cloud-init', counts: [1, 2, 4], goal: { atLeast: 0.9 } };
const BY_ANSIBLE = { join: 'Ansible', broker: 'local', counts: [1, 4] };

const nameOf = (count) => `${count} worker${count === 1 ? '' : 's'}`;
const hostBusyMs = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);

export async function measure(plan) {
  if (plan.small) return compare(plan, { ...BY_CLOUD_INIT, ...TOY, counts: [1, 2] });
  return [
    ...(await compare(plan, { ...BY_CLOUD_INIT, ...FULL })),
    ...(await compare(plan, { ...BY_ANSIBLE, ...FULL })),
  ];
}

async function compare(plan, { join, broker, counts, goal, turns, delaySeconds }) {
  const configure = (settings) => {
    settings.defaultBroker = broker;
    settings.worker = { concurrency: 1 };
    settings.limits = { runsPerMinute: 1000 };
    settings.profiles.waiting = { settings: { delay: delaySeconds } };
  };
  const results = await inSandbox({ roles: ['bot'], configure }, (muster) => {
    const sideOf = (count) => (round) =>
      withWorkers(muster, count, () => throughput(muster, `w${count}r${round}`, count * turns));
    return sideBySide(plan, Object.fromEntries(counts.map((count) => [nameOf(count), sideOf(count)])));
  });

  const taking = (field, count) => results[nameOf(count)].map((each) => each[field]);
  const alone = taking('perMinute', 1);
  return counts.slice(1).map((count) => {
    const together = taking('perMinute', count);
    const each = `each waits ${delaySeconds} s and takes ${duration(median(taking('busyMs', count)))} of the host's processors`;
    return figure({
      what: `Throughput of ${nameOf(count)}, as a share of linear, joining by ${join}`,
      value: median(together) / (count * median(alone)),
      unit: '×',
      goal,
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
