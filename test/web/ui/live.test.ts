import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { coalesced, follow, watch } from '../../../src/web/ui/live.ts';

beforeEach(() => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

const change = (parts = {}) => ({ all: false, deployments: [], runs: [], ...parts });

/** A stream that sends its first event, and then stays open in silence until it is aborted. */
const stream = (signal) =>
  new Response(
    new ReadableStream({
      start(controller) {
        controller.enqueue(Buffer.from(`event: change\ndata: ${JSON.stringify(change({ all: true }))}\n\n`));
        signal.addEventListener('abort', () => controller.error(signal.reason));
      },
    }),
  );

function following(open) {
  const [listener, stop] = [{ onChange: vi.fn(), onStatus: vi.fn() }, new AbortController()];
  follow(open, listener, stop.signal);
  return { ...listener, stop: () => stop.abort() };
}

test('a page outlasts an hour of 502 with few requests, says that it is not live, and then reads again', async () => {
  const open = vi.fn(async () => new Response('', { status: 502 }));
  const { onChange, onStatus, stop } = following(open);
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(open.mock.calls.length).toBeLessThan(500);
  expect(onStatus).toHaveBeenLastCalledWith(false);
  expect(onChange).not.toHaveBeenCalled();

  open.mockImplementation(async (signal) => stream(signal));
  await vi.advanceTimersByTimeAsync(15_000);
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledWith(change({ all: true })));
  expect(onStatus).toHaveBeenLastCalledWith(true);
  stop();
});

test('a stream that has gone silent is replaced', async () => {
  const open = vi.fn(async (signal) => stream(signal));
  const { onChange, stop } = following(open);
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledOnce());
  await vi.advanceTimersByTimeAsync(26_000);
  await vi.waitFor(() => expect(onChange).toHaveBeenCalledTimes(2));
  expect(open.mock.calls.map(([signal]) => signal.aborted)).toEqual([true, false]);
  stop();
});

test('a refusal makes the page read again once, to find that its role has gone', async () => {
  const { onChange, stop } = following(async () => new Response('', { status: 403 }));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(onChange.mock.calls).toEqual([[change({ all: true })]]);
  stop();
});

test.each([
  [{ deployment: 'web' }, change({ deployments: ['web'] }), 1],
  [{ deployment: 'web' }, change({ deployments: ['db'] }), 0],
  [{ run: 'r-1' }, change({ deployments: ['web'], runs: ['r-2'] }), 0],
  [{ run: 'r-1' }, change({ all: true }), 1],
  [{}, change({ deployments: ['db'] }), 1],
])('for %j, a burst of %j causes %i reads', (topic, event, reads) => {
  const read = vi.fn();
  const { onChange } = coalesced(topic, read);
  for (let count = 0; count < 100; count++) onChange(event);
  vi.runAllTimers();
  expect(read).toHaveBeenCalledTimes(reads);
});

test('changes that never pause are read at a steady rate, and the last is not lost', () => {
  const read = vi.fn();
  const { onChange } = coalesced({ deployment: 'web' }, read);
  for (let count = 0; count < 600; count++) {
    vi.advanceTimersByTime(100);
    onChange(change({ all: true }));
  }
  expect(read.mock.calls.length).toBeGreaterThan(40);
  expect(read.mock.calls.length).toBeLessThanOrEqual(60);
  read.mockClear();
  vi.runAllTimers();
  expect(read).toHaveBeenCalledOnce();
});

test('a tab has one stream for all that it shows, and none while it is hidden', () => {
  const document = Object.assign(new EventTarget(), { hidden: false });
  const fetch = vi.fn(async (_, { signal }) => stream(signal));
  vi.stubGlobal('document', document).stubGlobal('fetch', fetch);
  const open = () => fetch.mock.calls.filter(([, { signal }]) => !signal.aborted).length;
  const setHidden = (hidden) => Object.assign(document, { hidden }).dispatchEvent(new Event('visibilitychange'));

  const stops = [{}, { deployment: 'web' }, { run: 'r-1' }].map((topic) => watch(topic, () => {}));
  expect(open()).toBe(1);
  setHidden(true);
  expect(open()).toBe(0);
  setHidden(false);
  expect(open()).toBe(1);
  for (const stop of stops) stop();
  expect(open()).toBe(0);
});
