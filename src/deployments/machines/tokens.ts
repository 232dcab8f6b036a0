import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { Records } from '../../store/records.ts';
import type { Store } from '../../store/store.ts';
import { runnerIdOf } from '../runners/frames.ts';

const PREFIXES = { token: 'mjt', heartbeat: 'mhb', runner: 'mrn' };
export type MachineTokenKind = keyof typeof PREFIXES;

const TOKEN_PATTERN = /^(mjt|mhb|mrn)_([\w-]{32})([\w-]{22})$/;
/** How long the signing key is cached. A restored backup may contain a different key. */
const KEY_LIFE_MS = 60_000;

export const hashOf = (token: string): string => createHash('sha256').update(token).digest('hex');

/** Returns the secret part of a machine token: all but its prefix. */
export const secretOf = (token: string): string => token.replace(/^[a-z]+_/, '');

/** The secret part of each join token in a text, such as a state, where user-data may be plain or base64. */
export function tokensIn(text: string): string[] {
  const decoded = (text.match(/[A-Za-z0-9+/]{1000,}/g) ?? []).map((run) => Buffer.from(run, 'base64').toString());
  return [text, ...decoded].flatMap((each) => each.match(/mjt_[\w-]{54}/g) ?? []).map(secretOf);
}

export const runnerIdIn = (token: string): string => secretOf(token).slice(0, 32);

/** Finds the secret part of a machine token of any kind. */
export const TOKEN_SECRET = new RegExp(`(?<=(?:${Object.values(PREFIXES).join('|')})_)[\\w-]{54}`, 'g');

const signature = (key: string, ...parts: string[]) =>
  createHmac('sha256', key).update(parts.join(' ')).digest('base64url').slice(0, 22);

/**
 * Issues and verifies join tokens and heartbeat secrets. Each is random, and signed for one machine, so that the
 * endpoint can reject forged tokens without querying Redis. A valid signature is not enough for access: the token must
 * also match a stored hash, or for a runner an instance on record.
 */
export class MachineTokens {
  readonly #keys: LRUCache<string, string>;

  constructor({ store, now }: { store: Store; now(): number }) {
    const fetchMethod = (id: string) => loadOrCreateKey(store, id);
    this.#keys = new LRUCache({ max: 1, ttl: KEY_LIFE_MS, ttlResolution: 0, perf: { now }, fetchMethod });
  }

  issue(kind: 'token' | 'heartbeat', machine: string): Promise<string> {
    return this.#sign(kind, machine, randomBytes(24).toString('base64url'));
  }

  /**
   * A runner's token is valid while its instance is on record. It is always the same, since a join-up that was cut off
   * or a restored backup would otherwise lock Muster out of the machine.
   */
  forRunner(machine: { name: string; instanceId: string }): Promise<string> {
    return this.#sign('runner', machine.name, runnerIdOf(machine));
  }

  async #sign(kind: MachineTokenKind, machine: string, body: string): Promise<string> {
    return `${PREFIXES[kind]}_${body}${signature(await this.#key(), PREFIXES[kind], machine, body)}`;
  }

  /** Returns the token's kind, or undefined if the token was not issued for this machine. */
  async kindOf(token: string, machine: string): Promise<MachineTokenKind | undefined> {
    const [, prefix, random, signed] = TOKEN_PATTERN.exec(token) ?? [];
    if (!prefix || !random || !signed) return undefined;
    const expected = signature(await this.#key(), prefix, machine, random);
    if (!timingSafeEqual(Buffer.from(signed), Buffer.from(expected))) return undefined;
    if (prefix === PREFIXES.runner) return 'runner';
    return prefix === PREFIXES.token ? 'token' : 'heartbeat';
  }

  #key(): Promise<string> {
    return this.#keys.forceFetch('pass-key');
  }
}

function loadOrCreateKey(store: Store, id: string): Promise<string> {
  const meta = new Records(store, 'meta', z.string());
  return store.transact(async (tx) => {
    const stored = await meta.get(id, tx);
    if (stored) return stored;
    const key = randomBytes(32).toString('hex');
    meta.put(tx, id, key);
    return key;
  });
}
