import { z } from 'zod';
import { type Arg, deploymentName, optional, word } from '../src/bot/args.ts';
import { defineCommand } from '../src/bot/command.ts';
import { type Context, subjectOf } from '../src/bot/context.ts';
import { filterWords, isOwner } from '../src/bot/lists/filters.ts';
import { page, pageSize } from '../src/bot/lists/paging.ts';
import { ownerKeysFor, ownerWord } from '../src/bot/lists/query.ts';
import { historyCard, historyData } from '../src/bot/views/history.ts';
import { duration } from '../src/config/values.ts';
import { UserError } from '../src/lib/user-error.ts';

/** An entry takes up to three lines. */
const RUNS_IN_CHAT = 10;

const date = z.union([z.iso.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })]);

const since: Arg<string> = {
  ...word('Only runs this recent, such as 8h or 2 days, or from this date in UTC, such as 2026-01-31'),
  hasUnit: true,
  schema: z
    .string()
    .refine(
      (typed) => duration.safeParse(typed).success || date.safeParse(typed).success,
      'must be a length of time such as 2d, a date such as 2026-01-31, or a time such as 2026-01-31T09:00Z',
    ),
};

export const command = defineCommand({
  name: 'history',
  description: 'Show runs, newest first: who changed what, when, at which commit, and why',
  role: 'viewer',
  example: 'history web since=7d',
  args: {
    name: optional(deploymentName),
    since: optional(since),
    by: optional(word('Only runs that this person asked for, or me')),
    page,
  },
  async run({ name, page = 1, ...filter }, context) {
    // Runs outlive their deployment, so the name need not exist.
    context.require({ deployment: name });
    const size = pageSize(context, RUNS_IN_CHAT);
    const ids = await firstIds(context, page * size + 1, { name, ...filter });
    const lastPage = Math.max(1, Math.ceil(ids.length / size));
    if (page > lastPage) throw new UserError(`There is no page ${page}.`, `The last is page=${lastPage}.`);

    // The index has only a run's first broker, and only digests of its requester.
    const { by } = filter;
    const runs = (await context.services.runs.getReadable(ids.slice((page - 1) * size, page * size))).filter(
      (run) => context.may(subjectOf(run)) && (!by || (run.requester && isOwner(context, by, run.requester))),
    );
    const nextPage = page < lastPage ? page + 1 : null;
    return {
      card: historyCard(runs, { name, filter: filterWords(filter), page, nextPage }),
      data: { runs: runs.map(historyData), nextPage },
    };
  },
});

async function firstIds(context: Context, most: number, filter: { name?: string; since?: string; by?: string }) {
  const { name, since, by } = filter;
  const { runs, now } = context.services;
  const ago = duration.safeParse(since).data;
  const entries = runs.history.read({
    since: ago ? now() - ago : since ? Date.parse(since) : undefined,
    by: by ? ownerKeysFor(context, ownerWord(by)) : undefined,
  });
  const ids: string[] = [];
  for await (const entry of entries) {
    const isWanted = (!name || entry.deployment === name) && context.may(entry);
    if (isWanted && ids.push(entry.id) === most) break;
  }
  return ids;
}
