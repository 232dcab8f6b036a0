// The feed of changes and the streams, on a real Redis and a real listener. The caller is whoever a header names.
import { once } from 'node:events';
import { get } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { createParser } from 'eventsource-parser';
import { Hono } from 'hono';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { NO_DRIFT } from '../../../src/deployments/drift/drift.ts';
import { listen } from '../../../src/http/listener.ts';
import { eventRoutes } from '../../../src/web/api/events.ts';
import { errorHandler } from '../../../src/web/errors.ts';
import { streamEvents } from '../../../src/web/stream.ts';
import { documentedRules, PASSWORD } from '../../operate/servers.ts';
import { bareRedis, silent } from '../../store/backup/redis.ts';
import { eventually } from '../../support/installation.ts';

const ANN = { platform: 'terminal', id: 'ann', name: 'ann' };
const HOME = { platform: 'terminal', channel: 'ops' };
const CROWD = Array.from({ length: 10 }, (_, at) => `user${at}`);

let redis: Awaited<ReturnType<typeof bareRedis>>;
beforeAll(async () => {
  redis = await bareRedis();
});
afterAll(() => redis.stop());

const recordOf = (name, more = {}) => ({
  ...{ name, id: `id-${name}`, broker: 'local', home: HOME, createdBy: ANN, createdAt: 1, generation: 1 },
  ...{ spec: { count: 1, profiles: [], settings: {} }, machines: [], resources: [], ...more },
});

async function start({ settings = {}, prefix = undefined, source = undefined } = {}) {
  const roles = [
    { role: 'viewer', to: ['ann', ...CROWD].map((id) => `terminal:${id}`) },
    { role: 'viewer', to: ['terminal:bob'], deployments: ['web*'] },
  ];
  const services = await redis.site({ prefix, settings: { roles, ...settings } });
  const parts = { services, commands: [], log: silent };
  const app = new Hono()
    .use((c, next) => {
      const caller = { sender: { ...ANN, id: c.req.header('as'), groups: [] }, channel: 'ops' };
      c.set('caller', caller);
      c.set('reauthenticate', async () => caller);
      return next();
    })
    .route('/', eventRoutes(parts))
    .get('/own', (c) => streamEvents(c, parts, source))
    .onError(errorHandler(silent));
  const handler = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const { server, close } = await listen({ host: '127.0.0.1', port: 0 }, handler);
  onTestFinished(() => server.listening && close());

  async function request(as, path = '/events', method = 'GET') {
    const options = { host: '127.0.0.1', port: server.address().port, path, method, headers: { as }, agent: false };
    const [response] = await once(get(options), 'response');
    return response.on('error', () => {});
  }
  async function open(as, path?) {
    const [response, events] = [await request(as, path), []];
    const parser = createParser({ onEvent: ({ event, data }) => events.push({ event, ...JSON.parse(data) }) });
    response.setEncoding('utf8').on('data', (text) => parser.feed(text));
    const named = () => events.flatMap(({ deployments = [] }) => deployments);
    const hears = (name) => eventually(() => expect(named()).toContain(name));
    return { response, events, named, hears };
  }
  const write = (change) => services.store.transact(change);
  const put = (name, more?) => write((tx) => services.deployments.put(tx, recordOf(name, more)));
  /** Opens a stream, and returns once the feed is being followed, with the events so far dropped. */
  async function follow(as, path?) {
    const stream = await open(as, path);
    await eventually(async () => {
      await put('web');
      expect(stream.named()).toContain('web');
    });
    await write((tx) =>
      services.runs.save(tx, {
        id: 'r-ready',
        deployment: 'web',
        broker: 'local',
        announced: true,
        place: HOME,
        request: { action: 'scale' },
        status: 'failed',
        createdAt: 1,
        edition: 0,
      }),
    );
    await eventually(() => expect(stream.events.at(-1).runs).toContain('r-ready'));
    stream.events.length = 0;
    return stream;
  }
  return { services, request, open, follow, write, put, close };
}

test('a stream names only what its caller may see, and only its deployment if it has one', async () => {
  const { services, request, follow, write, put } = await start();
  const narrowed = await follow('ann', '/events?deployment=web');
  const bob = await follow('bob');
  expect(bob.response.headers).toMatchObject({ 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  const freeze = { reason: 'sale', by: ANN, place: HOME, setAt: 1 };
  await put('payroll');
  await write((tx) => services.freezes.add(tx, { ...freeze, id: 'one', deployment: 'payroll', broker: 'local' }));
  await write((tx) => services.runs.openAutomatic(tx, recordOf('payroll'), { action: 'heal' }, 'heal payroll'));
  const run = await write((tx) => services.runs.openAutomatic(tx, recordOf('web-2'), { action: 'heal' }, 'heal web-2'));
  await bob.hears('web-2');
  expect(bob.events).toEqual([{ event: 'change', all: false, deployments: ['web-2'], runs: [run.id] }]);

  await write((tx) => services.freezes.add(tx, { ...freeze, id: 'all' }));
  await eventually(() => expect(narrowed.events.at(-1).all).toBe(true));
  expect(narrowed.named().filter((name) => name !== 'web')).toEqual([]);
  expect((await request('bob', '/events?deployment=payroll')).statusCode).toBe(403);
});

test('a background check wakes nobody unless it finds something', async () => {
  const { services, follow, write, put } = await start();
  const healing = { every: 1000, dueAt: 1, attempts: {}, told: [] };
  await put('db', { drift: { ...NO_DRIFT, checkedAt: 1 }, healing });
  const stream = await follow('ann');
  const check = (drift) =>
    write(async (tx) => {
      const db = await services.deployments.get('db', tx);
      services.deployments.put(tx, { ...db, drift: { ...db.drift, ...drift }, healing: { ...healing, dueAt: 2 } });
      await services.runs.openAutomatic(tx, db, { action: 'check' }, 'drift check db');
    });
  await check({ checkedAt: 2, error: undefined });
  await put('later');
  await stream.hears('later');
  expect(stream.named()).toEqual(['later']);
  await check({ error: { problem: 'No credentials.', notices: [] } });
  await stream.hears('db');
});

test('the feed needs no publish or subscribe, and has what was written while its reader was cut off', async () => {
  const writer = await redis.site({ prefix: 'muster' });
  const acl = (...rules) => writer.store.redis.call('ACL', 'SETUSER', 'released', ...rules);
  await acl(...documentedRules('muster'), 'resetchannels', '-@pubsub');
  const url = redis.url.replace('//', `//released:${PASSWORD}@`);
  const { follow } = await start({ settings: { redis: { url, prefix: 'muster' } } });
  const stream = await follow('ann');

  await acl('off');
  await writer.store.redis.call('CLIENT', 'KILL', 'USER', 'released');
  await writer.store.transact((tx) => writer.deployments.put(tx, recordOf('missed')));
  await acl('on');
  await stream.hears('missed');
});

test('more changes than the feed keeps are reported as a change of everything', async () => {
  const { services, follow, write } = await start();
  const stream = await follow('bob');
  await write((tx) => {
    for (const name of ['web-2', ...Array.from({ length: 600 }, (_, at) => `db-${at}`)])
      services.deployments.put(tx, recordOf(name));
  });
  await eventually(() => expect(stream.events).toEqual([{ event: 'change', all: true, deployments: [], runs: [] }]));
});

test('nothing is prepared for a reader that does not read', async () => {
  let prepared = 0;
  const large = [{ event: 'large', data: 'x'.repeat(16_000_000) }];
  const { request, follow, put } = await start({
    source: { wants: () => true, events: () => (++prepared ? large : []) },
  });
  await request('ann', '/own');
  const quick = await follow('ann');
  for (let count = 0; count < 8; count++) {
    await put(`db-${count}`);
    await quick.hears(`db-${count}`);
  }
  // The streams between the source and the socket each hold one event.
  expect(prepared).toBeLessThanOrEqual(4);
});

test('streams through a proxy leave room for its other requests, are limited for each caller, and stop with the listener', async () => {
  const { request, close } = await start();
  const streams = [];
  expect((await request(CROWD[0], '/events', 'HEAD')).statusCode).toBe(200);
  for (const as of CROWD) streams.push(...(await Promise.all(Array.from({ length: 64 }, () => request(as)))));
  expect(streams.map(({ statusCode }) => statusCode)).toEqual(Array(640).fill(200));
  expect((await request(CROWD[0])).statusCode).toBe(429);
  streams.shift().destroy();
  await eventually(async () => expect((await request(CROWD[0])).statusCode).toBe(200));

  const ended = streams.map((each) => new Promise((resolve) => each.resume().on('close', resolve)));
  await Promise.all([close(), ...ended]);
});
