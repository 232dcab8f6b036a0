import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { text } from 'node:stream/consumers';

/** Real services may give fewer items than were asked for. These give two. */
export const PAGE = 2;
export const SECRET = 'the-right-secret';
export const TOKEN = 'a-granted-token';

function keyPair() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { publicKey, privateKey, pem: privateKey.export({ type: 'pkcs8', format: 'pem' }) };
}
export const KEY = keyPair();
export const WRONG_KEY = keyPair();

export const reply = (status, body = {}, headers = {}) => ({ status, body, headers });

/** A machine in no cloud's words. `becoming` is the power that it was asked for and has not reached. */
export const machine = (n, more = {}) => ({
  n,
  name: `web-${n}`,
  running: true,
  becoming: undefined,
  privateIp: `192.168.200.${n}`,
  publicIp: `203.0.113.${n}`,
  tags: { muster: 'd1', team: 'blue' },
  ...more,
});

export const flat = (tags) => Object.entries(tags).map(([key, value]) => `${key}:${value}`);

/** A page after a cursor, which is the number of the last machine before it. */
export function pageAfter(machines, cursor) {
  const rest = machines.filter(({ n }) => n > Number(cursor ?? 0));
  return { items: rest.slice(0, PAGE), next: rest.length > PAGE ? String(rest[PAGE - 1].n) : undefined };
}

/** Takes a change on, as clouds do, without making it yet. */
export function press(found, running, accepted) {
  if (found.becoming !== undefined || found.running === running) return reply(409, { message: 'Not in that state.' });
  found.becoming = running;
  return accepted;
}

/** A change is complete only after it has been seen under way once. */
export function look(found) {
  const seen = { ...found };
  if (found.becoming !== undefined) Object.assign(found, { running: found.becoming, becoming: undefined });
  return seen;
}

/**
 * Adds a machine that was ordered through the API, with a number that no other has had. Its private address is on
 * loopback, where the contract suite boots a sandbox machine with its `publicKey` and `userData`.
 */
export function addMachine(world, more) {
  world.lastNumber = Math.max(world.lastNumber, ...world.machines.map(({ n }) => n)) + 1;
  const n = world.lastNumber;
  const added = machine(n, { privateIp: `127.62.0.${n}`, publicIp: `127.61.0.${n}`, ...more });
  world.machines.push(added);
  return added;
}

export function removeMachine(world, gone) {
  world.machines = world.machines.filter((each) => each !== gone);
}

/**
 * Serves one cloud's API on loopback, over HTTPS if the cloud has `tls`. What `interfere` returns for a request takes
 * the place of the usual reply. `resources` holds all but the machines, by the cloud's own ids, and `limit` is how
 * many machines the cloud has quota or capacity for. No request is answered until the promise `hold` has resolved.
 */
export async function standIn(cloud, machines, onTestFinished) {
  const world = {
    url: '',
    machines,
    resources: new Map(),
    limit: Infinity,
    lastNumber: 0,
    exchanges: [],
    interfere: (_request) => undefined,
    afterRequest() {},
  };
  async function serve(incoming, outgoing) {
    const { method, headers } = incoming;
    const { pathname: path, searchParams: query } = new URL(incoming.url, world.url);
    const request = { method, headers, target: incoming.url, path, query, body: await text(incoming) };
    if (world.hold) await world.hold;
    const answer = world.interfere(request) ?? cloud.answer(request, world) ?? reply(404, { message: 'Not found.' });
    world.exchanges.push({ ...request, answer });
    world.afterRequest();
    outgoing.writeHead(answer.status, { 'content-type': 'application/json', ...answer.headers });
    outgoing.end(answer.text ?? JSON.stringify(answer.body));
  }
  const server = cloud.tls ? createSecureServer(cloud.tls, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  world.url = `${cloud.tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;

  const account = (env = {}) => ({
    env: { ...cloud.credentials, ...cloud.addresses(world.url), ...env },
    scope: cloud.scope ?? {},
    loopbackOnly: true,
    signal: new AbortController().signal,
  });
  return Object.assign(world, {
    account,
    list: async (env) => (await cloud.api.list(account(env))).instances,
    setPower: (n, power) => cloud.api.setPower(account(), cloud.listed(machine(n)), power),
  });
}

/** What every cloud's listing says of a machine, given that cloud's spelling of the rest. */
export const listedAs = ({ name, running, privateIp, publicIp, tags }, spelling) => ({
  name,
  power: running ? 'running' : 'stopped',
  privateIp,
  publicIp,
  tags,
  ...spelling,
});
