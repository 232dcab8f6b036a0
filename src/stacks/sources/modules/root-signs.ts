import { readdirSync } from 'node:fs';
import { isAutoLoaded } from '../../../engines/terraform/variable-files.ts';
import type { ModuleContract } from './contract.ts';

/** Terraform writes or reads these only in a root: the lock file, a local state, and automatic variables files. */
const isOfRoot = (name: string) =>
  /^\.terraform\.lock\.hcl$|^terraform\.tfstate(\.d)?$/.test(name) || isAutoLoaded(name);

/** Whether a folder was written to be run, and not only to be called. */
export const looksLikeRoot = (folder: string, { hasProviderBlocks, backend, usesRootPaths }: ModuleContract): boolean =>
  hasProviderBlocks || usesRootPaths || Boolean(backend) || readdirSync(folder).some(isOfRoot);
