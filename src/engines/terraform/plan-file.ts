import { text } from 'node:stream/consumers';
import { LOCK_FILE } from './state-file.ts';

export const PLAN_FILE = 'muster.tfplan';

/**
 * A saved plan is a zip, with copies of the configuration, the state and the lock. That layout is not promised, so
 * nothing is decided by it, and a file of any other shape (OpenTofu can encrypt one) reads as empty.
 */
async function* entriesOf(file: string, wanted: (name: string) => boolean): AsyncGenerator<[string, string]> {
  const { openPromise } = await import('yauzl');
  const zip = await openPromise(file, { autoClose: false }).catch(() => undefined);
  if (!zip) return;
  try {
    for await (const entry of zip.eachEntry()) {
      if (wanted(entry.fileName)) yield [entry.fileName, await text(await zip.openReadStreamPromise(entry))];
    }
  } finally {
    zip.close();
  }
}

/** The lock that it was made with. */
export async function lockOfPlan(file: string): Promise<string | undefined> {
  for await (const [, lock] of entriesOf(file, (name) => name === LOCK_FILE)) return lock;
  return undefined;
}

/** A set with every type of resource and data source that it has, among other words. */
export async function typesInPlan(file: string): Promise<Set<string>> {
  const words = new Set<string>();
  for await (const [name, content] of entriesOf(file, (name) => /^tf(config|state)/.test(name))) {
    const pattern = name.startsWith('tfstate') ? /(?<="type": ?")[\w-]+/g : /[\w-]+/g;
    for (const [word] of content.matchAll(pattern)) words.add(word);
  }
  return words;
}
