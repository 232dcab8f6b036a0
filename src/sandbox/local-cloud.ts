import { readdirSync, readFileSync, renameSync, watch, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';
import { runningFile } from '../clouds/api/folder.ts';
import { parseJson } from '../lib/json.ts';
import { naturally } from '../lib/words.ts';
import { layoutOf } from './layout.ts';
import { instance } from './machines/instance.ts';

const localMachine = instance.extend({ deployment: z.string(), tags: z.record(z.string(), z.string()) });
export type LocalMachine = z.infer<typeof localMachine>;

/** Polling catches the changes that the file watcher misses. */
const POLL_MS = 2000;

/**
 * The machines that exist in the `local` cloud of the sandbox in `dir`, by name. That cloud is a folder with one
 * file per machine, ID.json, which its template writes and deletes.
 */
export function localMachines(dir: string): LocalMachine[] {
  const { localCloud } = layoutOf(dir);
  return readdirSync(localCloud)
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => readMachine(join(localCloud, name)) ?? [])
    .sort((a, b) => naturally(a.name, b.name));
}

function readMachine(file: string): LocalMachine | undefined {
  try {
    return localMachine.parse(parseJson(readFileSync(file, 'utf8')));
  } catch (error) {
    if (error instanceof z.ZodError)
      throw new Error(`${basename(file)} does not describe a machine.`, { cause: error });
    // It was deleted since the listing.
    return undefined;
  }
}

export function watchLocalCloud(
  dir: string,
  onMachines: (machines: LocalMachine[]) => Promise<void> | void,
  log: Logger,
): () => Promise<void> {
  const logFailure = (err: unknown) => log.warn({ err }, 'The local cloud cannot be read.');
  const file = runningFile(layoutOf(dir).localCloud);
  let latest: LocalMachine[] | undefined;
  const readMachines = async () => {
    try {
      const machines = localMachines(dir);
      latest = machines;
      await onMachines(machines);
      if (latest !== machines) return;
      writeFileSync(`${file}.new`, machines.flatMap(({ id, running }) => (running ? id : [])).join('\n'));
      renameSync(`${file}.new`, file);
    } catch (error) {
      logFailure(error);
    }
  };
  const watcher = watch(layoutOf(dir).localCloud, readMachines).on('error', logFailure);
  const poll = setInterval(readMachines, POLL_MS);
  readMachines();
  return async () => {
    latest = undefined;
    watcher.close();
    clearInterval(poll);
  };
}
