// The bot's side of runners on a real Redis. A WebSocket client plays each machine.
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { decodeFrame, encodeFrame, FRAME, runnerIdOf, WINDOW_BYTES } from '../../../src/deployments/runners/frames.ts';
import { RunnerStream } from '../../../src/deployments/runners/stream.ts';
import { listen } from '../../../src/http/listener.ts';
import { joinHandlers } from '../../../src/provisioning/endpoint/handler.ts';
import { openEndpoint } from '../../provisioning/endpoint/support.ts';
import { eventually } from '../../support/installation.ts';

let front: Awaited<ReturnType<typeof openEndpoint>>;
let bot: Awaited<ReturnType<typeof startBot>>;

async function startBot() {
  const { handler, upgrade, close } = joinHandlers(front.services, pino({ level: 'silent' }));
  const listener = await listen({ host: '127.0.0.1', port: 0 }, handler, undefined, undefined, upgrade);
  return { listener, port: listener.server.address().port, stop: () => listener.close().then(close) };
}

beforeAll(async () => {
  front = await openEndpoint();
  bot = await startBot();
});
afterAll(async () => {
  await bot?.stop();
  await front?.stop();
});

async function create(name, count = 1) {
  await front.create(name, count);
  const machines = await front.machines(name);
  return Promise.all(machines.map(async (each) => ({ ...each, token: await front.passes.forRunner(each) })));
}

/** Connects as a machine that accepts every stream, and acknowledges nothing. */
async function dial({ name, token }, { port } = bot) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/join/${name}/runner`, {
    headers: { authorization: `Bearer ${token}` },
  });
  const frames = [];
  const send = (kind, stream, sequence, payload = '') =>
    socket.send(encodeFrame(kind, stream, sequence, Buffer.from(payload)));
  socket.on('message', (bytes) => {
    const frame = decodeFrame(bytes);
    frames.push(frame);
    if (frame.kind === FRAME.open) send(FRAME.open, frame.stream, 0);
  });
  await once(socket, 'ping');
  return { socket, frames, send, closed: once(socket, 'close') };
}

const open = (machine) =>
  RunnerStream.open(front.services.store.channels, runnerIdOf(machine), AbortSignal.timeout(60_000));

test.concurrent("a runner's token opens only its own channel, and ends with its instance", async () => {
  const [one, two] = await create('web', 2);
  const [{ token: joinToken }] = await front.invite('web', 2);
  for (const token of [two.token, joinToken, await front.passes.issue('heartbeat', 'web-1'), `${one.token}x`, ''])
    await expect(dial({ name: 'web-1', token })).rejects.toThrow('401');
  expect((await front.call('web-1', 'script', one.token)).status).toBe(401);
  expect((await front.call('web-1', 'heartbeat', one.token, '')).status).toBe(401);

  const [first, second] = [await dial(one), await dial(two)];
  const stream = await open(one);
  const id = first.frames[0].stream;
  second.send(FRAME.data, id, 1, 'from another machine');
  second.socket.ping();
  await once(second.socket, 'pong');
  first.send(FRAME.data, id, 1, 'its own');
  first.send(FRAME.close, id, 2);
  expect([await text(stream), second.frames]).toEqual(['its own', []]);

  await front.record('web', { replaced: true });
  await first.closed;
  await expect(dial(one)).rejects.toThrow('401');
});

test.concurrent('a lost frame ends the stream on both sides', async () => {
  const [machine] = await create('lossy');
  const { frames, send } = await dial(machine);
  const stream = await open(machine);
  send(FRAME.data, frames[0].stream, 2, 'after a gap');
  await expect(text(stream)).rejects.toThrow('lost');
  await eventually(() => expect(frames.at(-1).kind).toBe(FRAME.close));
});

test.concurrent('a worker sends one window to a machine that does not read, and accepts no more from one', async () => {
  const [machine] = await create('slow');
  const { frames, send } = await dial(machine);
  const stream = await open(machine);
  stream.write(Buffer.alloc(10 * WINDOW_BYTES));
  // A keepalive follows whatever could be sent.
  await eventually(() => expect(frames.at(-1).kind).toBe(FRAME.ack));
  const data = frames.filter(({ kind }) => kind === FRAME.data);
  expect(Buffer.concat(data.map(({ payload }) => payload)).length).toBe(WINDOW_BYTES);

  for (let sequence = 1; sequence <= 20; sequence++) send(FRAME.data, frames[0].stream, sequence, 'x'.repeat(60_000));
  expect((await once(stream, 'error'))[0].message).toContain('broke the protocol');
});

test.concurrent('a copy that waits for its window ends when the machine closes the stream', async () => {
  const [machine] = await create('closing');
  const { frames, send } = await dial(machine);
  const stream = await open(machine);
  stream.resume().write(Buffer.alloc(10 * WINDOW_BYTES));
  send(FRAME.close, frames[0].stream, 1);
  await eventually(() => expect(stream.destroyed).toBe(true));
});

test('a new connection on another bot replaces the old one, and outlives its listener', async () => {
  const [machine] = await create('moved');
  const other = await startBot();
  onTestFinished(other.stop);
  const old = await dial(machine);
  const cut = text(await open(machine));
  const current = await dial(machine, other);
  await Promise.all([old.closed, cut]);

  await other.listener.close();
  (await open(machine)).end('still here');
  await eventually(() => expect(current.frames.map(({ payload }) => String(payload))).toContain('still here'));
});

test('runners are reachable again after Redis has dropped its subscribers', async () => {
  const [machine] = await create('dropped');
  await dial(machine);
  await front.services.store.redis.call('CLIENT', 'KILL', 'TYPE', 'pubsub');
  await eventually(async () => (await open(machine)).destroy());
});

test('one proxy can bring more runners than an address may have other connections', async () => {
  const machines = await create('many', 600);
  for (const machine of machines) await dial(machine);
  expect((await fetch(`http://127.0.0.1:${bot.port}/`)).status).toBe(404);
});

test("the worker's loopback port serves only a caller who can read its secret", async () => {
  const [machine] = await create('guarded');
  const { frames } = await dial(machine);
  const folder = mkdtempSync(join(front.services.config().folder, 'ssh-'));
  const [port, secretFile] = (await front.services.runners.proxy(folder)).slice(-2);
  const call = (secret) => {
    const socket = connect(Number(port), '127.0.0.1');
    socket.write(`${secret}${runnerIdOf(machine)}`);
    return socket;
  };
  expect([await text(call('0'.repeat(32))), frames]).toEqual(['', []]);
  const allowed = call(readFileSync(secretFile, 'utf8').trim());
  await eventually(() => expect(frames[0].kind).toBe(FRAME.open));
  allowed.destroy();
  await eventually(() => expect(frames.at(-1).kind).toBe(FRAME.close));
});
