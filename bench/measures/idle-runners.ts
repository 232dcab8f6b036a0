// One bot holds the connections of 2,000 idle runners, in deployments of 10 machines, while it takes the commands of
// the `acknowledge` measure. The machines are copies on record, and a WebSocket client in this process plays each
// runner: it authenticates and answers pings, which is all that an idle runner does. TLS would end at a load balancer.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import pLimit from 'p-limit';
import { WebSocket } from 'ws';
import { MachineTokens } from '../../src/deployments/machines/tokens.ts';
import { runnerIdOf } from '../../src/deployments/runners/frames.ts';
import { amount, duration, figure } from '../figure.ts';
import { cloneOf, namesOf, writeAll } from '../support/clones.ts';
import { memoryOf } from '../support/sandbox.ts';
import { timed } from '../support/timing.ts';
import { measure as acknowledge } from './acknowledge.ts';

const PER_DEPLOYMENT = 10;
const AT_ONCE = 100;

async function putOnRecord(services, count) {
  const model = await services.deployments.get('web');
  const deployments = namesOf(count / PER_DEPLOYMENT).map((name) => {
    const copy = cloneOf(model, model, name);
    const machine = (_, at) => ({ ...copy.machines[0], name: `${name}-${at + 1}` });
    return { ...copy, machines: Array.from({ length: PER_DEPLOYMENT }, machine) };
  });
  await writeAll(services, deployments, (tx, deployment) => services.deployments.put(tx, deployment));
  return deployments.flatMap(({ machines }) => machines);
}

export function measure(plan) {
  return acknowledge(plan, async ({ services, processes }, sendCommands) => {
    const { pid } = processes.find(({ role }) => role === 'bot');
    const machines = await putOnRecord(services, plan.small ? 20 : 2000);
    const tokens = new MachineTokens(services);
    const sockets = [];
    async function connect(machine) {
      const headers = { authorization: `Bearer ${await tokens.forRunner(machine)}` };
      const socket = new WebSocket(`${services.config().join.url}/join/${machine.name}/runner`, { headers });
      sockets.push(socket);
      await once(socket, 'ping');
    }

    try {
      const before = memoryOf(pid).now;
      const connectMs = await timed(() => pLimit(AT_ONCE).map(machines, connect));
      const idle = memoryOf(pid).now;
      const ofCommands = await sendCommands();
      for (const machine of machines) assert(await services.runners.isConnected(runnerIdOf(machine)), machine.name);

      const what = `${amount(machines.length)} idle runners`;
      const basis = `${amount(before, 'MB')} without them; all connected in ${duration(connectMs)}`;
      const memory = { unit: 'MB', goal: { under: 400 } };
      return [
        figure({ what: `${what}: the bot's memory`, value: idle, ...memory, basis }),
        figure({ what: `${what}: the bot's peak memory under commands`, value: memoryOf(pid).peak, ...memory }),
        ...ofCommands.map((each) => ({ ...each, what: `${what}, ${each.what}` })),
      ];
    } finally {
      for (const socket of sockets) socket.terminate();
    }
  });
}
