import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UserError } from '../../lib/user-error.ts';

/**
 * Returns the configuration file's bytes after an edit, in the same encoding and with any byte order mark. `check` gets
 * the path of a draft, and throws if the draft is wrong. `added` names what the edit adds, such as "brokers".
 */
export function editedConfig(
  file: string,
  added: string,
  edit: (text: string) => string,
  check: (draft: string) => unknown,
): Buffer {
  const before = readFileSync(file);
  const encoding = getBOMEncoding(before);
  const text = `${encoding ? '\ufeff' : ''}${edit(legacyHookDecode(before))}`;
  const bytes = Buffer.from(text, encoding?.startsWith('utf-16') ? 'utf16le' : 'utf8');
  if (encoding === 'utf-16be') bytes.swap16();

  const draft = `${file}.${process.pid}.draft`;
  writeFileSync(draft, bytes, { mode: 0o600 });
  try {
    check(draft);
    return bytes;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const problems = error.problem.replaceAll(draft, '').replace(/^:\d+: /gm, '');
    throw new UserError(`${file} was left as it is, since with these ${added}:\n${problems}`, error.nextStep);
  } finally {
    rmSync(draft);
  }
}
