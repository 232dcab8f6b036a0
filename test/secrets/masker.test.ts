import { generateKeyPairSync, randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MASK, Masker } from '../../src/secrets/masker.ts';

const SEEDED = { seed: 20_261_201, numRuns: 150 };
const SPEAKER = 'module.cluster.terraform_data.machine["web-1"]: (local-exec): ';

function knowing(secrets, names = []) {
  const masker = new Masker(names);
  masker.add(secrets);
  return masker;
}

const letters = [...'abcdefXYZ0123456789+/=&<>%"\\!*\'~_-:é€😀'];
const secrets = fc.string({ unit: fc.constantFrom(...letters), minLength: 8, maxLength: 80, size: 'max' });
const hex = (secret) => Buffer.from(secret).toString('hex');
const encodings = fc.constantFrom(
  (secret) => secret,
  (secret) => JSON.stringify(secret).slice(1, -1),
  (secret) => JSON.stringify(JSON.stringify(secret)).slice(3, -3),
  (secret) => encodeURIComponent(secret),
  (secret) => new URLSearchParams({ a: secret }).toString().slice(2),
  (secret) => Buffer.from(secret).toString('base64'),
  (secret) => Buffer.from(secret).toString('base64url'),
  hex,
);
/** What is left of a text once the masks and white space are taken out. */
const shown = (text) => text.replaceAll(MASK, '').replace(/\s/g, '');

function cut(text, widths) {
  const pieces = [];
  for (let at = 0; at < text.length; at += pieces.at(-1).length) {
    pieces.push(text.slice(at, at + widths[pieces.length % widths.length]));
  }
  return pieces;
}
const widths = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });

describe('whatever the secret', () => {
  test('no encoding of it shows, and the words round it stay', () => {
    const property = fc.property(secrets, encodings, (secret, encode) => {
      expect(knowing([secret]).mask(`got (${encode(secret)}) now`)).toBe(`got (${MASK}) now`);
    });
    fc.assert(property, SEEDED);
  });

  test('it does not show when wrapped at any widths', () => {
    const property = fc.property(secrets, encodings, widths, (secret, encode, widths) => {
      expect(knowing([secret]).mask(cut(encode(secret), widths).join('\r\n  '))).toBe(MASK);
    });
    fc.assert(property, SEEDED);
  });

  test('cut into log lines, with another resource talking in between, at most its first three characters show', () => {
    const property = fc.property(secrets, encodings, widths, (secret, encode, widths) => {
      const masker = knowing([secret]);
      const lines = cut(encode(secret), widths).map((piece) => {
        expect(masker.maskLine('other: (local-exec): working')).toBe('other: (local-exec): working');
        return masker.maskLine(SPEAKER + piece).replace(SPEAKER, '');
      });
      const left = shown(lines.join(''));
      expect(left).toBe(encode(secret).slice(0, Math.min(3, left.length)));
    });
    fc.assert(property, SEEDED);
  });

  test('it cannot be decoded from base64 that holds it at any offset', () => {
    const bytes = fc.uint8Array({ maxLength: 9 });
    const alphabets = fc.constantFrom('base64', 'base64url');
    const property = fc.property(secrets, bytes, bytes, alphabets, (secret, before, after, alphabet) => {
      const encoded = Buffer.concat([before, Buffer.from(secret), after]).toString(alphabet);
      const parts = knowing([secret]).mask(encoded).split(MASK);
      // Only the characters that its neighbours have a share in may be left.
      expect(parts).toHaveLength(2);
      expect(parts[0].length).toBeLessThanOrEqual(Math.ceil((before.length * 4) / 3));
      expect(parts[1].replace(/=+$/, '').length).toBeLessThanOrEqual(Math.ceil((after.length * 4) / 3) + 1);
    });
    fc.assert(property, SEEDED);
  });

  test('it does not show as a hex dump or with small letters in its percent signs', () => {
    const property = fc.property(secrets, (secret) => {
      const dump = hex(secret).toUpperCase().replace(/../g, ' $&').trim();
      const url = encodeURIComponent(secret).replace(/%../g, (code) => code.toLowerCase());
      expect([dump, url].map((text) => knowing([secret]).mask(text))).toEqual([MASK, MASK]);
    });
    fc.assert(property, SEEDED);
  });
});

test('a short secret is hidden whole, even over two lines, and one under four characters is not', () => {
  const masker = knowing(['hx71q', 'abc', '    ']);
  expect(masker.mask('abc hx71q, hx7    1')).toBe(`abc ${MASK}, hx7    1`);
  expect(['is hx7', '1q ok'].map((line) => masker.maskLine(line))).toEqual(['is hx7', `${MASK} ok`]);
});

describe('what is no secret stays readable', () => {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });

  test("a PEM file's first and last lines", () => {
    const masker = knowing([pem]);
    const complaint = 'expected -----BEGIN PRIVATE KEY-----';
    expect(masker.mask(complaint)).toBe(complaint);
    expect(masker.mask(pem)).toBe(`${MASK}\n`);
  });

  test("a key file's field names and project", () => {
    const file = JSON.stringify({ type: 'service_account', project_id: 'shop-production', private_key: pem });
    const masker = knowing([file]);
    const said = 'projects/shop-production/zones/a lacks "private_key"';
    expect(masker.mask(said)).toBe(said);
    expect([file, pem.trim()].map((text) => masker.mask(text))).toEqual([MASK, MASK]);
  });

  test("a database's host, though not the short password in its URL", () => {
    const masker = knowing(['postgres://app:s3%2Fx@db.internal:5432/shop']);
    expect(masker.mask('db.internal:5432 refused s3/x')).toBe(`db.internal:5432 refused ${MASK}`);
  });

  test("the deployment's name, unless that is the whole secret", () => {
    const masker = knowing(['orders-production-k7Qx91'], ['orders-production']);
    expect(masker.mask('delete orders-production-2')).toBe('delete orders-production-2');
    expect(masker.mask('orders-production-k7Qx91')).toBe(MASK);
    expect(knowing(['orders-production'], ['orders-production']).mask('is orders-production')).toBe(`is ${MASK}`);
  });
});

test('a field that may be a token is not taken for a name', () => {
  expect(knowing(['{"tok3n9Xq71Lm":"reader"}']).mask('tok3n9Xq71Lm')).toBe(MASK);
});

test('100 MB of output passes through whole, with fifty secrets and one of 200 kB known', () => {
  const known = Array.from({ length: 50 }, () => randomBytes(30).toString('base64'));
  const huge = randomBytes(150_000).toString('base64');
  const masker = knowing([...known, huge]);
  const line = `${SPEAKER}${'Still creating... [10s elapsed] '.repeat(30)}`;
  let changed = 0;
  for (let written = 0; written < 100e6; written += line.length) if (masker.maskLine(line) !== line) changed++;
  expect(changed).toBe(0);
  expect([known[49], huge].map((secret) => masker.maskLine(`(${secret})`))).toEqual([`(${MASK})`, `(${MASK})`]);
});

test('masking twice changes nothing more, and reaches keys and numbers', () => {
  const masker = new Masker();
  masker.add(['secret', '73914']);
  const masked = masker.maskAll({ 'the secret': [73914, 7391, true, null] });
  expect(masked).toEqual({ 'the [secret]': ['[secret]', 7391, true, null] });
  expect(masker.maskAll(masked)).toEqual(masked);
});
