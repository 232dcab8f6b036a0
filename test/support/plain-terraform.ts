import { execa } from 'execa';
import { baseEnvironment } from '../../src/engines/environment.ts';
import { QUIET_ENVIRONMENT } from '../../src/engines/terraform/engine.ts';
import { layoutOf } from '../../src/sandbox/layout.ts';

/** Returns a function that runs a sandbox's Terraform in a folder, as a team would, and returns what it prints. */
export function plainTerraform({ dir, info }, cwd, more = {}) {
  const env = {
    ...baseEnvironment({ ...process.env, ...info.env }, { home: dir, loopbackOnly: true }),
    ...QUIET_ENVIRONMENT,
    TF_CLI_ARGS_init: `-plugin-dir=${layoutOf(dir).providers}`,
    ...more,
  };
  return async (...args) => (await execa('terraform', args, { cwd, env, extendEnv: false })).stdout;
}
