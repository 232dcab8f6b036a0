import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { pino } from 'pino';
import { expect, vi } from 'vitest';
import { loadCloud } from '../../src/clouds/catalog.ts';
import { layerSettings } from '../../src/clouds/settings.ts';
import { loadConfig } from '../../src/config/config.ts';
import { machinesIn } from '../../src/deployments/machines/machines.ts';
import { writeFiles } from '../../src/engines/folder.ts';
import { readState } from '../../src/engines/terraform/state-file.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { renderCluster } from '../../src/stacks/cluster/render.ts';

export const scratchFolder = () => mkdtempSync(join(tmpdir(), 'muster-sandbox-'));

export const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 100 });

/** A sandbox, with the warnings and errors that it logs. */
export async function open(dir) {
  const complaints = [];
  const log = pino({ level: 'warn' }, { write: (line) => complaints.push(JSON.parse(line).msg) });
  return { ...(await startSandbox({ dir, report: console.log, log })), complaints };
}

/** Calls one of moto's query APIs. It reads the service and region from the signature, and checks nothing else. */
export async function aws({ awsEndpoint, awsRegion }, Action, params = {}, service = 'ec2', headers = {}) {
  const response = await fetch(awsEndpoint, {
    method: 'POST',
    headers: {
      ...headers,
      authorization: `AWS4-HMAC-SHA256 Credential=sandbox/20260101/${awsRegion}/${service}/aws4_request`,
    },
    body: new URLSearchParams({ Action, ...params }),
  });
  const xml = await response.text();
  expect(response.status, xml).toBe(200);
  return (tag) => [...xml.matchAll(new RegExp(`<${tag}>([^<]*)<`, 'g'))].map((match) => match[1]);
}

/** A person's key pair and known_hosts in `folder`. A machine whose host key changes is refused. */
export async function sshClient(folder, info) {
  const key = join(folder, 'id');
  const { port, user } = loadConfig(info.config, {}).brokers.local.ssh;
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key], { env: info.env });
  const options = [
    `User=${user}`,
    `Port=${port}`,
    `IdentityFile=${key}`,
    `UserKnownHostsFile=${join(folder, 'known_hosts')}`,
    'StrictHostKeyChecking=accept-new',
    'IdentitiesOnly=yes',
    'BatchMode=yes',
  ];
  const args = ['-F', '/dev/null', ...options.flatMap((option) => ['-o', option])];
  const run = async (address, command) => (await execa('ssh', [...args, address, command], { env: info.env })).stdout;
  return {
    args,
    publicKey: readFileSync(`${key}.pub`, 'utf8').trim(),
    run,
    hostNameOnceUp: (address) => eventually(() => run(address, 'uname -n')),
    untilDown: (address) => eventually(() => expect(run(address, 'true')).rejects.toThrow('Connection refused')),
  };
}

/** Applies the `local` template in `folder` with a plain engine, and returns the machines in its state. */
export async function applyLocal({ dir, info, folder, engine = 'terraform', name, count, publicKey, ...written }) {
  const cloud = loadCloud(dir, 'local');
  const { values: settings, problems } = layerSettings(cloud, [written.settings ?? {}]);
  expect(problems).toEqual([]);
  const machines = Object.fromEntries(Array.from({ length: count }, (_, index) => [`${name}-${index + 1}`, {}]));
  const variables = { name, id: 'abcd1234', machines, settings, public_key: publicKey, user: 'ubuntu', ssh_port: 22 };
  await writeFiles(folder, {
    ...renderCluster(cloud, settings).files,
    'terraform.tfvars.json': JSON.stringify({ ...variables, tags: written.tags ?? {} }),
  });
  const run = execa({ cwd: folder, env: info.env, all: true });
  await run(engine, ['init', '-no-color']);
  const { all: output, failed } = await run({ reject: false })(engine, ['apply', '-auto-approve', '-no-color']);
  const { resources } = readState(readFileSync(join(folder, 'terraform.tfstate'), 'utf8'));
  return { output, failed, machines: machinesIn(resources, cloud.machine, []) };
}

function processes() {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
        return state === 'Z' ? [] : [{ pid: Number(pid), parent: Number(parent) }];
      } catch {
        return [];
      }
    });
}

export const descendantsOf = (ancestor, all = processes()) =>
  all.filter(({ parent }) => parent === ancestor).flatMap(({ pid }) => [pid, ...descendantsOf(pid, all)]);

export const stillRunning = (pids) => processes().filter(({ pid }) => pids.includes(pid));
