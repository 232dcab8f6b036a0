import { z } from 'zod';
import { batchesOf } from '../../lib/batches.ts';
import { CHUNK } from '../content/chunks.ts';
import { keysOf } from '../rekey.ts';
import type { Store } from '../store.ts';

/** One key, without its prefix. It takes the place of any earlier entry for that key, and `none` deletes it. */
export const entry = z.object({
  place: z.string(),
  type: z.enum(['string', 'list', 'set', 'zset', 'hash', 'none']),
  /** Negative for a key that never expires. */
  leftMs: z.number(),
  /** A hash has field and value by turns, and a sorted set member and score. */
  values: z.array(z.string()),
});
export type BackupEntry = z.infer<typeof entry>;

/** The prefixes of the keys that matter only to running processes. A backup leaves these keys out. */
const EPHEMERAL_PREFIXES = [
  'lease:',
  'bull:',
  'changes',
  'disk-probe',
  'ready-probe',
  'workers',
  'quick-check:',
  'git-poll:',
  'remote-turn:',
  'idempotency:',
  // A restore must not bring back a session that has been signed out, or a link that has been used.
  'sign-in:',
  'terminal:inbox',
  'terminal:listening',
  'terminal-answer:',
];
const isPersistent = (place: string) => !EPHEMERAL_PREFIXES.some((start) => place.startsWith(start));
const KEYS_AT_ONCE = 16;

// A stamp changes whenever its key does. An encrypted value starts with a fresh nonce, and a list of such values
// changes only at its ends, so most of the data is stamped without being read.
const READING = `#!lua flags=no-writes
local prefix = ARGV[1]
local function valuesOf(key, type)
  if type == 'string' then return { redis.call('GET', key) } end
  if type == 'list' then return redis.call('LRANGE', key, 0, -1) end
  if type == 'set' then return redis.call('SMEMBERS', key) end
  if type == 'zset' then return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES') end
  if type == 'hash' then return redis.call('HGETALL', key) end
  return {}
end
local function stampOf(key, type)
  local parts = {}
  if type == 'string' then parts = { redis.call('GETRANGE', key, 0, 27) } end
  if type == 'list' then
    local first, last = redis.call('LINDEX', key, 0), redis.call('LINDEX', key, -1)
    parts = { first:sub(1, 28), last:sub(1, 28), redis.call('LLEN', key) }
  end
  if (parts[1] or ''):sub(1, 3) ~= 'm1.' then parts = valuesOf(key, type) end
  return redis.sha1hex(cjson.encode({ type, parts, redis.call('PEXPIRETIME', key) }))
end
local function read(place)
  local key = prefix .. place
  local type = redis.call('TYPE', key).ok
  return { place, type, redis.call('PTTL', key), valuesOf(key, type), stampOf(key, type) }
end
`;
const READ_ONE = `${READING} return read(ARGV[2])`;
const READ_CHANGED = `${READING}
local stamps, ephemeral = cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local changed, chunks, seen, cursor = {}, {}, {}, '0'
local function look(place)
  if seen[place] then return end
  seen[place] = true
  for _, start in ipairs(ephemeral) do
    if place:sub(1, #start) == start then return end
  end
  local key = prefix .. place
  local type = redis.call('TYPE', key).ok
  if stamps[place] == stampOf(key, type) then return end
  if type == 'string' and place:find('${CHUNK}', 1, true) == 1 then chunks[#chunks + 1] = place
  else changed[#changed + 1] = read(place) end
end
repeat
  local page = redis.call('SCAN', cursor, 'MATCH', prefix .. '*', 'COUNT', 1000)
  cursor = page[1]
  for _, key in ipairs(page[2]) do look(key:sub(#prefix + 1)) end
until cursor == '0'
for place in pairs(stamps) do look(place) end
return { changed, chunks }`;

const { shape } = entry;
const reading = z
  .tuple([shape.place, shape.type, shape.leftMs, shape.values, z.string()])
  .transform(([place, type, leftMs, values, stamp]) => ({ stamp, entry: { place, type, leftMs, values } }));
const changes = z.tuple([z.array(z.unknown()), z.array(z.string())]);

/**
 * The store as it is at one instant, while others go on writing. Keys are read a few at a time, and then one script,
 * which Redis runs with nothing in between, returns those that have changed since. Nothing is written.
 * Of new chunks the script returns only the names, since there may be hundreds of megabytes. A chunk's content never
 * changes, so it can be read afterwards. If one has been deleted by then, a later instant is taken.
 */
export async function* snapshot(store: Store): AsyncGenerator<BackupEntry> {
  const run = (script: string, ...args: string[]) => store.redis.call('EVAL', script, 0, store.key(''), ...args);
  const stamps = new Map<string, string>();
  const noted = (reply: unknown) => {
    const { entry, stamp } = reading.parse(reply);
    stamps.set(entry.place, stamp);
    return entry;
  };

  for await (const keys of batchesOf(keysOf(store), KEYS_AT_ONCE)) {
    const places = keys.map((key) => store.unprefixed(key)).filter(isPersistent);
    yield* (await Promise.all(places.map((place) => run(READ_ONE, place)))).map(noted);
  }
  for (let isWhole = false; !isWhole; ) {
    const known = JSON.stringify(Object.fromEntries(stamps));
    const [changed, chunks] = changes.parse(await run(READ_CHANGED, known, JSON.stringify(EPHEMERAL_PREFIXES)));
    yield* changed.map(noted);
    isWhole = true;
    for (const place of chunks) {
      const entry = noted(await run(READ_ONE, place));
      isWhole &&= entry.type !== 'none';
      yield entry;
    }
  }
}
