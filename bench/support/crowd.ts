import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { execa } from 'execa';
import { pino } from 'pino';
import { LOOPBACK_ONLY_ENVIRONMENT } from '../../src/engines/environment.ts';
import { packagePath } from '../../src/lib/package-root.ts';
import { AWS_ACCOUNT, NO_REAL_AWS, startMoto } from '../../src/sandbox/moto.ts';
import { type SupervisedProcess, startSupervised } from '../../src/sandbox/service.ts';
import { pythonOfMoto } from '../../src/sandbox/tools/programs.ts';
import { freePort, listen } from '../../test/support/slack/loopback.ts';
import { cloneOf, namesOf, writeAll } from './clones.ts';

const { region } = AWS_ACCOUNT;
const SIZE = 't3.small';
const RULES = ['in tcp 22 from 10.0.0.0/16', 'out all to 0.0.0.0/0'];

/** Passes each call on to a port of this machine, and notes how long the answer took there. */
async function meter(port) {
  const calls = [];
  const server = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const [body, start] = [await buffer(incoming), performance.now()];
    try {
      const [answer] = await once(request({ host: '127.0.0.1', port, method, path, headers }).end(body), 'response');
      const reply = await buffer(answer);
      calls.push(performance.now() - start);
      outgoing.writeHead(answer.statusCode, answer.headers).end(reply);
    } catch (error) {
      outgoing.destroy(error);
    }
  });
  return { calls, endpoint: `http://127.0.0.1:${await listen(server)}`, close: () => server.close() };
}

/**
 * An AWS account for a broker of this name, in a moto of its own, so that no sshd is started for its instances and the
 * plans that it is compared with are not slowed by them. `calls` has the milliseconds that moto took over each call.
 * Unless it `isMended`, that moto is as published, and its time for a listing grows with the square of the account.
 */
export async function crowdedAccount(broker, size, { isMended = true } = {}) {
  const port = await freePort();
  const { calls, endpoint, close } = await meter(port);
  let moto: SupervisedProcess | undefined;

  /** Puts `size` copies of a real cluster in both the account and Muster's record, and returns their records. */
  async function fill({ dir, info, services }, model) {
    const [folder, path] = [join(dir, broker), info.env.PATH];
    const copies = namesOf(size, broker).map((name) => cloneOf(model, model, name));
    const clusters = copies.map(({ name, id, machines }) => ({ name, id, machines: machines.map(({ tags }) => tags) }));
    mkdirSync(folder);
    const env = { PATH: path, PYTHONPATH: packagePath('templates/sandbox/moto'), ...NO_REAL_AWS };
    const { stdout } = await execa(pythonOfMoto(path), ['-B', packagePath('bench/support/moto-crowd.py')], {
      cwd: folder,
      env,
      extendEnv: false,
      input: JSON.stringify({ region, size: SIZE, clusters }),
    });
    const log = pino({ level: 'silent' });
    const published = {
      title: 'moto',
      file: pythonOfMoto(path),
      args: ['-B', packagePath('bench/support/moto-published.py'), String(port)],
      env: { ...env, ...LOOPBACK_ONLY_ENVIRONMENT },
      cwd: folder,
      readyWhen: /^listening$/,
    };
    moto = isMended ? startMoto({ folder, port, path, log, onInstances() {} }) : startSupervised(published, log);
    const records = JSON.parse(stdout).map((built, at) => recordOf(copies[at], broker, built));
    await Promise.all([moto.ready, writeAll(services, records, (tx, each) => services.deployments.put(tx, each))]);
    return records;
  }

  async function stop() {
    close();
    await moto?.stop();
  }
  return { broker, size, endpoint, calls, fill, stop };
}

const recordOf = (copy, broker, { group, machines }) => ({
  ...copy,
  broker,
  machines: copy.machines.map((each, at) => ({
    ...each,
    ...machines[at],
    size: SIZE,
    publicIp: null,
    securityGroups: [group],
  })),
  watch: {
    scope: { region, roleArn: null, externalId: null },
    rules: [{ id: group, address: 'aws_security_group.own[0]', rules: RULES }],
  },
});
