import { staysLocal } from '../../config/loopback.ts';
import { UserError } from '../../lib/user-error.ts';

/** Pasting leaves white space around a value, and `docker --env-file` keeps its quotes. */
const tidy = (value = '') =>
  value
    .trim()
    .replace(/^(["'])(.*)\1$/s, '$2')
    .trim();

/** What a header can carry. */
const PRINTABLE = /^[ -~]+$/;

/** No error quotes the address, since a token may have been put in its place. */
export function originOf(given: string | undefined, allowHttp = false): string {
  const text = tidy(given);
  const url = /^https?:\/\/\S+$/i.test(text) ? URL.parse(text) : null;
  if (!url || url.username || url.password || url.search || !/^(\/+api\/v1)?\/*$/.test(url.pathname)) {
    throw new UserError(
      "The server's address must be http:// or https:// and a host, with no user or path.",
      'Set MUSTER_SERVER or --server to the address in web.url, such as https://muster.example.com.',
    );
  }
  if (url.protocol === 'https:' || allowHttp || staysLocal(url.origin)) return url.origin;
  throw new UserError(
    `The token would go to ${url.origin} unencrypted.`,
    'Use an https address. On a network that you trust, add --allow-http.',
  );
}

export function tokenOf(given: string | undefined): string {
  const token = tidy(given).replace(/^Bearer +/i, '');
  if (PRINTABLE.test(token) && !/[ "]/.test(token)) return token;
  throw new UserError(
    token ? 'MUSTER_TOKEN holds more than a token.' : 'MUSTER_TOKEN is not set, or is empty.',
    'Set it to the token alone. An admin makes one with: muster token create NAME',
  );
}

export function idempotencyKeyOf(given: string): string {
  const key = given.trim();
  if (PRINTABLE.test(key)) return key;
  throw new UserError('--idempotency-key is empty, or is not plain ASCII.', "Give a key such as the CI job's id.");
}
