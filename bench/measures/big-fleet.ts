// Two sandboxes, each with a real bot and worker, hold copies of what real runs on the `local` broker stored: 100
// deployments and 100 finished runs in one, 10,000 and 100,000 in the other. In both, 5% of deployments have a run that
// awaits approval and 2% one that is queued. Each question has an answer of the same length in both, and a round's time
// is the mean of 20 askings. Autocomplete has no terminal form, so it is asked of the bot's listener in this process.
// Drift checks are off, as the copies' machines do not exist: quick-drift measures those. The bytes in Redis are those
// of real clusters on the AWS broker.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { loadCommands } from '../../src/bot/command.ts';
import { createListener } from '../../src/bot/dispatch.ts';
import { eventually } from '../../test/support/installation.ts';
import { amount, figure, ratio } from '../figure.ts';
import { inSandbox } from '../support/sandbox.ts';
import { configure, modelOf, RARE, runId, seed } from '../support/seeded-fleet.ts';
import { indexBytes, storedBytes } from '../support/stored-bytes.ts';
import { sideBySide, timed } from '../support/timing.ts';
import { processorTimeOf } from '../support/workload.ts';

const PAGE = 100;

async function listing({ muster }, text, rows, options = {}) {
  const { data } = await muster.expectSaid(text, 'succeeded', options);
  assert.equal(data.deployments.length, rows, text);
}

const QUESTIONS = {
  '`list`': (site) => listing(site, 'list', PAGE),
  '`list`, last page': (site) => listing(site, `list page=${site.names.length / PAGE}`, PAGE),
  '`list` by someone who sees one broker': (site) => listing(site, 'list', RARE, { as: 'guest' }),
  '`list status=drifted`': (site) => listing(site, 'list status=drifted', RARE),
  '`list owner=sre`': (site) => listing(site, 'list owner=sre', RARE),
  async '`status NAME`'({ muster, names }, turn) {
    const name = names.at(-1 - turn);
    assert.equal((await muster.expectSaid(`status ${name}`, 'succeeded')).data.deployment.name, name);
  },
  async '`status RUN`'({ muster }, turn) {
    assert.equal((await muster.expectSaid(`status ${runId(turn)}`, 'succeeded')).data.run.id, runId(turn));
  },
  async 'Autocomplete of `status`'({ listener }) {
    const sender = { platform: 'terminal', id: 'dev', name: 'dev', groups: [] };
    const values = await listener.suggest({ sender, channel: 'ops', command: 'status', arg: 'name', typed: '' });
    assert.equal(values.length, 25);
  },
};

export async function measure({ rounds, small, report }) {
  report('making real clusters');
  const { model, bytes } = await inSandbox({}, (muster) => realRecords(muster, small));
  const sizes = [
    { deployments: 100, runs: 100 },
    small ? { deployments: 200, runs: 400 } : { deployments: 10_000, runs: 100_000 },
  ];
  const options = { configure, roles: [] };

  return inSandbox(options, (one) =>
    inSandbox(options, async (other) => {
      report(`copying them to ${amount(sizes[1].deployments)} deployments and ${amount(sizes[1].runs)} runs`);
      const [few, many] = await Promise.all([one, other].map((muster, at) => open(muster, model, sizes[at])));
      const figures = [];
      for (const [what, ask] of Object.entries(QUESTIONS)) {
        report(what);
        figures.push(await compare(what, ask, { few, many }, { rounds, askings: small ? 1 : 20 }));
      }
      return [...figures, ...(await idleCpu(many, small ? 300 : 10_000)), ...bytes, await indexBytes(other.services)];
    }),
  );
}

async function realRecords(muster, small) {
  const { expectSaid, services } = muster;
  // The AWS provider alone waits 10 s for an instance, which a toy run cannot spare.
  const broker = small ? 'local' : 'aws';
  const create = async (words) => (await expectSaid(`create ${words}`, 'succeeded')).run;
  const sized = await Promise.all([`trio count=3 broker=${broker}`, `sextet count=6 broker=${broker}`].map(create));
  const bytes = await storedBytes(services, sized);

  return { model: await modelOf(muster, small ? sized[0] : await create('specimen count=3')), bytes };
}

/** Seeds a sandbox, starts its bot and worker, and waits until they have caught up. */
async function open(muster, model, size) {
  const { services } = muster;
  await services.deployments.nameIndex.markFilled();
  const names = await seed(services, model, size);
  const [bot, worker] = await Promise.all([
    muster.serve('bot'),
    muster.serve('worker', {}, ['--brokers', 'local,team']),
  ]);
  await eventually(async () => assert.equal((await services.marks.backlog('terminal')).cards, 0));
  const listener = createListener(services, await loadCommands(), pino({ level: 'silent' }));
  return { muster, names, listener, bot, worker, label: amount(size.deployments) };
}

async function compare(what, ask, { few, many }, { rounds, askings }) {
  const meanOf = (site) => async () => {
    const total = await timed(async () => {
      for (let turn = 0; turn < askings; turn++) await ask(site, turn);
    });
    return total / askings;
  };
  const sides = { few: meanOf(few), many: meanOf(many) };
  for (const warmUp of Object.values(sides)) await warmUp();
  const times = await sideBySide({ rounds, report() {} }, sides);
  return ratio({
    what: `${what}, with ${many.label} deployments against ${few.label}`,
    of: [`with ${many.label}`, times.many],
    to: [`with ${few.label}`, times.few],
    goal: { atMost: 2 },
  });
}

async function idleCpu({ bot, worker, label }, forMs) {
  const before = [bot, worker].map(({ pid }) => processorTimeOf(pid));
  await sleep(forMs);
  return [bot, worker].map((served, at) =>
    figure({
      what: `Idle ${served.role}'s use of one core, with ${label} deployments`,
      value: (100 * (processorTimeOf(served.pid) - before[at])) / forMs,
      unit: '%',
      basis: `over ${amount(forMs / 1000, 's')}, with no drift checks`,
    }),
  );
}
