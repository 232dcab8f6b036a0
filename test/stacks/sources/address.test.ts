import { expect, test } from 'vitest';
import { newestFirst, parseConstraint } from '../../../src/lib/version-constraint.ts';
import { parseAddress } from '../../../src/stacks/sources/address.ts';
import { refusalOf, team } from './support.ts';

test.each([
  ['git::https://git.invalid/team/net.git//modules/a?ref=v1&depth=1', 'https://git.invalid/team/net.git', 'modules/a'],
  ['https://git.invalid/net.git?ref=v1', 'https://git.invalid/net.git', ''],
  ['git@git.invalid:team/net.git//a?ref=v1', 'git@git.invalid:team/net.git', 'a'],
  ['git::ssh://git@git.invalid:2222/net.git?ref=v1', 'ssh://git@git.invalid:2222/net.git', ''],
  ['github.com/team/net//a?ref=v1', 'https://github.com/team/net.git', 'a'],
  ['github.com/team/net/a/b?ref=v1', 'https://github.com/team/net.git', 'a/b'],
  ['file:///srv/net//a?ref=v1', 'file:///srv/net', 'a'],
  ['git::/srv/net?ref=v1', 'file:///srv/net', ''],
])('%s is in git', (source, url, subfolder) => {
  expect(parseAddress(source, '/')).toMatchObject({ kind: 'git', remote: { url }, ref: 'v1', subfolder });
});

test.each([
  ['team/net/aws//modules/a', { kind: 'registry', host: undefined, name: 'team/net/aws', subfolder: 'modules/a' }],
  ['registry.invalid:8443/team/net/aws', { kind: 'registry', host: 'registry.invalid:8443' }],
  ['./team/net/aws', { kind: 'folder', path: '/stack/team/net/aws' }],
  ['net', { kind: 'folder', path: '/stack/net' }],
  ['https://files.invalid/get//a?archive=zip', { kind: 'download', subfolder: 'a' }],
])('%s is told apart', (source, address) => {
  expect(parseAddress(source, '/stack')).toMatchObject(address);
});

test.each([
  [{ source: 'git::https://git.invalid/net.git' }, 'has no ref. Add ?ref='],
  [{ source: 'github.com/team/net?ref=v1', version: 'v2' }, 'both a ref and a version'],
  [{ source: 'github.com/team/net?ref=--all' }, 'is not the name of a tag'],
  [{ source: 'team/net/aws' }, 'it needs a version'],
  [{ source: 'team/net/aws', version: 'latest' }, 'is not a version or a constraint'],
  [{ source: './net', version: '1.0.0' }, 'Only a module from a registry or from git has a version.'],
  [{ source: 's3::https://files.invalid/net.zip' }, 'cannot fetch a source over s3'],
  [{ source: 'git::https://dev:hunter2@git.invalid/net.git?ref=v1' }, /^(?!.*hunter2).*give it under auth/],
])('validating %o needs no host to refuse it', async (source, words) => {
  const { folder, vendor } = team();
  expect(await refusalOf(vendor({ offline: true }).module(source, folder))).toMatch(words);
});

test.each([
  ['--version', 'v1', 'is not the address of a git repository'],
  ['ext::true', 'v1', 'is not the address of a git repository'],
  ['ssh://-V/net', 'v1', 'is not the address of a git repository'],
  ['git://git.invalid/net', 'v1', 'is not the address of a git repository'],
  ['https://git.invalid/net', '-v', 'is not the name of a tag'],
  ['https://git.invalid/net', 'main:other', 'is not the name of a tag'],
])('%s at %s is never handed to git', async (repo, version, words) => {
  const { folder, vendor } = team();
  expect(await refusalOf(vendor({ offline: true }).checkout({ repo, version }, folder))).toMatch(words);
});

test.each([
  ['1.2.0', '1.2.0'],
  ['= 1.2', '1.2.0'],
  ['~> 1.2', '1.10.0'],
  ['~> 1.2.0', '1.2.5'],
  ['>= 1.0, < 2.0, != 1.10.0', '1.2.5'],
  ['<= 1.2.5', '1.2.5'],
  ['> 1', '2.0.0'],
  ['3.0.0-beta.1', '3.0.0-beta.1'],
  ['> 2', undefined],
])('the constraint %s picks %s', (constraint, version) => {
  const versions = newestFirst(['1.2.0', '1.10.0', 'nightly', '3.0.0-beta.1', '1.2.5', '2.0.0']);
  expect(versions.find(parseConstraint(constraint))).toBe(version);
});
