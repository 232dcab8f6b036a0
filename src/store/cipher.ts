import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { deflateRaw, deflateRawSync, inflateRawSync } from 'node:zlib';
import { UserError } from '../lib/user-error.ts';

// An encrypted value is `m1.KEY_ID.BASE64(nonce, ciphertext, tag)`: AES-256-GCM over deflated bytes.
const ENCRYPTED = /^m1\.([0-9a-f]{8})\./;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const idOf = (key: Buffer) => createHash('sha256').update('muster key id').update(key).digest('hex').slice(0, 8);

export const keyIdOf = (value: string): string | undefined => ENCRYPTED.exec(value)?.[1];

export function parseKey(text: string, setting: string): Buffer {
  if (/^[0-9a-f]{64}$/i.test(text)) return Buffer.from(text, 'hex');
  if (/^[\w+/-]{43}=?$/.test(text)) return Buffer.from(text, 'base64');
  throw new UserError(`${setting} is not 32 bytes in base64 or hex.`, 'Make a key with: openssl rand -base64 32');
}

/**
 * Encrypts with the current key, and decrypts with any known key. `place` is authenticated data that binds a value to
 * its location, so the value cannot be moved.
 */
export class Cipher {
  readonly keyId: string;
  readonly #key: Buffer;
  readonly #keys: Map<string, Buffer>;

  constructor(key: Buffer, previous: Buffer[] = []) {
    this.keyId = idOf(key);
    this.#key = key;
    this.#keys = new Map([key, ...previous].map((each) => [idOf(each), each]));
  }

  has(keyId: string): boolean {
    return this.#keys.has(keyId);
  }

  encrypt(place: string, text: string, keyId?: string): string {
    return this.#encrypt(place, deflateRawSync(text), keyId);
  }

  /** Deflates off the event loop, since deflating is by far the slowest part. */
  async encryptBytes(place: string, bytes: Buffer): Promise<string> {
    return this.#encrypt(place, await promisify(deflateRaw)(bytes));
  }

  decrypt(place: string, encrypted: string): string {
    return this.decryptBytes(place, encrypted).toString();
  }

  decryptBytes(place: string, encrypted: string): Buffer {
    return inflateRawSync(this.#decrypt(place, encrypted));
  }

  /** Returns the same value under the current key. */
  reencrypt(place: string, encrypted: string): string {
    return this.#encrypt(place, this.#decrypt(place, encrypted));
  }

  #encrypt(place: string, deflated: Buffer, keyId = this.keyId): string {
    const key = this.#keys.get(keyId);
    if (!key) throw new Error(`There is no key ${keyId}`);
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(place));
    const body = Buffer.concat([nonce, cipher.update(deflated), cipher.final(), cipher.getAuthTag()]);
    return `m1.${keyId}.${body.toString('base64')}`;
  }

  #decrypt(place: string, encrypted: string): Buffer {
    const id = keyIdOf(encrypted);
    const key = id && this.#keys.get(id);
    if (id && !key) {
      throw new UserError(
        `The stored data was encrypted with key ${id}, but encryption.key is key ${this.keyId}.`,
        'Set the right key, or add it to encryption.previousKeys. Nothing has been changed.',
      );
    }
    try {
      const body = Buffer.from(encrypted.replace(ENCRYPTED, ''), 'base64');
      const decipher = createDecipheriv('aes-256-gcm', key ?? this.#key, body.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(place)).setAuthTag(body.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(body.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new UserError(`The stored value ${place} is damaged or was altered.`, 'Restore Redis from a backup.');
    }
  }
}
