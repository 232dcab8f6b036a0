// Installs the packages if the lock file has changed since they were, then compiles. It imports none of them, so it
// runs on a fresh clone.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));

function run(file, ...args) {
  const { status } = spawnSync(file, args, { stdio: ['ignore', process.stderr, process.stderr] });
  if (status !== 0) process.exit(status ?? 1);
}

const MAIN = 'dist/src/cli/main.js';
const TSC = 'node_modules/.bin/tsc';
const { npm_command: npmCommand, npm_lifecycle_event: script, NODE_ENV } = process.env;

// An installed package has no sources.
if (!existsSync('src') || (process.argv.includes('--if-unbuilt') && existsSync(MAIN))) process.exit();

// npm hands --global on to the install in its temporary clone, and so links that clone in place of the package.
if (process.env.npm_config_global === 'true' && /[/\\]git-clone\w+$/.test(process.cwd())) {
  console.error('npm cannot install this globally from git. Run "npm pack URL", and install that file with --global.');
  process.exit(1);
}

// npm runs this by itself after it has installed, and sets NODE_ENV if it was told to leave the compiler out.
const npmHasInstalled = script === 'prepare' && ['install', 'ci'].includes(npmCommand);
if (npmHasInstalled && NODE_ENV === 'production' && !existsSync(TSC)) process.exit();

const stamp = 'node_modules/.installed-from';
const lock = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
const isCurrent = npmHasInstalled || (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock);
if (!isCurrent || !existsSync(TSC)) {
  console.error('Installing npm packages.');
  // The flags of an outer npm reach this one through the environment.
  const here = ['--global=false', '--dry-run=false', '--json=false', '--prefix', '.'];
  run('npm', 'install', ...here, '--include=dev', '--no-save', '--no-audit', '--no-fund', '--ignore-scripts');
}
writeFileSync(stamp, lock);

// Every file in dist/commands is loaded, so one whose source has gone must go too.
for (const file of existsSync('dist/commands') ? readdirSync('dist/commands') : []) {
  if (!existsSync(join('commands', file.replace(/\.js$/, '.ts')))) rmSync(join('dist/commands', file));
}
run(TSC);
run(process.execPath, 'scripts/build-pages.js');
chmodSync(MAIN, 0o755);
