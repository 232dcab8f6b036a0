import { z } from 'zod';

/** How many machines a batch takes, as it was typed: `2` or `25%`. */
export const batchSize = z
  .string()
  .regex(/^([1-9]\d{0,3}|([1-9]\d?|100)%)$/, 'must be a number of machines or a share of them, such as 2 or 25%');

/** Splits machines into batches, in their order. A share is rounded down, as Ansible's `serial` is, but not below 1. */
export function splitIntoBatches<T>(machines: T[], size: string, total = machines.length): T[][] {
  const amount = Number.parseInt(size, 10);
  const each = size.endsWith('%') ? Math.max(1, Math.floor((total * amount) / 100)) : amount;
  return Array.from({ length: Math.ceil(machines.length / each) }, (_, at) =>
    machines.slice(at * each, (at + 1) * each),
  );
}

/** One batch, as a proposal has it. */
export const batch = z.object({
  machines: z.array(z.string()),
  /** Its plan's `-target` addresses. A batch without them follows the last plan, and is only configured. */
  targets: z.array(z.string()).optional(),
  /** Its machines are unhealthy, or an earlier roll failed on them, so it goes first. */
  isSuspect: z.boolean().optional(),
});
export type Batch = z.infer<typeof batch>;

/** A run's batches, and how far it got with each machine. A machine that is in no other list is untouched. */
export const roll = z.object({
  batches: z.array(z.array(z.string())),
  done: z.array(z.string()),
  failed: z.array(z.string()),
  /** The batch that is under way, or that was cut off. */
  started: z.array(z.string()),
});
export type Roll = z.infer<typeof roll>;

export const newRoll = (batches: string[][]): Roll => ({ batches, done: [], failed: [], started: [] });

export const withBatchStarted = (of: Roll, batch: string[]): Roll => ({
  ...of,
  done: of.done.filter((name) => !batch.includes(name)),
  started: batch,
});

/** Ends the batch that is under way. A machine that is neither in `failed` nor in `done` stays cut off. */
export const withBatchEnded = (of: Roll, failed: string[] = [], done = of.started): Roll => ({
  ...of,
  done: [...of.done, ...done].filter((name) => !failed.includes(name)),
  failed: [...of.failed, ...failed],
  started: of.started.filter((name) => !failed.includes(name) && !done.includes(name)),
});

export function untouchedIn({ batches, done, failed, started }: Roll): string[] {
  const touched = new Set([...done, ...failed, ...started]);
  return batches.flat().filter((name) => !touched.has(name));
}
