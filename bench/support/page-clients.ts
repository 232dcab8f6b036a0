// A process that stands in for open pages. Each holds its stream and reads again with the pages' own live.ts.
// It is sent `{ base, pages }`, and answers once every page is live. To the next message it answers with its counts.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { coalesced, follow } from '../../src/web/ui/live.ts';

const LOG_PAUSE_MS = 1500;
const OPENED_AT_ONCE = 20;

const [{ base, pages }] = await once(process, 'message');
const counts = { readMs: [], faults: [], events: 0, streams: 0 };

async function open({ cookie, reads, logOf }) {
  const request = (path, signal?) => fetch(base + path, { headers: { cookie }, signal });
  async function read(path) {
    const start = performance.now();
    try {
      const response = await request(path);
      const body = await response.json();
      if (!response.ok) throw new Error(body.problem);
      counts.readMs.push(performance.now() - start);
      return body;
    } catch (error) {
      counts.faults.push(`${path}: ${error.cause ?? error.message}`);
    }
  }

  // As in `useApi`, a path has one request under way, and at most one more that waits for it.
  function reader(path) {
    let [isReading, isOutdated] = [false, false];
    return async function reload() {
      isOutdated = isReading;
      if (isReading) return;
      isReading = true;
      await read(path);
      isReading = false;
      if (isOutdated) reload();
    };
  }
  const listeners = reads.map(({ path, topic }) => coalesced(topic, reader(path)));
  const readMe = reader('/me');
  for (const { path } of reads) await read(path);

  await new Promise((resolve) => {
    function onChange(change) {
      counts.events++;
      if (change.all) readMe();
      for (const each of listeners) each.onChange(change);
    }
    const connect = (signal) => ++counts.streams && request('/events', signal);
    follow(connect, { onChange, onStatus: (isLive) => isLive && resolve() }, new AbortController().signal);
  });
  (async () => {
    for (let cursor = ''; logOf; await sleep(LOG_PAUSE_MS))
      cursor = (await read(`/runs/${logOf}/log?after=${cursor}`))?.cursor ?? cursor;
  })();
}

process.on('disconnect', () => process.exit());
await pLimit(OPENED_AT_ONCE).map(pages, open);
counts.readMs.length = 0;
process.send('live');
await once(process, 'message');
process.send(counts);
