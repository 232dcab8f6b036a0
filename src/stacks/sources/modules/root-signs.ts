import { readdirSync } from 'node:fs';
import type { ModuleContract } from './contract.ts';

/** Terraform writes or reads these only in a root: the lock file, a local state, and automatic variables files. */
const OF_A_ROOT = /^\.terraform\.lock\.hcl$|^terraform\.tfstate(\.d)?$|(^terraform|\.auto)\.tfvars(\.json)?$/;

/** Whether a folder was written to be run, and not only to be called. */
export const looksLikeRoot = (folder: string, { hasProviderBlocks, backend, usesRootPaths }: ModuleContract): boolean =>
  hasProviderBlocks || usesRootPaths || Boolean(backend) || readdirSync(folder).some((name) => OF_A_ROOT.test(name));
