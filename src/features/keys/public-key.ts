import { createHash } from 'node:crypto';
import type { PublicKey } from '../../deployments/personal-keys.ts';
import { requirePackage } from '../../lib/require-package.ts';
import { UserError } from '../../lib/user-error.ts';
import { oneLine } from '../../lib/words.ts';

/** How many fields each type's encoding has. sshpk does not know the `sk-` types, which hardware tokens have. */
const FIELDS = new Map([
  ['ssh-ed25519', 2],
  ['ssh-rsa', 3],
  ['ecdsa-sha2-nistp256', 3],
  ['ecdsa-sha2-nistp384', 3],
  ['ecdsa-sha2-nistp521', 3],
  ['sk-ssh-ed25519@openssh.com', 3],
  ['sk-ecdsa-sha2-nistp256@openssh.com', 4],
]);
const LEAST_RSA_BITS = 2048;
const LONGEST_COMMENT = 80;

/** Chat clients turn a banner's hyphens into long dashes. */
const BANNERS = /BEGIN (SSH2 |RSA )?PUBLIC KEY[\s\p{Pd}]*(.*?)[\s\p{Pd}]*END (?:SSH2 |RSA )?PUBLIC KEY/u;
const KEY_START = /BEGIN (?:\w+ )?PUBLIC KEY|(?:ssh|ecdsa)-\S+ AAAA/g;
/** An encoded key begins with the length of its type's name. */
const ENCODED = /(?<=^| )AAAA[B-K]/;
const BASE64 = /^[A-Za-z0-9+/=]+$/;

const sshpk = (): typeof import('sshpk') => requirePackage('sshpk');

/** No error quotes the text, which may be a secret that was pasted by mistake. */
const unreadable = () =>
  new UserError(
    'That is not a whole SSH public key.',
    'Paste all of a file such as ~/.ssh/id_ed25519.pub. To make a key, run: ssh-keygen -t ed25519',
  );

/** Reads one public key in OpenSSH, RFC 4716 or PEM format, as a chat client may have changed it. */
export function readPublicKey(pasted: string): PublicKey {
  // Quotes, code marks, and the signs of a block quote or a continued line.
  const text = oneLine(pasted.replace(/\p{Cf}/gu, '').replace(/["'`“”„‘’«»*\\]|(?<!\S)>/g, ' '));
  if ((text.match(KEY_START) ?? []).length > 1)
    throw new UserError('That is more than one key.', 'Add one key at a time.');

  const [, format, body] = BANNERS.exec(text) ?? [];
  if (body !== undefined && format !== 'SSH2 ') return checked(fromPem(format ?? '', body), '');

  const source = body ?? text;
  const at = source.search(ENCODED);
  if (at < 0) throw unreadable();
  const [before, words] = [source.slice(0, at), source.slice(at).split(' ')];
  if (body === undefined && !/^((sk|ssh|ecdsa)-[\w@.-]+ )?$/.test(before))
    throw new UserError(
      'There is text in front of the key. Muster takes no authorized_keys options, such as from= or command=.',
      'Paste only the key, starting with its type, such as ssh-ed25519.',
    );

  // A folded key and its comment are both just words by now, so only the encoding tells where the key ends.
  for (let taken = 1; BASE64.test(words[taken - 1] ?? ''); taken++) {
    const encoded = Buffer.from(words.slice(0, taken).join(''), 'base64');
    const fields = fieldsOf(encoded);
    if (fields.length !== FIELDS.get(typeOf(encoded))) continue;
    const comment = body === undefined ? words.slice(taken).join(' ') : /Comment: (.*)/i.exec(before)?.[1];
    return checked(encoded, comment?.replace(/^=+/, '') ?? '');
  }
  throw unsupported(typeOf(Buffer.from(words.join(''), 'base64'))) ?? unreadable();
}

const typeOf = (encoded: Buffer): string =>
  encoded.length > 4 ? encoded.subarray(4, 4 + encoded.readUInt32BE(0)).toString() : '';

/** Splits an encoded key into its fields, each of which follows its length. Returns none if the last is cut short. */
function fieldsOf(encoded: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= encoded.length) {
    const end = at + 4 + encoded.readUInt32BE(at);
    fields.push(encoded.subarray(at + 4, end));
    at = end;
  }
  return at === encoded.length ? fields : [];
}

function unsupported(type: string): UserError | undefined {
  if (type.includes('-cert-')) return new UserError('That is a certificate.', 'Add the public key that it certifies.');
  if (type === 'ssh-dss') return weakKey('a DSA key');
  return undefined;
}

const weakKey = (what: string) =>
  new UserError(`That is ${what}, which is too weak.`, 'Make a new key with: ssh-keygen -t ed25519');

function parse(data: string | Buffer, format: 'pem' | 'rfc4253') {
  try {
    return sshpk().parseKey(data, format);
  } catch {
    throw unreadable();
  }
}

const fromPem = (format: string, body: string): Buffer =>
  parse(`-----BEGIN ${format}PUBLIC KEY-----\n${body}\n-----END ${format}PUBLIC KEY-----`, 'pem').toBuffer('rfc4253');

function checked(encoded: Buffer, comment: string): PublicKey {
  const type = typeOf(encoded);
  if (!FIELDS.has(type)) throw unsupported(type) ?? unreadable();
  const bits = type.startsWith('sk-') ? undefined : parse(encoded, 'rfc4253').size;
  if (type === 'ssh-rsa' && bits && bits < LEAST_RSA_BITS) throw weakKey(`an RSA key of ${bits} bits`);
  return {
    key: `${type} ${encoded.toString('base64')}`,
    fingerprint: `SHA256:${createHash('sha256').update(encoded).digest('base64').replace(/=$/, '')}`,
    comment: comment.trim().slice(0, LONGEST_COMMENT),
  };
}
