import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { localMachines } from '../../../src/sandbox/local-cloud.ts';
import { fileOn } from '../../features/play/disks.ts';
import { eventually, install } from '../../support/installation.ts';

/** An installation whose worker has room for every test of a file at once, with ways to see what steps did. */
export async function installForSteps({ env, ...worker } = {}) {
  const muster = await install({
    env,
    configure(settings) {
      settings.worker = { concurrency: 12, ...worker };
      settings.brokers.hasty = { ...settings.brokers.local, ssh: { ...settings.brokers.local.ssh, wait: '8s' } };
    },
  });
  const ownFile = (name) => join(muster.dir, `${name}.notes`);
  return {
    ...muster,
    profile: (name, profile) =>
      muster.edit((settings) => {
        settings.profiles[name] = profile;
      }),
    /** A machine's file, if it has it. */
    file: (machine, path) => fileOn(muster, machine, path),
    /** What makes a machine exist in the `local` cloud. */
    cloudFileOf: (name) =>
      join(layoutOf(muster.dir).localCloud, `${localMachines(muster.dir).find((each) => each.name === name).id}.json`),
    async on(machine, command) {
      const { stdout, stderr, exitCode } = await muster.cli(['ssh', machine, '--', command]);
      expect(exitCode, stderr).toBe(0);
      return stdout;
    },
    /** A file for a `local` step to write, and its lines in sorted order. */
    ownFile,
    notes: (name) => (existsSync(ownFile(name)) ? readFileSync(ownFile(name), 'utf8').trim().split('\n').sort() : []),
    logOf: async (run) => (await muster.say(`logs ${run}`)).text,
    /** Waits until a card in the channel says this. */
    sees: (pattern) =>
      eventually(async () => expect((await muster.messages()).map(({ text }) => text).join('\n')).toMatch(pattern)),
  };
}

/** Shell code that waits for a file. */
export const until = (file) => `until [ -e ${file} ]; do sleep 0.2; done`;

export const play = (...tasks) => JSON.stringify([{ hosts: 'all', gather_facts: false, tasks }]);
