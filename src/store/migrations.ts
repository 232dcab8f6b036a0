import { UserError } from '../lib/user-error.ts';

/** Brings a record from one format to the next. `kind` is the first word of its key, such as `deployment`. */
export type Migration = (kind: string, data: unknown) => unknown;

/** The first leads from format 1 to 2, and so on. A record passes through them whenever it is read. */
const MIGRATIONS: Migration[] = [
  // Format 2 only adds: stacks, steps and remote runs. It has a number because the release that reads format 1
  // drops the fields that it does not know when it writes a record back.
  (_kind, data) => data,
  // Format 3 changes no record. It keeps out releases that would not keep its indexes, or could not apply its plans.
  (_kind, data) => data,
  // Format 4 keeps large folders in chunks. An older record's folder stays as it is, since an approval covers a digest
  // of it. It moves to chunks when it is next planned or played.
  (_kind, data) => data,
];

/** The format of every record that this release writes. */
export const FORMAT = MIGRATIONS.length + 1;

export function refuseNewer(what: string, format: number, newest = FORMAT): void {
  if (format <= newest) return;
  throw new UserError(
    `${what} has format ${format}, and this release of Muster reads up to ${newest}.`,
    'Upgrade Muster. Nothing has been changed.',
  );
}

export function migrate(place: string, format: number, data: unknown, migrations = MIGRATIONS): unknown {
  refuseNewer('The stored data', format, migrations.length + 1);
  const [kind = ''] = place.split(':');
  return migrations.slice(format - 1).reduce((value, step) => step(kind, value), data);
}
