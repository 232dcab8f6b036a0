import { cpus, release, totalmem } from 'node:os';
import { execa } from 'execa';

/** What the figures were measured on. `path` leads to the sandbox's programs. */
export async function describeMachine(path) {
  const env = { PATH: path, CHECKPOINT_DISABLE: '1' };
  const versionOf = async (file) => {
    const { stdout } = await execa(file, ['--version'], { env, stdin: 'ignore' });
    return /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  };
  return {
    processor: cpus()[0].model,
    cores: cpus().length,
    memoryGb: Math.round(totalmem() / 2 ** 30),
    linux: release(),
    node: process.versions.node,
    terraform: await versionOf('terraform'),
    ansible: await versionOf('ansible-playbook'),
  };
}

export const machineLine = ({ processor, cores, memoryGb, linux, node, terraform, ansible }) =>
  `${cores} cores of ${processor}, ${memoryGb} GB, Linux ${linux}, Node ${node}, Terraform ${terraform}, ansible-core ${ansible}`;
