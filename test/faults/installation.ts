import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { readState } from '../../src/engines/terraform/state-file.ts';
import { eventually, install } from '../support/installation.ts';
import { killWithChildren } from '../support/processes.ts';
import { addHolds, addWrapper } from './injection.ts';

/** One installation for a file's tests, with a bot. Each test starts the workers that it needs. */
export function faultInstallation({ lease = '6s', configure = () => {} } = {}) {
  const site = {};
  beforeAll(async () => {
    const muster = await install({
      roles: ['bot'],
      configure(settings) {
        settings.worker = { lease };
        configure(settings);
      },
    });
    Object.assign(site, muster, { hold: addHolds(muster.dir), ...addWrapper(muster.dir) }, helpersOf(muster));
  });
  afterEach(() => site.endWorkers());
  afterAll(async () => {
    await Promise.all(site.processes.map(killWithChildren));
    await site.stop();
  });
  return site;
}

function helpersOf(muster) {
  const { deployments, states, runs, artifacts, config } = muster.services;
  const workers = [];

  async function inState(name) {
    const state = await states.current.get((await deployments.get(name)).id);
    const resources = readState(state?.content)?.resources ?? [];
    return resources.filter(({ tainted }) => !tainted).map(({ key }) => key);
  }
  const card = async (run) => (await muster.messages()).find(({ text }) => text.includes(`${run} ·`));
  const workRoot = (disk = 'a') => join(muster.dir, `disk-${disk}`, 'work', config().redis.prefix);

  return {
    inState,
    card,
    workRoot,
    workFolders: (disk) => (existsSync(workRoot(disk)) ? readdirSync(workRoot(disk)) : []),
    run: (id) => runs.get(id),
    begin: async (text, options) => (await muster.say(text, { ...options, wait: false })).run,
    untilCard: (run, words) => eventually(async () => expect((await card(run))?.text).toContain(words)),
    untilInCloud: (name, machines) => eventually(() => expect(muster.inCloud(name)).toEqual(machines)),

    /** A worker with its own muster.yaml. Workers share work folders only if they are given the same `disk`. */
    async worker({ disk = 'a', terraform, ...worker } = {}) {
      const settings = parse(readFileSync(muster.info.config, 'utf8'));
      Object.assign(settings.worker, worker, { folder: `disk-${disk}` });
      Object.assign(settings.terraform, terraform);
      const file = join(muster.dir, `worker-${randomUUID()}.yaml`);
      writeFileSync(file, stringify(settings));
      const served = await muster.serve('worker', { MUSTER_CONFIG: file });
      workers.push(served);
      return served;
    },
    endWorkers: () => Promise.all(workers.splice(0).map(killWithChildren)),

    /** Starts a create of two machines, and returns once the first is made and the second is under way. */
    async halfCreate(name, options = '') {
      const holds = [this.hold(`${name}-1`), this.hold(`${name}-2`)];
      const run = await this.begin(`create ${name} count=2 ${options}`);
      for (const hold of holds) await hold.reached();
      holds[0].release();
      await eventually(async () => expect(await artifacts.journals.read(run)).toHaveLength(3));
      return { run, release: holds[1].release };
    },
    async approved(text) {
      const { run } = await muster.expectSaid(text, 'awaiting-approval');
      return muster.expectSaid(`approve ${run}`, 'succeeded', { as: 'lead' });
    },
    /** The state has exactly what the cloud has, and that is `machines`. */
    async expectInStep(name, machines) {
      expect({ cloud: muster.inCloud(name), state: await inState(name) }).toEqual({ cloud: machines, state: machines });
    },
  };
}
