import { rmSync } from 'node:fs';
import { pino } from 'pino';
import { loadConfig } from '../../../src/config/config.ts';
import { activateJoinTokens, pendingTokensFor } from '../../../src/deployments/machines/pending-joins.ts';
import { hashOf, MachineTokens } from '../../../src/deployments/machines/tokens.ts';
import { listen } from '../../../src/http/listener.ts';
import { joinHandlers } from '../../../src/provisioning/endpoint/handler.ts';
import { createServices } from '../../../src/runs/services.ts';
import { prepareFolder } from '../../../src/sandbox/folder.ts';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { startRedis } from '../../../src/sandbox/redis.ts';
import { ensureTools } from '../../../src/sandbox/tools.ts';
import { resolveCluster } from '../../../src/stacks/cluster/cluster.ts';
import { machineNames } from '../../../src/stacks/cluster/overrides.ts';
import { clusterRevision } from '../../../src/stacks/cluster/revision.ts';
import { LONG_REDIS_TIMEOUT_MS, openStore } from '../../../src/store/open-store.ts';
import { scratchFolder } from '../../sandbox/support.ts';

export const MINUTE = 60_000;
export const HOST_KEY = `ssh-ed25519 ${'A'.repeat(68)}`;

/** What a machine would print after running this script. */
export function reportOf(script, changes = {}) {
  const [, receipt] = /^MUSTER_RECEIPT='(.*)'$/m.exec(script);
  const usual = { hostname: 'box', os: 'Linux', cpus: 2, memoryMb: 2048, kernel: '6.8', architecture: 'x86_64' };
  return Object.entries({ ...usual, hostKey: HOST_KEY, receipt, ...changes })
    .map(([name, value]) => `muster-fact ${name}=${value}\n`)
    .join('');
}

/** The join endpoint on a real Redis, with a clock that the test moves, and no machines. */
export async function openEndpoint() {
  const log = pino({ level: 'silent' });
  const layout = layoutOf(scratchFolder());
  const { path, providerMirror } = await ensureTools({ env: process.env, report: console.log });
  const redis = startRedis({ layout, port: (await prepareFolder(layout, providerMirror)).redis, path, log });
  await redis.ready;

  const config = loadConfig(layout.config, {});
  const store = await openStore(config, LONG_REDIS_TIMEOUT_MS);
  const clock = { now: Date.now() };
  const services = createServices({ config: () => config, store, now: () => clock.now, offer: async () => {} });
  const { deployments } = services;
  const passes = new MachineTokens(services);
  const another = (requestMs?) =>
    listen({ host: '127.0.0.1', port: 0 }, joinHandlers(services, log).handler, requestMs);
  const listener = await another(MINUTE);
  const { port } = listener.server.address();
  let instances = 0;

  const newMachine = (name) => ({
    ...{ name, instanceId: `i-${++instances}`, privateIp: '127.64.0.4', size: 't3.small', joined: false, facts: {} },
    ...{ publicIp: null, publicHostname: null, zone: null },
  });

  const front = {
    clock,
    services,
    passes,
    port,
    another,
    machines: async (name) => (await deployments.get(name)).machines,

    /** The start of an apply that makes or replaces every machine. */
    async invite(name, count = 1) {
      const spec = { count, profiles: [], settings: {} };
      const revision = clusterRevision(resolveCluster(config, 'aws-cloud-init', spec), {
        name,
        id: name,
        publicKey: '',
      });
      const tokens = await Promise.all(
        machineNames(revision).map(async (name) => ({ name, token: await passes.issue('token', name) })),
      );
      const { machines = [] } = (await deployments.get(name)) ?? {};
      await store.transact((tx) => {
        deployments.revisions.put(tx, name, revision);
        deployments.put(tx, {
          ...{ name, id: name, broker: 'aws-cloud-init', spec, generation: 1, machines, resources: [], createdAt: 0 },
          home: { platform: 'terminal', channel: 'ops' },
          createdBy: { platform: 'terminal', id: 'dev', name: 'dev' },
          invitations: pendingTokensFor(
            Object.fromEntries(tokens.map(({ name, token }) => [name, hashOf(token)])),
            machines,
          ),
        });
      });
      return tokens;
    },

    /** The end of that apply. */
    async record(name, { replaced = true, inDoubt = false } = {}) {
      const before = await deployments.get(name);
      const machines = replaced ? machineNames(before).map(newMachine) : before.machines;
      const expiresAt = clock.now + config.join.tokenLife;
      const invitations = activateJoinTokens(before.invitations, machines, { expiresAt, inDoubt });
      await store.transact((tx) => deployments.put(tx, { ...before, machines, invitations }));
    },

    async create(name, count = 1) {
      const tokens = await front.invite(name, count);
      await front.record(name);
      return tokens;
    },

    async call(machine, verb, pass, body?) {
      const response = await fetch(`http://127.0.0.1:${port}/join/${machine}/${verb}`, {
        method: body === undefined ? 'GET' : 'POST',
        headers: { authorization: `Bearer ${pass}` },
        body,
      });
      return { status: response.status, headers: response.headers, text: await response.text() };
    },

    async stop() {
      await listener.close();
      store.close();
      await redis.stop();
      rmSync(layout.dir, { recursive: true });
    },
  };
  return front;
}
