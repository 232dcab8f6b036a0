import { z } from 'zod';
import { type Account, account } from '../config/sections/account.ts';
import { shortDigest } from '../lib/digest.ts';
import { Records } from '../store/records.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Machine } from './machines/machines.ts';

/** `key` is `TYPE BASE64`, and `fingerprint` is as `ssh-keygen -l` prints it. */
const publicKey = z.object({ key: z.string(), fingerprint: z.string(), comment: z.string() });
export type PublicKey = z.infer<typeof publicKey>;

/** A public key, and the account that added it. */
export const personalKey = publicKey.extend({ owner: account });
export type PersonalKey = z.infer<typeof personalKey>;

export type AccountId = Pick<Account, 'platform' | 'id'>;

/** An account as `roles` in muster.yaml names it. */
export const accountText = ({ platform, id }: AccountId): string => `${platform}:${id}`;

export const isSameKey = (a: PersonalKey, b: PersonalKey): boolean =>
  a.fingerprint === b.fingerprint && accountText(a.owner) === accountText(b.owner);

/** The keys that people have added, by account. */
export class PersonalKeys {
  readonly #records: Records<PersonalKey[]>;

  constructor(store: Store) {
    this.#records = new Records(store, 'personal-keys', z.array(personalKey));
  }

  async of(accounts: AccountId[], tx?: Transaction): Promise<PersonalKey[]> {
    const ids = [...new Set(accounts.map(accountText))];
    return (await Promise.all(ids.map((id) => this.#records.get(id, tx)))).flatMap((keys) => keys ?? []);
  }

  /** Rewrites an account's keys, which makes any other transaction that has read them start again. */
  async update(tx: Transaction, owner: AccountId, change: (keys: PersonalKey[]) => PersonalKey[]): Promise<void> {
    this.#records.put(tx, accountText(owner), change(await this.of([owner], tx)));
  }
}

interface Holder {
  personalKeys?: PersonalKey[];
  removedKeys?: PersonalKey[];
  machines: Machine[];
}

/** Returns the keys that may be on the machines: the deployment's own, and those whose removal is unfinished. */
export const keysOnMachines = ({ personalKeys = [], removedKeys = [], machines }: Holder): PersonalKey[] =>
  machines.some(({ keysOutdated }) => keysOutdated) ? [...personalKeys, ...removedKeys] : personalKeys;

/** Returns the deployment with other keys. Each of its machines is out of date until it next joins up. */
export const withPersonalKeys = <T extends Holder>(deployment: T, personalKeys: PersonalKey[]): T => ({
  ...deployment,
  personalKeys,
  removedKeys: keysOnMachines(deployment).filter((key) => !personalKeys.some((each) => isSameKey(each, key))),
  machines: deployment.machines.map((each) => (each.foreign ? each : { ...each, keysOutdated: true })),
});

/** The lines for authorized_keys. The comment names the account, so that no text of a person's reaches that file. */
export const authorizedLines = ({ personalKeys = [] }: Pick<Holder, 'personalKeys'>): string[] =>
  personalKeys.map(({ key, owner }) => `${key} ${accountText(owner).replace(/[^\w.:@-]/g, '_')}`);

/** Tells which keys a join script held. It is empty if there are none. */
export const keysDigest = (of: Pick<Holder, 'personalKeys'>): string =>
  of.personalKeys?.length ? shortDigest(authorizedLines(of).join('\n')) : '';
