// Bundles src/web/ui into dist/pages. Each asset's name holds a hash of its content, so browsers may keep it.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

rmSync('dist/pages', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['src/web/ui/main.tsx', 'src/web/ui/icon.svg'],
  loader: { '.svg': 'copy' },
  assetNames: '[name]-[hash]',
  outdir: 'dist/pages/assets',
  entryNames: '[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  minify: true,
  legalComments: 'eof',
  metafile: true,
});

for (const path of Object.keys(metafile.outputs)) writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));

const assets = Object.keys(metafile.outputs).map((path) => basename(path));
const page = readFileSync('src/web/ui/index.html', 'utf8').replace(/\/assets\/(\w+)(\.\w+)/g, (_, name, extension) => {
  const built = assets.find((asset) => asset.startsWith(`${name}-`) && asset.endsWith(extension));
  if (!built) throw new Error(`index.html names ${name}${extension}, which was not built`);
  return `/assets/${built}`;
});
writeFileSync('dist/pages/index.html', page);

// The bundled packages are not installed with Muster, so their licences must ship beside the bundle.
const packages = Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const licences = [...new Set(packages)].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled into the pages, and has no licence file`);
  return [`${name} ${version}`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim())].join('\n\n');
});
writeFileSync('dist/pages/LICENSES.txt', `${licences.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
