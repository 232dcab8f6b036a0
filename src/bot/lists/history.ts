import { z } from 'zod';
import { duration } from '../../config/values.ts';
import type { AuditEntry } from '../../deployments/audit.ts';
import { UserError } from '../../lib/user-error.ts';
import type { Run } from '../../runs/run.ts';
import type { RunStatus } from '../../runs/status.ts';
import { type Context, subjectOf } from '../context.ts';
import { isOwner } from './filters.ts';
import { ownerKeysFor, ownerWord } from './query.ts';

/** The most audit entries that one page looks through. Each must be decrypted. */
const MOST_SEARCHED = 2000;
const NO_CHANGES = ['refused', 'signed in'];

const date = z.union([z.iso.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })]);

export const sinceText = z
  .string()
  .refine(
    (typed) => duration.safeParse(typed).success || date.safeParse(typed).success,
    'must be a length of time such as 2d, a date such as 2026-01-31, or a time such as 2026-01-31T09:00Z',
  );

interface HistoryFilter {
  deployment?: string;
  since?: string;
  by?: string;
}

function startOf({ services }: Context, since: string | undefined): number {
  const ago = duration.safeParse(since).data;
  return ago ? services.now() - ago : since ? Date.parse(since) : 0;
}

/** Returns one page of the runs that the sender may see and that match the filter, newest first. */
export async function pageOfRuns(
  context: Context,
  { deployment, since, by, status }: HistoryFilter & { status?: RunStatus },
  page: number,
  size: number,
): Promise<{ runs: Run[]; nextPage: number | null }> {
  // Runs outlive their deployment, so the name need not exist.
  context.require({ deployment });
  const { runs } = context.services;
  const requesters = by ? ownerKeysFor(context, ownerWord(by)) : undefined;
  const ids: string[] = [];
  for await (const entry of runs.history.read({ deployment, status, since: startOf(context, since), by: requesters }))
    if (context.may(entry) && ids.push(entry.id) > page * size) break;
  const lastPage = Math.max(1, Math.ceil(ids.length / size));
  if (page > lastPage) throw new UserError(`There is no page ${page}.`, `The last is page=${lastPage}.`);

  // The index has only a run's first broker, and only digests of its requester.
  const isWanted = (run: Run) =>
    context.may(subjectOf(run)) &&
    (!status || run.status === status) &&
    (!by || (run.requester && isOwner(context, by, run.requester)));
  const found = await runs.getReadable(ids.slice((page - 1) * size, page * size));
  return { runs: found.filter(isWanted), nextPage: page < lastPage ? page + 1 : null };
}

/** An entry with no deployment is shown only to admins whose grant is not limited to certain deployments. */
export const mayAudit = (context: Context, { deployment = '', broker = '', brokers }: AuditEntry): boolean =>
  context.may({ deployment, broker, brokers }, 'admin');

/** Returns audit entries of changes that were not runs, newest first. `next` is the `before` of the older ones. */
export async function pageOfOtherChanges(
  context: Context,
  { deployment, since, by, before }: HistoryFilter & { before?: number },
  size: number,
) {
  context.require({ deployment }, 'admin');
  const start = startOf(context, since);
  const entries: (AuditEntry & { position: number })[] = [];
  let searched = 0;
  for await (const entry of context.services.audit.newestFirst(deployment, before)) {
    if (entry.at < start) break;
    const isWanted =
      !entry.run &&
      !NO_CHANGES.includes(entry.event) &&
      mayAudit(context, entry) &&
      (!by || (entry.by && isOwner(context, by, entry.by)));
    if ((isWanted && entries.length === size) || ++searched > MOST_SEARCHED)
      return { entries, next: entry.position + 1 };
    if (isWanted) entries.push(entry);
  }
  return { entries, next: null };
}
