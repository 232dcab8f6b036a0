import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { givingWay, requestsGiveWay } from '../../../src/web/give-way.ts';

test('other work gets a turn between any two reads, however many wait', async () => {
  let done = 0;
  const reads = Array.from({ length: 200 }, () => givingWay(async () => done++));
  const seen = new Set([0]);
  while (done < 200) seen.add(await nextTurn().then(() => done));
  expect(seen.size).toBe(201);
  expect(await Promise.all(reads)).toHaveLength(200);
});

test('reads that hang or fail do not stop the others', async () => {
  for (let count = 0; count < 20; count++) givingWay(() => new Promise(() => {}));
  await expect(givingWay(() => Promise.reject(new Error('Redis is down')))).rejects.toThrow('Redis is down');
  expect(await givingWay(async () => 'read')).toBe('read');
});

test("an account's first commands start at once, and the rest give way", async () => {
  const started = [];
  const middleware = requestsGiveWay();
  const send = (id) =>
    middleware({ req: { method: 'POST' }, var: { caller: { sender: { platform: 'token', id } } } }, async () => {
      started.push(id);
      await nextTurn();
    });
  const sent = [...Array(10).fill('flood'), 'other'].map(send);
  expect(started).toEqual(['flood', 'flood', 'other']);
  await Promise.all(sent);
  expect(started).toHaveLength(11);
  send('flood');
  expect(started).toHaveLength(12);
});
