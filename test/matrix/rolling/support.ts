import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { layoutOf } from '../../../src/sandbox/layout.ts';
import { localMachines } from '../../../src/sandbox/local-cloud.ts';

/** The command that a stopped roll's card offers. */
export const carryOnOf = ({ text }) => /[Cc]arry on with[^:]*: `?([^`\n]+)/.exec(text)[1];

/** The image of each of a deployment's machines in the `local` cloud, in the order of their names. */
export const imagesIn = ({ dir }, deployment) =>
  localMachines(dir)
    .filter(({ name }) => name.startsWith(`${deployment}-`))
    .map(({ id }) => JSON.parse(readFileSync(join(layoutOf(dir).localCloud, `${id}.json`), 'utf8')).triggers.image);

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
