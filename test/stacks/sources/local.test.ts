import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, readlinkSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { packTree, unpackTree } from '../../../src/stacks/sources/tree.ts';
import { inline } from '../../support/inline-content.ts';
import { filesIn, refusalOf, tarOf, team, temporaryFolder, zipOf } from './support.ts';

const MODULE = 'variable "name" {}\n';
const modeOf = (...path) => statSync(join(...path)).mode & 0o777;

describe('a folder', () => {
  test('comes with the modules that it calls, however deep, and without what Terraform left in it', async () => {
    const { folder, vendor } = team({
      'stacks/shop/net/main.tf': 'module "a" { source = "../../../modules/a" }',
      'stacks/shop/net/run.sh': '#!/bin/sh',
      'stacks/shop/net/motd': { linkTo: '../../../files/motd' },
      'stacks/shop/net/again': { linkTo: '.' },
      'stacks/shop/net/.#main.tf': { linkTo: 'dev@host.123' },
      ...Object.fromEntries(
        ['.git/HEAD', '.terraform/x', 'terraform.tfstate', 'terraform.tfstate.backup', 'a.tfplan', 'tfplan'].map(
          (name) => [`stacks/shop/net/${name}`, 'x'],
        ),
      ),
      'files/motd': 'hello',
      'modules/a/main.tf': 'module "b" { source = "../b" }',
      'modules/b/main.tf': 'module "a" { source = "../a" }',
      'modules/unused/main.tf': MODULE,
    });
    const deploy = vendor();
    const { path } = await deploy.module({ source: './net' }, join(folder, 'stacks/shop'));
    expect(path).toBe('sources/stacks/shop/net');
    expect(deploy.files('sources')).toEqual([
      'modules/a/main.tf',
      'modules/b/main.tf',
      ...['main.tf', 'motd', 'run.sh'].map((name) => `stacks/shop/net/${name}`),
    ]);
    expect(deploy.text(path, 'motd')).toBe('hello');
    expect([modeOf(deploy.tree, path, 'run.sh'), modeOf(deploy.tree, path, 'main.tf')]).toEqual([0o700, 0o600]);
  });

  test('cannot reach outside the configuration folder', async () => {
    const { folder, vendor } = team({
      '../outside/main.tf': MODULE,
      'caller/main.tf': 'module "a" { source = "../../outside" }',
      'linked/main.tf': { linkTo: '../../outside/main.tf' },
    });
    const moduleAt = (source) => refusalOf(vendor().module({ source }, folder));
    expect(await moduleAt('../outside')).toMatch('../outside is outside the configuration folder.');
    expect(await moduleAt('./caller')).toMatch('../outside is outside the configuration folder.');
    expect(await moduleAt('./linked')).toMatch('linked/main.tf is a link that leads outside the configuration folder.');
    expect(await refusalOf(vendor().read({ source: 'linked/main.tf' }, folder))).toMatch('leads outside');
    expect(await moduleAt('./absent')).toMatch('There is no file or folder absent.');
    expect(await moduleAt('./caller/main.tf')).toMatch('caller/main.tf is not a folder.');
  });

  test("never takes Muster's secrets or its work folder along, under any name", async () => {
    const { folder, vendor } = team({
      'keys/muster.key': 'key',
      'shop/main.tf': MODULE,
      'shop/innocent': { linkTo: '../keys/muster.key' },
      'shop/token': 'token',
      '.muster/work/old/file': 'x',
    });
    const deploy = vendor({ offline: true });
    await deploy.copyIntoTree(folder);
    await deploy.module({ source: 'team/net/aws', version: '1.0.0', auth: { token: { file: 'shop/token' } } }, folder);
    expect(deploy.files()).toEqual(['sources/shop/main.tf']);
    expect(await refusalOf(deploy.read({ source: 'shop/innocent' }, folder))).toMatch("Muster's own private files");
    expect(await refusalOf(deploy.copyIntoTree(join(folder, '.muster/work')))).toMatch("Muster's own private files");
  });

  test('gives a file as text, up to 1 MB', async () => {
    const { folder, vendor } = team({ 'queue.yaml': 'Resources: {}', 'large.yaml': 'x'.repeat(2 ** 20 + 1) });
    expect(await vendor().read({ source: './queue.yaml' }, folder)).toBe('Resources: {}');
    expect(await refusalOf(vendor().read({ source: './large.yaml' }, folder))).toMatch(
      'large.yaml holds more than 1 MB.',
    );
  });
});

describe.each([
  ['net.zip', zipOf],
  ['net.tar.gz', tarOf],
])('%s', (name, archiveOf) => {
  const refusalFor = (entries) => {
    const { folder, vendor } = team({ [name]: Buffer.isBuffer(entries) ? entries : archiveOf(entries) });
    return refusalOf(vendor().module({ source: name }, folder));
  };

  test('is stepped into, and gives the same path at every deploy', async () => {
    const { folder, vendor } = team({
      [name]: archiveOf({
        'net-1.0/main.tf': MODULE,
        'net-1.0/run.sh': '#!/bin/sh',
        'net-1.0/modules/subnet/main.tf': { linkTo: '../../main.tf' },
        '__MACOSX/net-1.0/._main.tf': 'x',
      }),
    });
    const deploy = vendor({ offline: true });
    const { path } = await deploy.module({ source: `./${name}` }, folder);
    expect(deploy.files(path)).toEqual(['main.tf', 'modules/subnet/main.tf', 'run.sh']);
    expect(modeOf(deploy.tree, path, 'run.sh')).toBe(0o700);
    for (const subfolder of ['modules/subnet', 'net-1.0/modules/subnet', '*/modules/subnet']) {
      expect((await vendor().module({ source: `${name}//${subfolder}` }, folder)).path).toBe(`${path}/modules/subnet`);
    }
  });

  test('can hold a stack, whose modules stay inside it', async () => {
    const { folder, vendor } = team({ [name]: archiveOf({ 'stack.yaml': 'nodes: {}', 'db/main.tf': MODULE }) });
    const deploy = vendor();
    const stack = await deploy.unpack({ source: name }, folder);
    const home = await deploy.copyIntoTree(stack);
    expect((await deploy.module({ source: './db' }, stack)).path).toBe(`${home}/db`);
    expect(await refusalOf(deploy.module({ source: folder }, stack))).toMatch(`is outside ${name}.`);
    expect(await refusalOf(deploy.unpack({ source: `${name}//..` }, folder))).toMatch(`is outside ${name}.`);
  });

  test.each([
    ['a path upwards', { '../escaped': 'x' }],
    ['a link upwards', { up: { linkTo: '../..' } }],
    ['a chain of links', { 'a/b/top': { linkTo: '../..' }, up: { linkTo: 'a/b/top/..' } }],
    ['a file written through a link', { here: { linkTo: '.' }, 'here/file': 'x' }],
  ])('is refused with %s', async (_, entries) => {
    expect(await refusalFor({ 'main.tf': MODULE, ...entries })).toMatch(
      `${name} has an entry that leads outside its folder`,
    );
  });

  test('is refused with an absolute path, and writes nothing there', async () => {
    const target = join(temporaryFolder(), 'escaped');
    expect(await refusalFor({ [target]: 'x' })).toMatch('leads outside its folder');
    expect(await refusalFor({ linkTo: { linkTo: target } })).toMatch('leads outside its folder');
    expect(existsSync(target)).toBe(false);
  });

  test('is refused when it is too large, cut short or something else', async () => {
    expect(await refusalFor({ big: { content: 'x', size: 251 * 2 ** 20 } })).toMatch('holds more than 250 MB.');
    expect(await refusalFor(archiveOf({ 'main.tf': MODULE }).subarray(0, 60))).toMatch('is damaged');
    const noise = archiveOf({ noise: { content: randomBytes(200_000) } });
    expect(await refusalFor(noise.subarray(0, 100_000))).toMatch('is damaged');
    expect(await refusalFor(Buffer.from('<html>Sign in</html>'))).toMatch('is damaged');
    expect(await refusalFor(Buffer.alloc(0))).toMatch('is damaged');
  });
});

test('a zip cannot understate its size, or hold endless entries', async () => {
  const { folder, vendor } = team({
    'liar.zip': zipOf({ big: { content: 'x'.repeat(2 ** 20), size: 10 } }),
    'many.zip': zipOf(Object.fromEntries(Array.from({ length: 50_001 }, (_, at) => [`f${at}`, '']))),
  });
  expect(await refusalOf(vendor().unpack({ source: 'liar.zip' }, folder))).toMatch(/is damaged.*too many bytes/);
  expect(await refusalOf(vendor().unpack({ source: 'many.zip' }, folder))).toMatch('more than 50,000 files');
});

test('a tar.gz is judged by all that it unpacks to, and not by how well it shrank', async () => {
  const zeros = Buffer.alloc(2 ** 24);
  const archive = tarOf({ zeros: { content: zeros } });
  const padded = Buffer.concat([archive, ...Array(23).fill(gzipSync(zeros))]);
  const { folder, vendor } = team({ 'small.tgz': archive, 'padded.tgz': padded });
  expect(statSync(join(await vendor().unpack({ source: 'small.tgz' }, folder), 'zeros')).size).toBe(zeros.length);
  expect(await refusalOf(vendor().unpack({ source: 'padded.tgz' }, folder))).toMatch('holds more than 250 MB.');
});

test("a tar's hard links work inside it, and nowhere else", async () => {
  const { folder, vendor } = team({
    'good.tgz': tarOf({ 'main.tf': MODULE, 'docs/copy': { hardLink: 'main.tf' } }),
    'bad.tgz': tarOf({ 'docs/copy': { hardLink: '../other' } }),
  });
  const deploy = vendor();
  expect(deploy.text((await deploy.module({ source: 'good.tgz' }, folder)).path, 'docs/copy')).toBe(MODULE);
  expect(await refusalOf(deploy.unpack({ source: 'bad.tgz' }, folder))).toMatch('leads outside its folder');
});

test('a tree is packed the same way every time, and comes back private', async () => {
  const kept = {
    '.terraform/modules/net/main.tf': MODULE,
    '@odd': 'x',
    'a/run.sh': '#!/bin/sh',
    [`${'long'.repeat(40)}/é`]: 'x',
  };
  const files = {
    ...kept,
    inside: { linkTo: '@odd' },
    outside: { linkTo: '../x' },
    '.terraform/providers/p': 'x',
    'a/.git/HEAD': 'x',
  };
  const [first, second] = [temporaryFolder({ ...files, twin: 'x' }), temporaryFolder(files)];
  utimesSync(join(second, '@odd'), 1, 1);
  linkSync(join(second, '@odd'), join(second, 'twin'));
  const archive = await packTree(first);
  expect(await packTree(second)).toBe(archive);

  const copy = join(temporaryFolder(), 'copy');
  await unpackTree(inline, copy, archive);
  expect(filesIn(copy)).toEqual([...Object.keys(kept), 'inside', 'twin'].sort());
  expect(readlinkSync(join(copy, 'inside'))).toBe('@odd');
  expect(['a', 'a/run.sh', '@odd'].map((path) => modeOf(copy, path))).toEqual([0o700, 0o700, 0o600]);
});

test('a tree with nothing in it can be packed too', async () => {
  const copy = temporaryFolder();
  await unpackTree(inline, copy, await packTree(temporaryFolder()));
  await unpackTree(inline, copy, await packTree(team().vendor().tree));
  expect(filesIn(copy)).toEqual([]);
});
