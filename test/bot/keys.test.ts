import { generateKeyPairSync } from 'node:crypto';
import sshpk from 'sshpk';
import { describe, expect, test } from 'vitest';
import { loadCommands } from '../../src/bot/command.ts';
import { parseCommand } from '../../src/bot/parsing/parse.ts';
import { accountsMeant } from '../../src/bot/personal-keys.ts';
import { mentionsIn, plainFromMarkup } from '../../src/chat/slack/markup.ts';
import { readPublicKey } from '../../src/features/keys/public-key.ts';
import { exposesPrivateKey } from '../../src/secrets/private-key.ts';

const commands = await loadCommands();
const read = (pasted) => readPublicKey(parseCommand(plainFromMarkup(`key add ${pasted}`), commands, 'muster').args.key);
const fold = (text, width, by = '\n') => text.match(new RegExp(`.{1,${width}}`, 'g')).join(by);
const pem = (key, type) => key.export({ format: 'pem', type });
const opensshOf = ({ publicKey }) =>
  sshpk.parseKey(pem(publicKey, 'spki'), 'pem').toString('ssh').split(' ', 2).join(' ');
const encode = (...fields) =>
  Buffer.concat(fields.flatMap((each) => [Buffer.from([0, 0, 0, each.length]), Buffer.from(each)])).toString('base64');

const PAIRS = {
  ed25519: generateKeyPairSync('ed25519'),
  rsa: generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ecdsa: generateKeyPairSync('ec', { namedCurve: 'P-256' }),
};

describe.each(Object.entries(PAIRS))('an %s key', (_, pair) => {
  const key = opensshOf(pair);
  const [type, body] = key.split(' ');
  const fingerprint = sshpk.parseKey(key).fingerprint('sha256').toString();
  const rfc4716 = `---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: "ann@laptop"\r\n${fold(body, 70, '\r\n')}\r\n---- END SSH2 PUBLIC KEY ----`;

  test.each([
    ['as it is', `${key} ann@laptop\n`, 'ann@laptop'],
    ['with no comment', key, ''],
    ['in quotes', `"${key} ann@laptop"`, 'ann@laptop'],
    ['in curly quotes, after key=', `key=“${key} ann@laptop”`, 'ann@laptop'],
    ['in a code block', `\`\`\`\n${key} ann@laptop\n\`\`\``, 'ann@laptop'],
    ['folded, before a comment that looks like more of it', `${type}\n${fold(body, 30)} work laptop`, 'work laptop'],
    ['in a block quote', `&gt; ${type} ${fold(body, 40, '\n&gt; ')}`, ''],
    ['with invisible breaks', `${type}\u00a0${fold(body, 20, '\u200b')}`, ''],
    ["with Slack's link", `${key} <mailto:ann@example.com|ann@example.com>`, 'ann@example.com'],
    ['with an unclosed quote, and a reason', `${key} 'ann reason="new laptop"`, 'ann'],
    ['as RFC 4716', rfc4716, 'ann@laptop'],
    ['as RFC 4716 with long dashes', rfc4716.replaceAll('--', '—'), 'ann@laptop'],
    ['as PEM', pem(pair.publicKey, 'spki'), ''],
  ])('is read %s', (_, pasted, comment) => {
    expect(exposesPrivateKey(`key add ${pasted}`)).toBe(false);
    expect(read(pasted)).toEqual({ key, fingerprint, comment });
  });

  test.each([
    ['with options', `command="id",no-pty ${key}`, 'no authorized_keys options'],
    ['as an authority', `cert-authority ${key}`, 'no authorized_keys options'],
    ['twice', `${key}\n${key}`, 'more than one key'],
    ['cut short', `${key.slice(0, -8)} ann@lapto`, 'not a whole SSH public key'],
  ])('is refused %s', (_, pasted, words) => {
    expect(() => read(pasted)).toThrow(words);
  });

  test('is known as private in each format, with or without its banner', () => {
    const pkcs8 = pem(pair.privateKey, 'pkcs8');
    const files = [pkcs8, ...['openssh', 'pkcs1'].map((as) => sshpk.parsePrivateKey(pkcs8).toString(as))];
    for (const file of files) expect(exposesPrivateKey(`key add ${file}`)).toBe(true);
    for (const file of files.slice(0, 2)) expect(exposesPrivateKey(`key ad ${file.split('\n')[1]}`)).toBe(true);
  });
});

test("a hardware token's key and a PKCS #1 file are read", () => {
  const key = `sk-ssh-ed25519@openssh.com ${encode('sk-ssh-ed25519@openssh.com', 'k'.repeat(32), 'ssh:')}`;
  expect(read(`${key} token`)).toMatchObject({ key, comment: 'token' });
  expect(read(pem(PAIRS.rsa.publicKey, 'pkcs1')).key).toBe(opensshOf(PAIRS.rsa));
});

test.each([
  [opensshOf(generateKeyPairSync('rsa', { modulusLength: 1024 })), 'an RSA key of 1024 bits'],
  [opensshOf(generateKeyPairSync('dsa', { modulusLength: 1024, divisorLength: 160 })), 'a DSA key'],
  [`ssh-ed25519-cert-v01@openssh.com ${encode('ssh-ed25519-cert-v01@openssh.com', 'nonce')}`, 'a certificate'],
  ['~/.ssh/id_ed25519.pub', 'not a whole SSH public key'],
])('what is no usable key is refused with its cause (%#)', (pasted, words) => {
  expect(() => read(pasted)).toThrow(words);
});

test("the command's plain form, which refusals put in the audit log, leaves out what was pasted", () => {
  expect(parseCommand('key add hunter2 reason=oops', commands, 'muster')).toMatchObject({
    text: 'key add',
    reason: 'oops',
  });
});

test('only the commands whose values are masked may hold a private key', () => {
  const allowed = commands.filter(({ name }) => !exposesPrivateKey(`${name} web key="-----BEGIN PRIVATE KEY-----"`));
  expect(allowed.map(({ name }) => name).sort()).toEqual(['deploy', 'play']);
});

test.each([
  ['slack', '<@U2|ann.lee>', ['slack:U2', 'terminal:ann']],
  ['slack', '<@U3|ann>', ['slack:U3']],
  ['slack', '<@U3>', ['slack:U3']],
  ['slack', 'me', ['slack:U1']],
  ['discord', '<@!77>', ['discord:77']],
  ['discord', 'slack:U2', ['slack:U2', 'terminal:ann']],
  ['terminal', 'person:ann', ['slack:U2', 'terminal:ann']],
  ['terminal', '@bob', ['terminal:bob']],
])('on %s, with=%s means %j', (platform, typed, accounts) => {
  const config = { people: { ann: { slack: ['U2'], discord: [], terminal: ['ann'] } } };
  const isSlack = platform === 'slack';
  const context = {
    config,
    account: { platform, id: 'U1' },
    incoming: { mentions: isSlack ? mentionsIn(typed) : undefined },
  };
  const meant = accountsMeant(context, isSlack ? plainFromMarkup(typed) : typed);
  expect(meant.map(({ platform, id }) => `${platform}:${id}`)).toEqual(accounts);
});
