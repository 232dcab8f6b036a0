import { z } from 'zod';

const DAY_MINUTES = 24 * 60;

/** When a deployment's machines are stopped and started each day. Times are `HH:MM` on the clock of an IANA zone. */
export const schedule = z.object({ stop: z.string(), start: z.string(), zone: z.string() });
export type Schedule = z.infer<typeof schedule>;

const minutesOf = (time: string): number => Number(time.slice(0, 2)) * 60 + Number(time.slice(3));

/** The share of a week, from 0 to 1, for which the machines run. It is 1 without a schedule. */
export const runningShare = (of: Pick<Schedule, 'stop' | 'start'> | undefined): number =>
  of ? ((minutesOf(of.stop) - minutesOf(of.start) + DAY_MINUTES) % DAY_MINUTES) / DAY_MINUTES : 1;
