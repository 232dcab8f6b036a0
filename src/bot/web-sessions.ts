import { createHash, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { account } from '../config/sections/account.ts';
import { type AccountId, accountText } from '../deployments/personal-keys.ts';
import { randomId } from '../lib/words.ts';
import type { Services } from '../runs/services.ts';
import { Records } from '../store/records.ts';
import type { Transaction } from '../store/transaction.ts';

export const LINK_MS = 5 * 60_000;
export const SESSION_MS = 12 * 3_600_000;

/** A link, or the session that it became: the chat account, in the channel where the link was asked for. */
const webSession = z.object({
  account,
  channel: z.string(),
  closedToCards: z.boolean().optional(),
  /** It is valid only while its account has this generation, so one write ends all of an account's sessions. */
  generation: z.string(),
  expiresAt: z.number(),
});
export type WebSession = z.infer<typeof webSession>;

const hashOf = (secret: string) => createHash('sha256').update(secret).digest('base64url');

/** Sign-in links and sessions. Each is stored under the hash of its secret. Backups leave them out. */
export class WebSessions {
  readonly #links: Records<WebSession>;
  readonly #sessions: Records<WebSession>;
  readonly #generations: Records<string>;

  constructor(private readonly services: Pick<Services, 'store' | 'audit' | 'now'>) {
    this.#links = new Records(services.store, 'sign-in:link', webSession);
    this.#sessions = new Records(services.store, 'sign-in:session', webSession);
    this.#generations = new Records(services.store, 'sign-in:account', z.string());
  }

  /** Returns the code of a new link. */
  createLink(asker: Omit<WebSession, 'generation' | 'expiresAt'>): Promise<string> {
    const id = accountText(asker.account);
    return this.services.store.transact(async (tx) => {
      const generation = (await this.#generations.get(id, tx)) ?? randomId(16);
      this.#generations.put(tx, id, generation);
      this.#generations.expire(tx, id, LINK_MS + SESSION_MS);
      return this.#add(tx, this.#links, { ...asker, generation }, LINK_MS);
    });
  }

  link(code: string): Promise<WebSession | undefined> {
    return this.#find(this.#links, code);
  }

  session(secret: string): Promise<WebSession | undefined> {
    return this.#find(this.#sessions, secret);
  }

  /** Uses up a link, and returns the new session's secret. Of several requests with one code, only one gets a secret. */
  signIn(code: string): Promise<string | undefined> {
    return this.services.store.transact(async (tx) => {
      const link = await this.#find(this.#links, code, tx);
      if (!link) return undefined;
      tx.durable = true;
      this.#links.delete(tx, hashOf(code));
      this.services.audit.record(tx, { event: 'signed in', by: link.account, command: 'web' });
      return this.#add(tx, this.#sessions, link, SESSION_MS);
    });
  }

  signOut(secret: string): Promise<void> {
    return this.services.store.transact(async (tx) => {
      if (!(await this.#sessions.get(hashOf(secret), tx))) return;
      tx.durable = true;
      this.#sessions.delete(tx, hashOf(secret));
    });
  }

  /** Ends every session and unused link of these accounts. */
  signOutEverywhere(accounts: AccountId[]): Promise<void> {
    return this.services.store.transact((tx) => {
      tx.durable = true;
      for (const each of accounts) this.#generations.delete(tx, accountText(each));
    });
  }

  #add(tx: Transaction, records: Records<WebSession>, value: Omit<WebSession, 'expiresAt'>, lifeMs: number): string {
    const secret = randomBytes(32).toString('hex');
    records.put(tx, hashOf(secret), { ...value, expiresAt: this.services.now() + lifeMs });
    records.expire(tx, hashOf(secret), lifeMs);
    return secret;
  }

  async #find(records: Records<WebSession>, secret: string, tx?: Transaction): Promise<WebSession | undefined> {
    const found = await records.get(hashOf(secret), tx);
    if (!found || found.expiresAt <= this.services.now()) return undefined;
    return (await this.#generations.get(accountText(found.account), tx)) === found.generation ? found : undefined;
  }
}
