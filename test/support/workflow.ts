import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { packagePath } from '../../src/lib/package-root.ts';

export const WORKFLOW_FILE = packagePath('examples/github-actions/muster.yml');
export const workflow = parse(readFileSync(WORKFLOW_FILE, 'utf8'));

/** Runs a step of the example as GitHub runs `shell: bash`. `context` has the value of each expression. */
export async function runStep(job, name, { folder, context, env }) {
  const step = workflow.jobs[job].steps.find((each) => each.name === name);
  const evaluate = (value) => value.replace(/\$\{\{ (.+?) \}\}/g, (_, expression) => context[expression] ?? '');
  const given = Object.entries({ ...workflow.env, ...step.env }).map(([key, value]) => [key, evaluate(value)]);
  const files = { GITHUB_PATH: join(folder, 'path'), GITHUB_STEP_SUMMARY: join(folder, 'summary') };
  mkdirSync(folder, { recursive: true });
  for (const file of Object.values(files)) writeFileSync(file, '');

  const result = await execa('bash', ['--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run], {
    cwd: folder,
    env: { ...env, ...Object.fromEntries(given), ...files, RUNNER_TEMP: folder },
    extendEnv: false,
    reject: false,
    all: true,
  });
  const [path, summary] = Object.values(files).map((file) => readFileSync(file, 'utf8'));
  return { exitCode: result.exitCode, output: result.all, path: path.trim(), summary };
}
