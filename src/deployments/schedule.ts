import { z } from 'zod';
import { DAY_MS } from './lifetime.ts';
import type { Machine } from './machines/machines.ts';

const DAY_MINUTES = 24 * 60;

/** When a deployment's machines are stopped and started each day. Times are `HH:MM` on the clock of an IANA zone. */
export const scheduleTimes = z.object({ stop: z.string(), start: z.string(), zone: z.string() });
export type ScheduleTimes = z.infer<typeof scheduleTimes>;

export const schedule = scheduleTimes.extend({
  /** The run that set it. */
  run: z.string(),
  /** When a worker must next look at it: at its next switch, or sooner while a stop is put off. */
  dueAt: z.number(),
  /** Set if people approved it. `erases` has the instances whose local disks they agreed to lose at each stop. */
  approval: z.object({ erases: z.array(z.string()), whileProtected: z.boolean() }).optional(),
  /** The instances that the last stop left on, since nobody has approved the loss of their local disks. */
  leftOn: z.array(z.string()).optional(),
});
export type Schedule = z.infer<typeof schedule>;

export interface Switch {
  to: 'stop' | 'start';
  at: number;
}

const minutesOf = (time: string): number => Number(time.slice(0, 2)) * 60 + Number(time.slice(3));

/** The share of a week, from 0 to 1, for which the machines run. It is 1 without a schedule. */
export const runningShare = (of: Pick<Schedule, 'stop' | 'start'> | undefined): number =>
  of ? ((minutesOf(of.stop) - minutesOf(of.start) + DAY_MINUTES) % DAY_MINUTES) / DAY_MINUTES : 1;

/** What a zone's clocks show at an instant, as if that were UTC. Swedish dates are written as in ISO 8601. */
const wallClock = (at: number, timeZone: string): number =>
  Date.parse(`${new Date(at).toLocaleString('sv', { timeZone }).replace(' ', 'T')}Z`);

/**
 * Returns when a zone's clocks show a time: the first time if they show it twice, and by the old offset if they skip
 * it. cron-parser would leave out the whole day where clocks skip half an hour, or the hour before midnight.
 */
function instantOf(wall: number, zone: string): number {
  const byOffsetAt = (at: number) => wall - (wallClock(at, zone) - at);
  const [before, after] = [byOffsetAt(wall - DAY_MS), byOffsetAt(wall + DAY_MS)];
  return wallClock(before, zone) !== wall && wallClock(after, zone) === wall ? after : before;
}

/** Returns the last switch at or before `now`, and the first after it. */
export function switchesAround(times: ScheduleTimes, now: number): { last: Switch; next: Switch } {
  const today = Math.floor(wallClock(now, times.zone) / DAY_MS);
  const order = times.stop < times.start ? (['stop', 'start'] as const) : (['start', 'stop'] as const);
  const all = [-2, -1, 0, 1, 2].flatMap((days) =>
    order.map((to) => ({ to, at: instantOf((today + days) * DAY_MS + minutesOf(times[to]) * 60_000, times.zone) })),
  );
  // A skipped time can land after the switch that follows it. It is then left out, so that the later one stands.
  const inOrder = all.filter(({ at }, index) => at < (all[index + 1]?.at ?? Infinity));
  const [last, next] = [inOrder.findLast(({ at }) => at <= now), inOrder.find(({ at }) => at > now)];
  if (!last || !next) throw new Error(`The schedule ${JSON.stringify(times)} has no switch near ${now}`);
  return { last, next };
}

/** Whether a switch is for this machine. What a person did to it, a stop or a start since the stop fell due, stands. */
export function isSwitchedBy(machine: Machine, { to, at }: Switch): boolean {
  const { foreign, stopped, stoppedBySchedule, startedAt = 0 } = machine;
  if (stopped || to === 'start') return Boolean(stoppedBySchedule);
  return !foreign && startedAt < at;
}

/** From a failed start on, the schedule's machines should be running, so one that is off is drift and is healed. */
export const afterFailedStart = (machines: Machine[]): Machine[] =>
  machines.map((each) => (each.stoppedBySchedule ? { ...each, stopped: false } : each));
