import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { localMachines } from '../../../src/sandbox/local-cloud.ts';

/** The command that a stopped roll's card offers. */
export const carryOnOf = ({ text }) => /[Cc]arry on with[^:]*: `?([^`\n]+)/.exec(text)[1];

/** What the `local` cloud has for each of a deployment's machines. */
export const inCloud = (muster, name, read) =>
  Object.fromEntries(
    localMachines(muster.dir)
      .filter(({ deployment }) => deployment === name || deployment.startsWith(`${name}-`))
      .map((machine) => [machine.name, read(machine)]),
  );

export const linesOf = (file) => readFileSync(file, 'utf8').trim().split('\n');

/** Asks each address for a page until stopped. Stopping returns the numbers of addresses that answered together. */
export function watchServing(urls) {
  const counts = new Set();
  let isStopped = false;
  const answers = (url) =>
    fetch(url, { method: 'HEAD', headers: { connection: 'close' } }).then(
      ({ ok }) => ok,
      () => false,
    );
  const watching = (async () => {
    for (; !isStopped; await sleep(100)) counts.add((await Promise.all(urls.map(answers))).filter(Boolean).length);
  })();
  return async () => {
    isStopped = true;
    await watching;
    return [...counts].sort();
  };
}
