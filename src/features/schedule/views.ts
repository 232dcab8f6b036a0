import { statusButton, textBlocks } from '../../cards/blocks.ts';
import type { Card, Span } from '../../cards/card.ts';
import { type Schedule, type ScheduleTimes, type Switch, switchesAround } from '../../deployments/schedule.ts';
import { count, someOf } from '../../lib/words.ts';
import type { RunView } from '../../pipeline/views/run-view.ts';
import type { RequestOf } from '../../runs/run.ts';
import { machineBlocks } from '../machines/views/machines.ts';
import { playBlocks } from '../play/views/plays.ts';

const timesText = ({ stop, start, zone }: ScheduleTimes) => `stops at ${stop} and starts at ${start}, ${zone}`;

const nextText = ({ to, at }: Switch): Span[] => [`Next ${to}: `, { time: at }];

/** For `status`. */
export function scheduleText(schedule: Schedule, now: number): Span[] {
  const { last, next } = switchesAround(schedule, now);
  const late =
    schedule.dueAt < next.at ? ` The ${schedule[last.to]} ${last.to} waits for an open run or a worker.` : '';
  return [`${timesText(schedule)}.${late} `, ...nextText(next)];
}

export function scheduleData(schedule: Schedule, now: number) {
  const { stop, start, zone } = schedule;
  const { to, at } = switchesAround(schedule, now).next;
  return { stop, start, zone, next: { to, at: new Date(at).toISOString() } };
}

export const scheduleView = (times: RequestOf<'schedule'>): RunView => ({
  succeeded: ({ deployment, outcome: { nextSwitch } }) => ({
    tone: 'success',
    title: `${deployment} ${timesText(times)}`,
    blocks: textBlocks(nextSwitch && ['This applies every day. Nothing was switched now. ', ...nextText(nextSwitch)]),
    buttons: [statusButton(deployment), { label: 'Remove the schedule', command: `schedule ${deployment} off=true` }],
  }),
  allOrNothing: true,
});

export const switchView = ({ to }: RequestOf<'switch'>): RunView => ({
  succeeded({ deployment, effects = [], outcome: { machines = [], plays, unready } }) {
    const switched = effects.reduce(
      (sum, each) => sum + (each.kind === to && each.stage === 'done' ? each.count : 0),
      0,
    );
    const undo =
      to === 'stop' && switched > 0 ? [{ label: 'Start now', command: `schedule ${deployment} now=start` }] : [];
    const stepsAreDue = to === 'start' && unready === 'not configured';
    return {
      tone: stepsAreDue ? 'warning' : 'success',
      title: `The schedule of ${deployment} ${to === 'stop' ? 'stopped' : 'started'} ${count(switched, 'machine')}`,
      blocks: [
        ...textBlocks(stepsAreDue && ['Run the steps that are due with: ', { code: `join ${deployment}` }]),
        ...machineBlocks(machines),
        ...playBlocks(plays),
      ],
      buttons: [statusButton(deployment), ...undo],
    };
  },
  allOrNothing: true,
});

/** `off` has the machines that the schedule had stopped. */
export const scheduleRemovedCard = (name: string, off: string[]): Card => ({
  tone: off.length > 0 ? 'warning' : 'success',
  title: `${name} has no schedule now`,
  blocks: textBlocks(
    off.length > 0 && [`These stay off: ${someOf(off)}. Start each with: `, { code: `machine start ${off[0]}` }],
  ),
  buttons: [statusButton(name)],
});
