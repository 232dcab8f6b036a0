import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/lib/package-root.ts';
import { localMachines } from '../../src/sandbox/local-cloud.ts';
import { eventually } from '../support/installation.ts';
import { runStep } from '../support/workflow.ts';

const SOURCES = ['commands', 'docs', 'examples', 'schemas', 'scripts', 'src', 'templates'];
const FILES = ['.gitignore', 'package.json', 'package-lock.json', 'tsconfig.json'];
const manifest = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
const SLOW = { timeout: 600_000 };

/** Without what `npm test` tells its children about this package. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|MUSTER_)/.test(name)),
);
const run = (cwd, file, args, options = {}) => execa(file, args, { cwd, env, extendEnv: false, ...options });
const npm = (cwd, ...args) => run(cwd, 'npm', [...args, '--prefer-offline', '--no-audit', '--no-fund']);

/** A clone with nothing installed or built, and an empty folder beside it. */
function workbench(onTestFinished) {
  const root = mkdtempSync(join(tmpdir(), 'muster-install-'));
  onTestFinished(() => rmSync(root, { recursive: true, maxRetries: 5 }), 60_000);
  const [clone, project] = [join(root, 'clone'), join(root, 'project')];
  for (const name of [...SOURCES, ...FILES]) cpSync(packagePath(name), join(clone, name), { recursive: true });
  mkdirSync(project);
  return { root, clone, project };
}

function expectNoTestPackages(modules) {
  // Bolt itself depends on some packages of types and on ws.
  const forTests = Object.keys(manifest.devDependencies).filter((name) => !/^(@types\/|ws$)/.test(name));
  expect(existsSync(join(modules, 'bullmq'))).toBe(true);
  expect(forTests.filter((name) => existsSync(join(modules, name)))).toEqual([]);
}

/** The example, and the licence of each package that is bundled into the pages. */
function expectShipped(folder) {
  expect(existsSync(join(folder, 'examples/github-actions/muster.yml'))).toBe(true);
  expect(readFileSync(join(folder, 'dist/pages/LICENSES.txt'), 'utf8')).toMatch(/^preact \d.*Permission is hereby/ms);
}

/** Fetches a page, then each asset that it names, and each that those name. */
async function expectPagesServed(webUrl) {
  const types = { js: 'javascript', css: 'text/css', svg: 'image/svg' };
  const paths = new Set(['/runs/r-4f9k2x']);
  for (const path of paths) {
    const response = await fetch(webUrl + path);
    expect(response.status, path).toBe(200);
    expect(response.headers.get('content-type'), path).toContain(types[path.split('.')[1]] ?? 'text/html');
    for (const [, name] of (await response.text()).matchAll(/"(?:\/assets|\.)\/([\w-]+\.(?:js|css|svg))"/g))
      paths.add(`/assets/${name}`);
  }
  expect([...paths].map((path) => path.split('.')[1])).toEqual(expect.arrayContaining(Object.keys(types)));
}

async function playJourney(program, cwd) {
  const muster = (...args) => run(cwd, program, args, { reject: false, forceKillAfterDelay: false });
  expect((await muster('--version')).stdout).toBe(manifest.version);
  expect((await muster('init', '--no-import')).stdout).toContain('https://discord.com/oauth2/authorize');

  const dir = join(cwd, 'sandbox');
  const sandbox = muster('sandbox', '--dir', dir);
  try {
    await eventually(() => expect(existsSync(join(dir, 'sandbox.json')) || sandbox.exitCode !== null).toBe(true));
    if (sandbox.exitCode !== null) expect.unreachable((await sandbox).stderr);
    await expectPagesServed(JSON.parse(readFileSync(join(dir, 'sandbox.json'), 'utf8')).webUrl);
    const say = async (user, text, status) => {
      const { stdout } = await muster('say', '--config', join(dir, 'muster.yaml'), '--json', '--as', user, text);
      const answer = JSON.parse(stdout);
      expect(answer.status, answer.text).toBe(status);
      return answer;
    };
    await say('dev', 'create web broker=local', 'succeeded');
    const { data } = await say('dev', 'scale web count=2', 'succeeded');
    expect(data.machines).toMatchObject([{ joined: true }, { joined: true }]);
    const { run } = await say('dev', 'destroy web', 'awaiting-approval');
    expect(localMachines(dir)).toHaveLength(2);
    await say('lead', `approve ${run}`, 'succeeded');
    expect(localMachines(dir)).toEqual([]);
  } finally {
    sandbox.kill('SIGTERM');
    await sandbox;
  }
}

test.concurrent(
  'a tarball packed from a clean clone installs a muster that plays the journey',
  SLOW,
  async ({ onTestFinished }) => {
    const { root, clone, project } = workbench(onTestFinished);
    const [{ filename }] = JSON.parse((await npm(clone, 'pack', '--json', '--pack-destination', root)).stdout);
    expect(await run(clone, 'npm', ['start'], { reject: false })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('Make one with "npm run init"'),
    });
    rmSync(clone, { recursive: true });

    const prefix = join(root, 'global');
    await npm(root, 'install', '--global', '--prefix', prefix, join(root, filename));
    expectNoTestPackages(join(prefix, 'lib/node_modules', manifest.name, 'node_modules'));
    expectShipped(join(prefix, 'lib/node_modules', manifest.name));
    await playJourney(join(prefix, 'bin/muster'), project);
  },
);

test.concurrent(
  'so does a git URL, installed as the example workflow installs it',
  SLOW,
  async ({ onTestFinished }) => {
    const { root, clone, project } = workbench(onTestFinished);
    const identity = ['-c', 'user.name=dev', '-c', 'user.email=dev@example.com', '-c', 'commit.gpgsign=false'];
    for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'Muster']]) await run(clone, 'git', args);
    const { exitCode, output, path } = await runStep('apply', 'Install Muster', {
      folder: join(root, 'runner'),
      context: { 'vars.MUSTER_PACKAGE': `git+file://${clone}` },
      env: { ...env, npm_config_prefer_offline: 'true' },
    });
    expect(exitCode, output).toBe(0);
    rmSync(clone, { recursive: true });

    expectNoTestPackages(join(path, '..'));
    expectShipped(join(path, '..', manifest.name));
    await playJourney(join(path, 'muster'), project);
  },
);
