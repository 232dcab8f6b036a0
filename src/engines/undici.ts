import { requirePackage } from '../require-package.ts';

/** Loaded at first use, since most installations have neither AWX nor HCP Terraform. */
export const undici = (): typeof import('undici') => requirePackage('undici');
