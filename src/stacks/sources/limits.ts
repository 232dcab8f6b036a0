import { UserError } from '../../lib/user-error.ts';

const MB = 1024 * 1024;
/** For one source. */
export const MOST_BYTES = 250 * MB;
/** For all of a revision's sources together, and again for the modules that `init` fetches. */
export const MOST_TREE_BYTES = 500 * MB;
/** A plan's folder also has the state, the plan file, and whatever a data source wrote there. */
export const MOST_PLAN_BYTES = 1000 * MB;
export const MOST_ENTRIES = 50_000;
/** For the .tf files of one folder. Muster parses them at about 1 MB a second, and each Terraform command again. */
export const MOST_CODE_BYTES = 50 * MB;
/** For a template or any other file that is read as text. */
export const MOST_TEXT_BYTES = MB;

const REMEDY = 'Leave out of it what the deployment does not need.';

export const tooLarge = (title: string, most: number, Kind = UserError): UserError =>
  new Kind(`${title} holds more than ${most / MB} MB.`, REMEDY);

export const tooMuchCode = (title: string): UserError =>
  new UserError(
    `${title} has more than ${MOST_CODE_BYTES / MB} MB of Terraform code.`,
    'Move the data out of its .tf files, and read it with file().',
  );

/** Counts one source's bytes and files, and throws when either exceeds its limit. */
export class SourceSizeLimit {
  private bytes = 0;
  private entries = 0;

  constructor(private readonly title: string) {}

  add(bytes: number, entries = 1): void {
    this.bytes += bytes;
    this.entries += entries;
    if (this.bytes > MOST_BYTES) throw tooLarge(this.title, MOST_BYTES);
    if (this.entries <= MOST_ENTRIES) return;
    throw new UserError(`${this.title} holds more than ${MOST_ENTRIES.toLocaleString('en')} files.`, REMEDY);
  }
}

/** Passes a stream through, and throws `error` once it exceeds `mostBytes`. */
export async function* limitBytes(
  chunks: AsyncIterable<Buffer>,
  mostBytes: number,
  error: Error,
): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > mostBytes) throw error;
    yield chunk;
  }
}
