import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { install } from '../support/installation.ts';

// The hook sees what is imported, and the cache holds what is required.
const HOOKS = `import { appendFileSync } from 'node:fs';
  export const load = (url, context, next) => (appendFileSync(process.env.LOADED, url + '\\n'), next(url, context));`;
const PRELOAD = `import { appendFileSync } from 'node:fs';
  import { createRequire, register } from 'node:module';
  register('./hooks.mjs', import.meta.url);
  const { cache } = createRequire(import.meta.url);
  process.on('exit', () => appendFileSync(process.env.LOADED, Object.keys(cache).join('\\n')));`;

const CHAT_SDKS = /^(@slack|@discordjs|discord\.js)/;
const ON_FIRST_USE = /^(@aws-sdk|@smithy|@cdktn|sshpk|tar$|yauzl|undici|prom-client|pino-pretty)/;

let [muster, bot, worker] = [];

const recording = (name) => ({
  NODE_OPTIONS: `--import ${join(muster.dir, 'preload.mjs')}`,
  LOADED: join(muster.dir, `${name}.loaded`),
});

/** The packages, and the files under src/, that a process which has ended had loaded. */
function loadedBy(name) {
  const paths = readFileSync(recording(name).LOADED, 'utf8');
  const all = (pattern) => [...new Set(paths.match(pattern))].sort();
  return { packages: all(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g), files: all(/(?<=\/dist\/src\/).+/g) };
}

const among = (names, pattern) => names.filter((name) => pattern.test(name));

async function stopped(served) {
  served.signal('SIGTERM');
  await served.exit();
  return loadedBy(served.role);
}

beforeAll(async () => {
  muster = await install({ roles: [] });
  writeFileSync(join(muster.dir, 'hooks.mjs'), HOOKS);
  writeFileSync(join(muster.dir, 'preload.mjs'), PRELOAD);
  [bot, worker] = await Promise.all(['bot', 'worker'].map((role) => muster.serve(role, recording(role))));
});

afterAll(() => muster?.stop());

test('--help loads the argument parser and no other package', async () => {
  expect((await muster.cli(['--help'], { env: recording('help') })).exitCode).toBe(0);
  expect(loadedBy('help').packages).toEqual(['commander']);
});

test('say, with no run to wait for, loads only what reads the configuration and reaches Redis', async () => {
  expect((await muster.cli(['say', 'list'], { env: recording('say') })).exitCode).toBe(0);
  const { packages, files } = loadedBy('say');
  expect(packages).toEqual(expect.arrayContaining(['yaml', 'zod', 'ioredis']));
  expect(among(packages, /^(bullmq|cron-parser|execa|handlebars|pino)/)).toEqual([]);
  expect([...among(packages, CHAT_SDKS), ...among(packages, ON_FIRST_USE)]).toEqual([]);
  expect(files).toContain('chat/terminal/client.js');
  expect(
    among(
      files,
      /^(worker|features|pipeline|provisioning|state|jobs|policy|runs|deployments|notifications|stacks|clouds|engines)\//,
    ),
  ).toEqual([]);
});

test('say and wait load no configuration reader and no Redis client to call a server', async () => {
  const answer = JSON.stringify({ status: 'succeeded', run: 'r-4f9k2x', text: '', data: {}, buttons: [] });
  const server = createServer(({ method }, response) =>
    response.end(method === 'POST' ? answer : `event: run\ndata: ${answer}\n\n`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const remote = { MUSTER_SERVER: `http://127.0.0.1:${server.address().port}`, MUSTER_TOKEN: 'a-token' };
  const env = { ...recording('remote'), ...remote, HTTP_PROXY: '', HTTPS_PROXY: '', http_proxy: '', https_proxy: '' };
  for (const name of ['say', 'wait']) expect((await muster.cli([name, 'r-4f9k2x'], { env })).exitCode).toBe(0);
  expect(loadedBy('remote').packages).toEqual([
    '@exodus/bytes',
    'commander',
    'eventsource-parser',
    'is-network-error',
    'ms',
    'p-retry',
    'zod',
  ]);
});

test('a bot loads no worker, and no SDK of a platform that is not configured', async () => {
  const { packages, files } = await stopped(bot);
  expect(packages).toContain('bullmq');
  expect([...among(packages, CHAT_SDKS), ...among(packages, ON_FIRST_USE)]).toEqual([]);
  expect(files).toContain('bot/bot.js');
  expect(files).not.toContain('worker/worker.js');
});

test('an idle worker loads no bot, and no SDK that it has not used', async () => {
  const { packages, files } = await stopped(worker);
  expect(packages).toContain('bullmq');
  expect([...among(packages, CHAT_SDKS), ...among(packages, ON_FIRST_USE)]).toEqual([]);
  expect(files).toContain('worker/worker.js');
  expect(files).not.toContain('bot/bot.js');
});
