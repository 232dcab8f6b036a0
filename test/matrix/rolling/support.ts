import { readFileSync, writeFileSync } from 'node:fs';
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

/** Adds blocks to the machine resource of a cloud that `addCloud` made. */
export function addToMachines({ dir }, cloud, blocks) {
  const main = join(dir, 'clouds', cloud, 'main.tf.hbs');
  writeFileSync(
    main,
    readFileSync(main, 'utf8').replace('for_each = var.machines', (line) => `${line}\n${blocks}`),
  );
}

/** A block that runs a command in the apply, before the machine `$NAME` is deleted. */
export const beforeDelete = (command) =>
  `provisioner "local-exec" {\nwhen = destroy\ncommand = "${command}"\nenvironment = { NAME = each.key }\n}`;

/**
 * Asks each address for a page until stopped. Stopping returns the numbers of addresses that answered together. No round
 * waits for the one before it, so the time limit can be long without a hung request hiding an outage.
 */
export function watchServing(urls) {
  const rounds = [];
  let isStopped = false;
  const answers = (url) =>
    fetch(url, { method: 'HEAD', headers: { connection: 'close' }, signal: AbortSignal.timeout(30_000) }).then(
      ({ ok }) => ok,
      () => false,
    );
  const watching = (async () => {
    for (; !isStopped; await sleep(200)) rounds.push(Promise.all(urls.map(answers)));
  })();
  return async () => {
    isStopped = true;
    await watching;
    return [...new Set((await Promise.all(rounds)).map((round) => round.filter(Boolean).length))].sort();
  };
}
