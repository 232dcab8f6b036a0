import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { onTestFinished } from 'vitest';
import { loadConfig } from '../../../src/config/config.ts';
import { baseEnvironment } from '../../../src/engines/environment.ts';
import { UserError } from '../../../src/lib/user-error.ts';
import { Vendor } from '../../../src/stacks/sources/vendor.ts';
import { writeTree } from '../../support/git/repository.ts';

const SETTINGS = `
redis: { url: "redis://127.0.0.1:1" }
encryption: { key: { file: keys/muster.key } }
loopbackOnly: true
`;

export function temporaryFolder(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-sources-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return writeTree(folder, files);
}

export const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();

/** A configuration folder with these files. Each `vendor()` is another deploy from it. */
export function team(files = {}, { env = {}, settings = '' } = {}) {
  const folder = writeTree(join(temporaryFolder(), 'config'), { 'muster.yaml': SETTINGS + settings, ...files });
  const config = loadConfig(join(folder, 'muster.yaml'), env);
  const cache = join(folder, '.muster/git');
  let runs = 0;

  function vendor({ offline = false, engine, refs } = {}) {
    const work = join(folder, '.muster/work', String(++runs));
    const [logged, masked] = [[], []];
    const tools = {
      env: baseEnvironment(process.env, { home: work, loopbackOnly: true }),
      log: (line) => logged.push(line),
      mask: (secrets) => masked.push(...secrets),
    };
    const made = new Vendor({
      config,
      tree: join(work, 'tree'),
      scratch: join(work, 'scratch'),
      cache,
      offline,
      engine,
      refs,
      tools,
    });
    return Object.assign(made, {
      logged,
      masked,
      text: (...path) => readFileSync(join(made.tree, ...path), 'utf8'),
      files: (path = '') => filesIn(join(made.tree, path)),
    });
  }
  return { folder, cache, vendor };
}

/** All that a person is told when this fails. */
export async function refusalOf(promise) {
  const error = await promise.then(
    () => new Error('It was accepted.'),
    (error) => error,
  );
  if (!(error instanceof UserError)) throw error;
  return `${error.message} ${error.diagnosis}`.trim();
}

/** An entry is its text, `{ linkTo }`, or `{ content, size }` to declare a size of its own. No zip tool would make some of these. */
export function zipOf(entries) {
  const numbers = (widths, values) =>
    Buffer.concat(values.map((value, at) => Buffer.from(Uint32Array.of(value).buffer, 0, widths[at])));
  const [locals, centrals] = [[], []];
  let offset = 0;
  for (const [path, entry] of Object.entries(entries)) {
    const content = Buffer.from(entry.linkTo ?? entry.content ?? entry);
    const [name, data] = [Buffer.from(path), content.length > 0 ? deflateRawSync(content) : content];
    const mode = entry.linkTo ? 0o120777 : content.includes('#!') ? 0o100755 : 0o100644;
    const sizes = [crc32(content), data.length, entry.size ?? content.length, name.length, 0];
    const facts = numbers([2, 2, 2, 4, 4, 4, 4, 2, 2], [20, 0x800, content.length > 0 ? 8 : 0, 0, ...sizes]);
    const local = Buffer.concat([numbers([4], [0x04034b50]), facts, name, data]);
    locals.push(local);
    centrals.push(
      numbers([4, 2], [0x02014b50, 0x314]),
      facts,
      numbers([2, 2, 2, 4, 4], [0, 0, 0, mode << 16, offset]),
      name,
    );
    offset += local.length;
  }
  const directory = Buffer.concat(centrals);
  const end = numbers(
    [4, 4, 2, 2, 4, 4, 2],
    [0x06054b50, 0, locals.length, locals.length, directory.length, offset, 0],
  );
  return Buffer.concat([...locals, directory, end]);
}

/** The same as a .tar.gz, where an entry may also be `{ hardLink }`. */
export function tarOf(entries) {
  const blocks = Object.entries(entries).flatMap(([path, entry]) => {
    const linkpath = entry.linkTo ?? entry.hardLink;
    const content = Buffer.from(linkpath ? '' : (entry.content ?? entry));
    const type = entry.linkTo ? 'SymbolicLink' : entry.hardLink ? 'Link' : 'File';
    const header = new Header({
      path,
      type,
      linkpath,
      size: entry.size ?? content.length,
      mode: content.includes('#!') ? 0o755 : 0o644,
    });
    header.encode();
    return [header.block, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
