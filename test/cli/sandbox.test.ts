import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { eventually } from '../support/installation.ts';
import { sandboxIn } from './program.ts';

const listens = (host, port) =>
  new Promise((resolve) => {
    const socket = connect(Number(port), host, () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });

test('a sandbox takes a worker from outside, ends on SIGTERM, and has its machines after a restart', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'muster-cli-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const first = await sandboxIn(dir, '--no-worker');
  onTestFinished(async () => void (await first.stop()));
  const { info, say, muster } = first;
  expect(Object.keys(info)).toEqual(['config', 'redisUrl', 'awsEndpoint', 'awsRegion', 'webUrl', 'env']);

  const queued = await say('--no-wait', 'create web broker=local');
  expect(queued).toMatchObject({ exitCode: 0, status: 'queued', run: expect.stringMatching(/^r-\w{6}$/) });
  const statusOfRun = async () => (await say(`status ${queued.run}`)).data.run;
  expect(await statusOfRun()).toEqual({ id: queued.run, status: 'queued' });

  const worker = muster(['serve', '--role', 'worker']);
  onTestFinished(() => void worker.kill('SIGKILL'));
  await eventually(async () => expect((await statusOfRun()).status).toBe('succeeded'));
  worker.kill('SIGTERM');
  expect((await worker).exitCode).toBe(0);

  const { machines } = (await say('machines')).data;
  await muster(['ssh', 'web-1', '--', 'echo kept > /srv/note']);
  const listening = () =>
    Promise.all([
      ...[info.redisUrl, info.awsEndpoint].map((url) => listens('127.0.0.1', new URL(url).port)),
      listens(machines[0].privateIp, loadConfig(info.config, {}).brokers.local.ssh.port),
    ]);
  expect(await listening()).toEqual([true, true, true]);
  expect(await first.stop()).toMatchObject({ exitCode: 0, stderr: expect.stringContaining(`at ${info.webUrl}.`) });
  expect(await listening()).toEqual([false, false, false]);
  expect(existsSync(join(dir, 'sandbox.json'))).toBe(false);
  expect(await say('list')).toMatchObject({ exitCode: 2, text: expect.stringContaining('cannot reach Redis') });

  // As in a folder that an earlier release made.
  writeFileSync(info.config, readFileSync(info.config, 'utf8').replace(/^web:\n.*\n/m, ''));
  const second = await sandboxIn(dir);
  onTestFinished(async () => void (await second.stop()));
  expect(second.info).not.toHaveProperty('webUrl');
  expect((await second.say('machines')).data.machines).toEqual(machines);
  await eventually(async () => expect((await muster(['ssh', 'web-1', '--', 'cat /srv/note'])).stdout).toBe('kept'));
});
