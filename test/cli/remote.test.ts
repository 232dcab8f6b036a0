import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { remoteConnection } from '../../src/cli/remote/connection.ts';
import { originOf, tokenOf } from '../../src/cli/remote/settings.ts';
import { NoAnswer } from '../../src/cli/terminal/connection.ts';
import { serveHttps } from '../support/git/https.ts';
import { program } from './program.ts';

const TOKEN = 'muster_abc-DEF_123';
const RUN = 'r-4f9k2x';
const runAs = (status, more = {}) => ({ status, run: RUN, text: `It is ${status}`, data: {}, buttons: [], ...more });

const reply =
  (status, body = '', headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const refusal = (status, problem, headers?) => reply(status, { problem, nextStep: 'Do this.' }, headers);
const hangUp = (response) => response.destroy();
/** Sends these events, and leaves the stream open. */
const events =
  (...all) =>
  (response) =>
    response
      .writeHead(200)
      .write(`: open\n\n${all.map(([event, data]) => `event: ${event}\ndata: ${JSON.stringify(data)}\n\n`).join('')}`);
const thenClose = (answer) => (response) => {
  answer(response);
  response.end();
};

/** A server that gives these answers in turn, and then repeats the last. */
async function serverWith(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = request.method === 'POST' ? await json(request) : undefined;
    requests.push({ url: request.url, headers: request.headers, body });
    (answers[requests.length - 1] ?? answers.at(-1))(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const limits = { silenceMs: 60_000, sendMs: 60_000, outageMs: 60_000 };
  return {
    url,
    requests,
    connect: (more = {}) =>
      remoteConnection({ server: url }, { MUSTER_TOKEN: TOKEN }, { ...limits, ...more }, () => {}),
    muster: (args, env = {}) => program(args, { env: { MUSTER_SERVER: url, MUSTER_TOKEN: TOKEN, ...env } }),
  };
}

describe('settings', () => {
  const stored = (value) => [`${value}\n`, `${value}\r\n`, `\ufeff ${value}\u00a0`, `"${value}"`, `'${value}' `];
  const origin = 'https://muster.example.com';

  test('are read as CI stores them', () => {
    const addresses = [...stored(`${origin}/`), `${origin}//`, `${origin}/api/v1/`, 'HTTPS://Muster.Example.com:443'];
    for (const given of addresses) expect(originOf(given)).toBe(origin);
    for (const given of [...stored(TOKEN), `Bearer ${TOKEN}`]) expect(tokenOf(given)).toBe(TOKEN);
  });

  test('that cannot be used are refused without being shown', () => {
    const unshown = (cause) => new RegExp(`^(?!.*${TOKEN}).*${cause}`);
    for (const given of [
      '',
      'muster.example.com:8092',
      TOKEN,
      `https://ci:${TOKEN}@a.example`,
      `${origin}/runs/${RUN}`,
    ])
      expect(() => originOf(given)).toThrow(unshown('address must be'));
    for (const given of [`{"token":"${TOKEN}"}`, `${TOKEN}\n${TOKEN}`, `“${TOKEN}”`])
      expect(() => tokenOf(given)).toThrow(unshown('more than a token'));
    expect(() => tokenOf(' ')).toThrow('is not set');
  });

  test('allow plain HTTP only on loopback, unless told', () => {
    for (const local of ['http://localhost:1', 'http://127.0.0.2:1', 'http://[::1]:1'])
      expect(originOf(local)).toBe(local);
    expect(() => originOf('http://localhost.example.com')).toThrow('--allow-http');
    expect(originOf('http://muster.example.com', true)).toBe('http://muster.example.com');
  });
});

describe('a command', () => {
  test('is sent again with the same key after a lost answer, a 502 and a 429', async () => {
    const busy = refusal(429, 'Too many.', { 'retry-after': '1' });
    const { connect, requests } = await serverWith(hangUp, reply(502), busy, reply(200, runAs('queued')));
    expect(await connect().send('create web')).toMatchObject(runAs('queued'));
    expect(requests.map(({ body }) => body.text)).toEqual(Array(4).fill('create web'));
    await connect().send('create web');
    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys.map((key) => key === keys[0])).toEqual([true, true, true, true, false]);
  });

  test('that may have arrived is not called refused, and names its key', async () => {
    const { connect, requests } = await serverWith(reply(504), refusal(401, 'The token is revoked.'));
    const error = await connect()
      .send('create web')
      .catch((error) => error);
    expect(error).toBeInstanceOf(NoAnswer);
    expect(error.nextStep).toContain(`--idempotency-key ${requests[0].headers['idempotency-key']}`);
  });

  test('is refused if the server asks for a longer wait than it has', async () => {
    const { muster, requests } = await serverWith(refusal(429, 'Too many.', { 'retry-after': '3600' }));
    expect(await muster(['say', 'list'])).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('Too many.') });
    expect(requests).toHaveLength(1);
  });

  test('follows no redirect, and takes no other program for Muster', async () => {
    const other = await serverWith(reply(200, '<html>'));
    const { connect } = await serverWith(reply(307, '', { location: `${other.url}/api/v1/commands` }));
    await expect(connect().send('list')).rejects.toThrow(`redirects to ${other.url}`);
    expect(other.requests).toEqual([]);
    await expect(other.connect().send('list')).rejects.toThrow('not as Muster does');
  });

  test('goes only to a certificate that is trusted', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'muster-tls-'));
    const server = await serveHttps(folder, (_, response) => reply(200, runAs('succeeded'))(response));
    onTestFinished(() => server.stop().then(() => rmSync(folder, { recursive: true })));
    const say = (env) => program(['say', '--server', server.origin, 'list'], { env: { MUSTER_TOKEN: TOKEN, ...env } });
    const [untrusted, trusted] = await Promise.all([say({}), say({ NODE_EXTRA_CA_CERTS: server.ca })]);
    expect(untrusted).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('NODE_EXTRA_CA_CERTS') });
    expect(trusted.exitCode).toBe(0);
  });

  test('takes the proxy that the environment names', async () => {
    const proxy = await serverWith(reply(200, runAs('succeeded')));
    const withoutNameServer = { NODE_OPTIONS: `--import ${new URL('../support/proxy/hosts.js', import.meta.url)}` };
    const env = { ...withoutNameServer, MUSTER_SERVER: 'http://muster.test', HTTP_PROXY: proxy.url, NO_PROXY: 'none' };
    expect((await proxy.muster(['say', '--allow-http', 'list'], env)).exitCode).toBe(0);
    expect(proxy.requests.map(({ url }) => url)).toEqual(['http://muster.test/api/v1/commands']);
  });

  test('that starts several runs ends as the worst of them', async () => {
    const { muster } = await serverWith(
      reply(200, runAs('queued', { data: { started: ['r-aaaaaa', 'r-bbbbbb'] } })),
      events(['run', runAs('succeeded')]),
      events(['run', runAs('running')], ['run', runAs('awaiting-approval')]),
    );
    expect(await muster(['say', 'key remove laptop'])).toMatchObject({
      exitCode: 3,
      stdout: 'It is succeeded\n\nIt is awaiting-approval',
    });
  });

  test('is not sent with options that a server would ignore', async () => {
    const { muster, requests } = await serverWith(reply(200, runAs('succeeded')));
    const refused = async (args, words, env?) =>
      expect(await muster(['say', ...args, 'list'], env)).toMatchObject({
        exitCode: 2,
        stdout: expect.stringContaining(words),
      });
    await Promise.all([
      refused(['--as', 'lead'], '--as cannot be used'),
      refused(['--channel', 'ops'], '--channel cannot be used'),
      refused(['--config', import.meta.filename], 'different installations'),
      refused(['--server', ''], 'address must be'),
      refused([], 'No server is named', { MUSTER_SERVER: '', MUSTER_CONFIG: '/no/muster.yaml' }),
    ]);
    expect(requests).toEqual([]);
    expect((await muster(['say', 'list'], { MUSTER_USER: 'lead' })).exitCode).toBe(0);
  });
});

describe('wait', () => {
  const waiting = events(['run', runAs('awaiting-approval')]);

  test("outlasts a proxy's errors once Muster has answered, and not before", async () => {
    const { connect } = await serverWith(thenClose(waiting), reply(502), reply(404), events(['run', runAs('failed')]));
    expect(await connect({ outageMs: -1 }).follow(RUN, { toEnd: true })).toMatchObject({ status: 'failed' });
    const never = await serverWith(reply(502));
    await expect(never.connect({ outageMs: -1 }).follow(RUN, { toEnd: true })).rejects.toThrow('HTTP 502');
  });

  test("outlasts a proxy's 404 from the start, as a command does", async () => {
    const { connect } = await serverWith(
      reply(404),
      reply(200, runAs('queued')),
      reply(404),
      events(['run', runAs('failed')]),
    );
    expect(await connect().send('create web')).toMatchObject({ status: 'queued' });
    expect(await connect().follow(RUN, { toEnd: true })).toMatchObject({ status: 'failed' });
  });

  test('calls a run that it never saw refused only if Muster has no such run', async () => {
    const ends = [
      refusal(404, 'There is no run.'),
      refusal(401, 'Revoked.'),
      refusal(503, 'Down.', { 'retry-after': '3600' }),
    ];
    const exitCodes = ends.map(async (end) => (await (await serverWith(end)).muster(['wait', RUN])).exitCode);
    expect(await Promise.all(exitCodes)).toEqual([2, 1, 1]);
  });

  test('asks plainly when a stream stays silent', async () => {
    const { connect } = await serverWith((response) => {
      if (!response.req.url.includes('/events')) reply(200, runAs('succeeded'))(response);
    });
    expect(await connect({ silenceMs: 300 }).follow(RUN, { toEnd: true })).toMatchObject({ status: 'succeeded' });
  });

  test('has an exit status for each end', async () => {
    const { muster } = await serverWith((response) =>
      events(['run', runAs(/r-(\w+)/.exec(response.req.url)[1])])(response),
    );
    const codes = { succeeded: 0, failed: 1, cancelled: 1, superseded: 1, expired: 1, refused: 2, rejected: 4 };
    const ended = Object.keys(codes).map(async (status) => [status, (await muster(['wait', `r-${status}`])).exitCode]);
    expect(Object.fromEntries(await Promise.all(ended))).toEqual(codes);
  });

  test('times out while the server is away, and refuses what is no time or no run', async () => {
    const { muster } = await serverWith(reply(503));
    const [late, ...wrong] = await Promise.all(
      [[RUN, '--timeout', '1', '--json'], [RUN, '--timeout', 'soon'], ['null']].map((args) =>
        muster(['wait', ...args]),
      ),
    );
    expect([late.exitCode, JSON.parse(late.stdout).status]).toEqual([124, 'unknown']);
    expect(wrong.map(({ exitCode }) => exitCode)).toEqual([2, 2]);
  });

  test('that loses its token does not call the run refused', async () => {
    const { muster } = await serverWith(thenClose(waiting), refusal(401, 'The token is revoked.'));
    const { exitCode, stdout } = await muster(['wait', RUN]);
    expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/Lost track of run r-4f9k2x\nThe token is revoked/)]);
  });

  test('passes no control character from the server to the terminal', async () => {
    const text = 'a\u001b[31mb\u001b]0;title\u0007\u009b2J\rc';
    const card = { text, buttons: [{ label: text, command: text }] };
    const { muster } = await serverWith(
      events(['run', runAs('queued', card)], ['log', { text, cursor: '1' }], ['run', runAs('failed', card)]),
    );
    const [plain, asJson] = await Promise.all([muster(['wait', RUN, '--log']), muster(['wait', RUN, '--json'])]);
    expect(plain.stderr + plain.stdout + asJson.stdout).not.toMatch(/(?!\n)\p{Cc}/u);
    expect(plain.stderr).toContain('ab');
    expect(JSON.parse(asJson.stdout).text).toBe(text);
  });
});
