import { keyIdOf } from './cipher.ts';
import { MARKER } from './format-marker.ts';
import type { Store } from './store.ts';

/**
 * Re-encrypts, with the current key, every value that an earlier key encrypted. It is safe beside running bots and
 * workers, and safe to run again. Returns how many values it rewrote.
 */
export async function rekey(store: Store): Promise<number> {
  // Start-up decrypts the format marker. It is rekeyed last, so that start-up fails if an old key is dropped early.
  const marker = store.key(MARKER);
  let total = 0;
  for (let rewritten = -1; rewritten !== 0; total += rewritten) {
    rewritten = 0;
    for await (const key of keysOf(store, 'string')) if (key !== marker) rewritten += await rekeyString(store, key);
    for await (const key of keysOf(store, 'list')) rewritten += await rekeyList(store, key);
  }
  return total + (await rekeyString(store, marker));
}

export async function* keysOf(store: Store, type?: string, pattern = '*'): AsyncGenerator<string> {
  const filter = ['MATCH', store.key(pattern), ...(type ? ['TYPE', type] : [])];
  let cursor = '0';
  do {
    const reply = await store.redis.call('SCAN', cursor, 'COUNT', 1000, ...filter);
    const [next, keys] = reply as [string, string[]];
    cursor = next;
    yield* keys;
  } while (cursor !== '0');
}

/** Returns the value under the current key, or undefined if it is not encrypted or already uses that key. */
export function reencrypted(store: Store, key: string, value = ''): string | undefined {
  const { cipher } = store;
  if ((keyIdOf(value) ?? cipher.keyId) === cipher.keyId) return undefined;
  return cipher.reencrypt(store.unprefixed(key), value);
}

const rekeyString = (store: Store, key: string): Promise<number> =>
  store.transact(async (tx) => {
    const value = reencrypted(store, key, await tx.watch('GET', key));
    if (value) tx.write('SET', key, value, 'KEEPTTL');
    return value ? 1 : 0;
  });

const LIST_PAGE = 100;

async function rekeyList(store: Store, key: string): Promise<number> {
  let rewritten = 0;
  for (let first = 0; first < (await store.redis.number('LLEN', key)); first += LIST_PAGE) {
    rewritten += await store.transact(async (tx) => {
      let inPage = 0;
      for (const [offset, old] of (await store.redis.list('LRANGE', key, first, first + LIST_PAGE - 1)).entries()) {
        const value = reencrypted(store, key, old);
        if (!value) continue;
        tx.expect(old, 'LINDEX', key, first + offset);
        tx.write('LSET', key, first + offset, value);
        inPage++;
      }
      return inPage;
    });
  }
  return rewritten;
}
