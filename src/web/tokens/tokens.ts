import { z } from 'zod';
import { type Account, account } from '../../config/sections/account.ts';
import { DAY_MS } from '../../deployments/lifetime.ts';
import { shortDigest } from '../../lib/digest.ts';
import type { Services } from '../../runs/services.ts';
import { newApiToken } from '../../secrets/api-token.ts';
import { Records } from '../../store/records.ts';
import type { Transaction } from '../../store/transaction.ts';

/** A token's last use is this exact, so that most requests write nothing. */
const USE_PRECISION_MS = 60_000;
/** For this long, whoever sends a revoked token is told that it was revoked. */
const REVOKED_KEPT_MS = 30 * DAY_MS;

const token = z.object({
  /** The SHA-256 of the secret, and the record's id. The secret is random, so it needs no salt or slow hash. */
  hash: z.string(),
  name: z.string(),
  createdBy: account,
  createdAt: z.number(),
  expiresAt: z.number(),
  usedAt: z.number().optional(),
  revokedAt: z.number().optional(),
});
export type Token = z.infer<typeof token>;

const hashOf = (secret: string) => shortDigest(secret, 64);

export const tokenAccount = (name: string): Account => ({ platform: 'token', id: name, name: `token:${name}` });

/** The tokens of the HTTP API. One name can have several, so that it can be rotated with no gap. */
export class Tokens {
  readonly #records: Records<Token>;
  /** The hashes of the tokens that are not revoked. */
  readonly #listKey: string;

  constructor(private readonly services: Pick<Services, 'store' | 'audit' | 'now'>) {
    this.#records = new Records(services.store, 'api-token', token);
    this.#listKey = services.store.key('api-tokens');
  }

  /** Returns the secret, which is stored nowhere. */
  async create(name: string, expiresAt: number, by: Account): Promise<string> {
    const secret = newApiToken();
    const created = { hash: hashOf(secret), name, createdBy: by, createdAt: this.services.now(), expiresAt };
    await this.services.store.transact((tx) => {
      this.#records.put(tx, created.hash, created);
      tx.write('SADD', this.#listKey, created.hash);
      this.#audit(tx, 'create', created, by);
    });
    return secret;
  }

  /** The tokens that are not revoked, by name and then oldest first. */
  async list(): Promise<Token[]> {
    const all = await this.#records.getMany(await this.services.store.redis.list('SMEMBERS', this.#listKey));
    return all.sort((a, b) => a.name.localeCompare(b.name) || a.createdAt - b.createdAt);
  }

  revoke(tokens: Token[], by: Account): Promise<void> {
    return this.services.store.transact((tx) => {
      for (const each of tokens) {
        this.#records.put(tx, each.hash, { ...each, revokedAt: this.services.now() });
        this.#records.expire(tx, each.hash, REVOKED_KEPT_MS);
        tx.write('SREM', this.#listKey, each.hash);
        this.#audit(tx, 'revoke', each, by);
      }
    });
  }

  /** The token may be expired or revoked. Nothing is cached, so a revocation holds at once on every bot. */
  find(secret: string): Promise<Token | undefined> {
    return this.#records.get(hashOf(secret));
  }

  async noteUse(seen: Token): Promise<void> {
    const usedAt = this.services.now();
    const isStale = (of: Token) => usedAt - (of.usedAt ?? 0) >= USE_PRECISION_MS;
    if (!isStale(seen)) return;
    await this.services.store.transact(async (tx) => {
      const current = await this.#records.get(seen.hash, tx);
      if (current && isStale(current)) this.#records.put(tx, current.hash, { ...current, usedAt });
    });
  }

  #audit(tx: Transaction, action: 'create' | 'revoke', { name, hash, expiresAt }: Token, by: Account): void {
    tx.durable = true;
    const detail = `id ${idOf({ hash })}, expiry ${new Date(expiresAt).toISOString()}`;
    this.services.audit.record(tx, {
      event: `${action}d a token`,
      by,
      command: `muster token ${action} ${name}`,
      detail,
    });
  }
}

/** Tells apart the tokens of one name. */
export const idOf = ({ hash }: Pick<Token, 'hash'>): string => hash.slice(0, 8);
