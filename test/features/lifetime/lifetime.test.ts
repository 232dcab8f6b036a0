import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { maintainLifetimes } from '../../../src/features/lifetime/worker.ts';
import { extendLifetime } from '../../../src/policy/lifetimes.ts';
import { createServices } from '../../../src/runs/services.ts';
import { sweep } from '../../../src/runs/sweep.ts';
import { eventually, install } from '../../support/installation.ts';
import { consoleOf } from '../drift/support.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

let muster: Awaited<ReturnType<typeof install>>;
beforeAll(async () => {
  muster = await install({
    configure(settings) {
      const { brokers } = settings;
      settings.prices = { local: { 'local.small': 10, 'local.medium': 20.5 } };
      brokers.lab = {
        ...structuredClone(brokers.local),
        policy: { defaultTtl: '4h', maxTtl: '1d', destroyOnExpiry: true },
      };
      brokers.thrifty = { ...structuredClone(brokers.local), policy: { approveAboveMonthlyCost: 25 } };
    },
  });
});
afterAll(() => muster.stop());

/** A worker that has just started, and whose clock shows this time. */
const servicesAt = (time) =>
  createServices({
    config: muster.services.config,
    store: muster.services.store,
    now: () => time,
    offer: async () => {},
  });
const threeWorkersAt = (time) => Promise.all([1, 2, 3].map(() => maintainLifetimes(servicesAt(time))));
const endOf = async (name) => (await muster.services.deployments.get(name)).lifetime.endsAt;
const openRuns = (name) => muster.services.runs.unfinished(name);
const cards = async (words) => (await muster.messages()).filter(({ text }) => text.includes(words));
const cardWith = (words) =>
  eventually(async () => {
    const found = await cards(words);
    expect(found).toHaveLength(1);
    return found[0];
  });

async function destroyAskedAt(time, name) {
  await threeWorkersAt(time);
  const runs = await openRuns(name);
  expect(runs).toMatchObject([{ command: `destroy ${name}` }]);
  return { ...(await muster.outcome(runs[0].id)), run: runs[0].id };
}

test('a cluster is warned of once, extended, asked about daily across a restart, and destroyed', async () => {
  await muster.expectSaid('create web ttl=2 days', 'succeeded');
  const first = await endOf('web');
  expect((await muster.say('status web')).text).toContain('Lifetime');
  expect((await muster.say('list')).data.deployments).toMatchObject([{ endsAt: new Date(first).toISOString() }]);

  await threeWorkersAt(first - 2 * HOUR);
  expect((await muster.services.deployments.get('web')).lifetime.warning).toBeUndefined();
  await threeWorkersAt(first - 30 * MINUTE);
  await threeWorkersAt(first - 10 * MINUTE);
  expect(JSON.stringify(await cardWith('The lifetime of web is ending'))).toContain('extend web ttl=2d');

  const withdrawn = await destroyAskedAt(first, 'web');
  expect(withdrawn.status).toBe('awaiting-approval');
  expect(withdrawn.text).toContain('The lifetime of web ended');
  expect((await muster.expectSaid('extend web ttl=90m', 'succeeded')).text).toContain('is withdrawn');
  await muster.expectSaid(`approve ${withdrawn.run}`, 'refused', { as: 'lead' });
  await cardWith('web was extended');
  const end = await endOf('web');
  expect(end - first).toBe(90 * MINUTE);

  await threeWorkersAt(end - MINUTE);
  muster.processes[0].signal('SIGKILL');
  await muster.processes[0].exit();
  await muster.serve();
  const rejected = await destroyAskedAt(end, 'web');
  await muster.say(`reject ${rejected.run}`, { as: 'lead' });
  await threeWorkersAt(end + 23 * HOUR);
  expect(await openRuns('web')).toEqual([]);

  const grow = await muster.expectSaid('update web size=large', 'awaiting-approval');
  await threeWorkersAt(end + 24 * HOUR);
  expect(await openRuns('web')).toMatchObject([{ id: grow.run, status: 'awaiting-approval' }]);
  await muster.say(`reject ${grow.run}`);

  const ignored = await destroyAskedAt(end + 25 * HOUR, 'web');
  await sweep(servicesAt(end + 49 * HOUR));
  expect((await muster.services.runs.get(ignored.run)).status).toBe('expired');
  const last = await destroyAskedAt(end + 49 * HOUR, 'web');
  expect(muster.inCloud('web')).toEqual(['web-1']);
  await muster.expectSaid(`approve ${last.run}`, 'succeeded', { as: 'lead' });
  expect(muster.inCloud('web')).toEqual([]);
  await cardWith('web is gone');
  expect(await muster.services.deployments.lifetimesDue(end + 1000 * HOUR, 10)).toEqual([]);
});

test('where expiry alone is enough, protection and a last-moment extension still win', async () => {
  expect((await muster.expectSaid('create tmp broker=lab ttl=1w', 'refused')).text).toContain('ttl=1d or less');
  await muster.expectSaid('create tmp broker=lab', 'succeeded');
  const end = await endOf('tmp');
  await muster.expectSaid('protect tmp', 'succeeded', { as: 'admin' });
  await threeWorkersAt(end);
  expect(await openRuns('tmp')).toEqual([]);

  await muster.expectSaid('protect tmp off=true', 'succeeded', { as: 'admin' });
  await threeWorkersAt(end + HOUR);
  expect(await openRuns('tmp')).toEqual([]);
  expect((await cardWith('The lifetime of tmp is ending')).text).toContain('with no approval');

  // The extension commits only while the run is planning, since it watches the run's record.
  const late = servicesAt(await endOf('tmp'));
  await maintainLifetimes(late);
  const [{ id }] = await openRuns('tmp');
  const by = { platform: 'terminal', id: 'dev', name: 'dev' };
  const extendWhilePlanning = () =>
    late.store.transact(async (tx) => {
      expect((await late.runs.get(id, tx)).status).toBe('running');
      await extendLifetime(late, tx, await late.deployments.get('tmp', tx), { lengthMs: HOUR, by });
    });
  await vi.waitFor(extendWhilePlanning, { interval: 2, timeout: 60_000 });
  expect((await muster.outcome(id)).status).toBe('cancelled');
  expect(muster.inCloud('tmp')).toEqual(['tmp-1']);

  expect((await muster.expectSaid('extend tmp ttl=1d', 'succeeded')).text).toContain('no more than 1d');
  await threeWorkersAt((await endOf('tmp')) - MINUTE);
  expect((await destroyAskedAt(await endOf('tmp'), 'tmp')).status).toBe('succeeded');
  expect(muster.inCloud('tmp')).toEqual([]);
});

test('whoever gives a deployment its lifetime cannot approve its end, which destroyOnExpiry does not cover', async () => {
  await muster.expectSaid('create old', 'succeeded');
  muster.edit((settings) => Object.assign(settings, { policy: { destroyOnExpiry: true } }));
  await muster.expectSaid('extend old ttl=1d', 'succeeded', { as: 'admin' });
  await muster.expectSaid('extend old ttl=1m', 'succeeded', { as: 'lead' });
  const { run, status, text } = await destroyAskedAt(await endOf('old'), 'old');
  expect(status).toBe('awaiting-approval');
  expect(text).toContain('This counts as asked for by admin.');
  const own = await muster.expectSaid(`approve ${run}`, 'refused', { as: 'admin' });
  expect(own.text).toContain('You set the lifetime of old');
  expect(muster.inCloud('old')).toEqual(['old-1']);
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
  muster.edit((settings) => Object.assign(settings, { policy: {} }));
});

test('a machine that is adopted under a lifetime is not destroyed on the word of whoever adopted it', async () => {
  await muster.expectSaid('create bin broker=lab', 'succeeded');
  consoleOf(muster).addStray('precious', 'bin-1');
  await muster.expectSaid('drift adopt bin instance=precious', 'succeeded', { as: 'lead' });
  const { run, status } = await destroyAskedAt(await endOf('bin'), 'bin');
  expect(status).toBe('awaiting-approval');
  await muster.expectSaid(`approve ${run}`, 'refused', { as: 'lead' });
  await muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'sre' });
});

test('a plan shows its cost, and waits when that is above the limit or unknown', async () => {
  const made = await muster.expectSaid('create db broker=thrifty count=2', 'succeeded');
  expect(made.data.monthlyCost).toEqual({ before: 0, after: 20 });
  expect((await muster.expectSaid('extend db ttl=1s', 'refused')).text).toContain('no lifetime to extend');

  const grow = await muster.expectSaid('scale db count=3', 'awaiting-approval');
  expect(grow.text).toContain('$20.00 before, $30.00 after');
  expect(grow.text).toContain('policy.approveAboveMonthlyCost');
  const resize = await muster.expectSaid('update db size=medium preview=true', 'succeeded');
  expect(resize.text).toContain('$20.00 before, $41.00 after');

  const unknown = await muster.expectSaid('create big broker=thrifty size=large', 'awaiting-approval');
  expect(unknown.text).toContain('unknown after. There is no price for local.large');
  await muster.expectSaid(`approve ${unknown.run}`, 'succeeded', { as: 'lead' });
  const { text, data } = await muster.say('list');
  expect(text).toMatch(/big .*unknown/);
  expect(text).toMatch(/db .*\$20\.00/);
  expect(data.deployments).toMatchObject([
    { name: 'big', monthlyCost: null },
    { name: 'db', monthlyCost: 20, endsAt: null },
  ]);
});
