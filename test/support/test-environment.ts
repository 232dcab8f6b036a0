import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { INSTALLERS, install } from '../../src/sandbox/tools/install.ts';
import { findPrograms } from '../../src/sandbox/tools/programs.ts';
import { digestOf } from '../../src/sandbox/tools/providers.ts';
import { ensureTools } from '../../src/sandbox/tools.ts';

/** Installs conda-forge packages that only tests need, once, in an environment beside the sandbox's. */
export async function testEnvironment(name: string, packages: string[]) {
  const options = { env: process.env, report: console.error };
  const cache = dirname((await ensureTools(options)).providerMirror);
  const link = join(cache, `${name}-${digestOf(packages)}`);

  if (!existsSync(link)) {
    const { PATH = '', MAMBA_EXE, CONDA_EXE } = process.env;
    const installer = findPrograms(PATH, ...INSTALLERS)[0] ?? MAMBA_EXE ?? CONDA_EXE;
    if (!installer) throw new Error(`These tests need micromamba, mamba or conda, to install ${packages.join(', ')}.`);
    await install({ installer, link, packages, ...options });
  }
  return { cache, prefix: realpathSync(link) };
}
