import { text } from 'node:stream/consumers';

export const PLAN_FILE = 'muster.tfplan';

/**
 * A set with every type of resource and data source in a saved plan, among other words. It is a zip with copies of the
 * configuration and the state. That layout is not promised, and OpenTofu can encrypt it, so this may throw.
 */
export async function typesInPlan(file: string): Promise<Set<string>> {
  const { openPromise } = await import('yauzl');
  const zip = await openPromise(file, { autoClose: false });
  const words = new Set<string>();
  try {
    for await (const entry of zip.eachEntry()) {
      if (!/^tf(config|state)/.test(entry.fileName)) continue;
      const pattern = entry.fileName.startsWith('tfstate') ? /(?<="type": ?")[\w-]+/g : /[\w-]+/g;
      for (const [word] of (await text(await zip.openReadStreamPromise(entry))).matchAll(pattern)) words.add(word);
    }
  } finally {
    zip.close();
  }
  return words;
}
