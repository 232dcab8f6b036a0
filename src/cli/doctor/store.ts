import pino from 'pino';
import type { Config } from '../../config/config.ts';
import { parseKey } from '../../store/cipher.ts';
import { requireDurability } from '../../store/durability.ts';
import { readMarker, refuseHalfRestored } from '../../store/format-marker.ts';
import { connectStore, LONG_REDIS_TIMEOUT_MS } from '../../store/open-store.ts';
import type { Store } from '../../store/store.ts';
import { withOwnRedis } from '../own-redis/own-redis.ts';
import { type Check, type CheckGroup, type CheckResult, check, failure, ok, skipped, warning } from './check.ts';
import { checkChannels, hasRunners } from './runners.ts';

export const examineStore: CheckGroup = async (config) => {
  const key = await check('Encryption key', () => {
    parseKey(config.readSecret(config.encryption.key, 'encryption.key'), 'encryption.key');
    return ok('it is 32 bytes long');
  });
  if (key.status === 'failed') return [key, { name: 'Redis', ...skipped('it cannot be checked without a valid key') }];
  return [key, ...(await withOwnRedis(config, () => examineRedis(config)).catch((error) => [failure('Redis', error)]))];
};

/**
 * Checks Redis without writing the format marker, which would tie an empty Redis to this key or lock out an older release.
 */
async function examineRedis(config: Config): Promise<Check[]> {
  const store = await connectStore(config, LONG_REDIS_TIMEOUT_MS);
  const which = config.ownRedis ? `Muster's own, in ${config.ownRedis.folder},` : 'it';
  try {
    const marker = await store.transact((tx) => readMarker(store, tx));
    refuseHalfRestored(marker);
    return [
      { name: 'Redis', ...ok(`${which} answers, and ${marker ? 'the key decrypts its data' : 'has no data yet'}`) },
      await check('Persistence', () => persistenceOf(store, config)),
      ...(hasRunners(config) ? [await checkChannels(store)] : []),
    ];
  } finally {
    store.close();
  }
}

/**
 * Checks Redis persistence. The check fails where start-up would fail, and warns where start-up would log a warning.
 */
async function persistenceOf(store: Store, { redis }: Config): Promise<CheckResult> {
  const warnings: string[] = [];
  const log = pino({ level: 'warn' }, { write: (line) => warnings.push(JSON.parse(line).msg) });
  await requireDurability(store, redis.allowNoPersistence, log);
  // Delete the probe key: `muster restore` may run next, and it refuses a Redis that has any key.
  await store.redis.call('DEL', store.key('disk-probe'));
  if (warnings.length === 0) return ok('writes reach the disk, and no key is evicted');
  return warning(warnings.join('\n'), 'Set appendonly yes, appendfsync always and maxmemory-policy noeviction.');
}
