import { splitAtReferences } from '../references.ts';
import type { CompilerNodeContext } from './node-context.ts';

/** The part of a source before its folder: `./`, or all up to the `//` after a repository or an archive. */
const BEFORE_FOLDER = /^(\.\.?\/|[^?]*[^:/?]\/\/)[^?]*$/;
const FOLDER_NAMES = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

/** Fills in the inputs that a source's folder uses. A value can name a folder, and never a repository or a ref. */
export function sourceWithInputs(context: CompilerNodeContext, key: string, written: string): string {
  return splitAtReferences(written).reduce<string>((before, part) => {
    if (typeof part === 'string') return before + part;
    if (!BEFORE_FOLDER.test(before)) context.refuse([key], 'may use an input only in its folder, after ./ or //.');
    const value = context.textKnownBeforePlan([key], `\${{ ${part.written} }}`);
    if (!FOLDER_NAMES.test(value))
      context.refuse(
        [key],
        `cannot take ${JSON.stringify(value)} from ${part.written} as a folder. Give a name such as prod.`,
      );
    return before + value;
  }, '');
}
