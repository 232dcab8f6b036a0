import { readFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { MISDECODED } from '../../config/files/text-file.ts';
import type { Path } from '../../config/problems.ts';
import { UserError } from '../../lib/user-error.ts';
import { type HclBody, readBody } from '../sources/modules/module-files.ts';
import type { VendoredModule } from '../sources/vendor.ts';
import type { CompilerNodeContext } from './node-context.ts';

/** A file of variables or of backend arguments. `name` is as the node gives it, and `path` is in the vendored tree. */
export interface ValuesFile {
  name: string;
  path: string;
  text: string;
  values: HclBody;
}

const stepsUp = (path: string) => path.split('/').filter((step) => step === '..').length;

/** Vendors and reads the file that an entry of `varFiles` or `backendConfig` names. A list input may name several. */
export async function filesNamedBy(
  context: CompilerNodeContext,
  module: VendoredModule,
  at: Path,
  written: string,
): Promise<ValuesFile[]> {
  const known = context.scope.knownBeforePlan(written);
  if (!known) context.refuse(at, 'must be known before the plan, so it can use only inputs.');
  const files: ValuesFile[] = [];
  for (const name of [known.value].flat().filter(Boolean).map(String)) {
    if (isAbsolute(name)) context.refuse(at, `is ${name}, and must be relative to the folder.`);
    if (stepsUp(name) > stepsUp(written)) context.refuse(at, `is ${name}, but an input may not add ".." to a path.`);
    try {
      const path = await module.copyFile(name);
      const values = await readBody(join(context.vendor.tree, dirname(path)), basename(path), dirname(name));
      const text = await readFile(join(context.vendor.tree, path), 'utf8');
      if (MISDECODED.test(text)) context.refuse(at, `is ${name}, which is not UTF-8. Save the file as UTF-8.`);
      files.push({ name, path, text, values });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      context.refuse(at, `cannot be used. ${error.message}`);
    }
  }
  return files;
}
