import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { layoutOf } from '../../src/sandbox/layout.ts';

/**
 * All that the search knows without Muster: the machines of two `local` accounts, their disks, and a server on loopback.
 * The server keeps the stack's volumes, and every step, playbook and change of a machine calls it. So it can also
 * refuse or hold a side effect, which puts a fault at the same point of a run however busy the computer is.
 */
export async function startCloud(dir) {
  const { localCloud, disks } = layoutOf(dir);
  const accounts = { own: localCloud, other: join(dir, 'data', 'other-account') };
  mkdirSync(accounts.other);
  const volumes = new Map();
  const marks = [];
  let trap: ((call: object) => boolean | Promise<boolean>) | undefined;

  const server = createServer(async (request, response) => {
    const { searchParams, pathname } = new URL(request.url, 'http://127.0.0.1');
    const call = { type: pathname.slice(1), ...Object.fromEntries(searchParams) };
    // A step, a playbook or a command has begun its work by the time that it calls.
    if (['step', 'playbook', 'command'].includes(call.type)) marks.push(call);
    const passes = await (trap?.(call) ?? true);
    if (!passes || response.destroyed) return response.writeHead(503).end();

    call.done = true;
    const account = call.folder === accounts.own ? 'own' : 'other';
    if (call.type === 'create-volume') volumes.set(call.id, { id: call.id, name: call.name, account, isOurs: true });
    if (call.type === 'delete-volume' && volumes.get(call.id)?.account === account) volumes.delete(call.id);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const fileOf = (id) => join(localCloud, `${id}.json`);
  const read = (file) => JSON.parse(readFileSync(file, 'utf8'));
  function write(machine) {
    writeFileSync(`${fileOf(machine.id)}.new`, JSON.stringify(machine));
    renameSync(`${fileOf(machine.id)}.new`, fileOf(machine.id));
  }
  const filesIn = (folder) =>
    readdirSync(folder)
      .filter((file) => file.endsWith('.json'))
      .map((file) => join(folder, file));

  const machinesIn = (account) =>
    filesIn(accounts[account])
      .map(read)
      .map(({ id, name, deployment, running, input }) => ({
        id,
        name,
        account,
        isMachine: true,
        isOurs: Boolean(deployment),
        running,
        size: input.size,
        tags: input.tags,
        writtenAt: statSync(join(accounts[account], `${id}.json`), { throwIfNoEntry: false })?.mtimeMs,
        joinedAt: statSync(join(disks, 'local', id, 'etc/muster/identity.json'), { throwIfNoEntry: false })?.mtimeMs,
      }));

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    accounts,
    look: () => ({
      resources: [...machinesIn('own'), ...machinesIn('other'), ...volumes.values()],
      marks: [...marks],
    }),
    /** `decide` gets each call, and answers whether it succeeds. */
    intercept(decide) {
      trap = decide;
    },

    changeOutside(id, change) {
      const machine = read(fileOf(id));
      if (change === 'deleted') rmSync(fileOf(id));
      if (change === 'stopped') write({ ...machine, running: false });
      if (change === 'resized') write({ ...machine, input: { ...machine.input, size: 'local.huge' } });
    },
    /** A machine made by hand, which takes the same SSH key as `sibling`. */
    addStray(id, address, sibling) {
      const machine = read(fileOf(sibling));
      const input = { ...machine.input, name: id, private_ip: address, tags: {} };
      write({ ...machine, id, name: id, deployment: '', address, tags: {}, running: true, input });
    },

    clear() {
      for (const file of Object.values(accounts).flatMap(filesIn)) rmSync(file);
      volumes.clear();
      marks.length = 0;
    },
    stop: () => server.close().closeAllConnections(),
  };
}

/** The side effects between two looks. `on` is the name of a machine or a volume. A restart leaves no trace but the time of the machine's file. */
export function effectsBetween(before, after, mayRestart = false) {
  const effect = (type, { id, name, account }) => ({ type, on: name, id, account });
  const deleted = before.resources.filter(({ id }) => !after.resources.some((each) => each.id === id));
  const others = after.resources.flatMap((now) => {
    const then = before.resources.find(({ id }) => id === now.id);
    const types = [
      !then && 'created',
      then && then.running !== now.running && (now.running ? 'started' : 'stopped'),
      mayRestart && then?.running && now.running && then.writtenAt !== now.writtenAt && 'stopped',
      then && then.size !== now.size && 'resized',
      then && JSON.stringify(then.tags) !== JSON.stringify(now.tags) && 'tagged',
      then?.joinedAt !== now.joinedAt && 'joined',
    ];
    // A size that ends in .ssd stands for one with a local disk, and a resize stops the machine.
    const erasesDisk = (type) => ['stopped', 'resized'].includes(type) && then.running && then.size.endsWith('.ssd');
    return types.filter(Boolean).map((type) => ({ ...effect(type, now), erasesDisk: erasesDisk(type) }));
  });
  return [...deleted.map((each) => effect('deleted', each)), ...others, ...after.marks.slice(before.marks.length)];
}
