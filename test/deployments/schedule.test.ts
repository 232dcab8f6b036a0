import { expect, test } from 'vitest';
import { isSwitchedBy, runningShare, switchesAround } from '../../src/deployments/schedule.ts';

test.each([
  [undefined, 1],
  [{ stop: '19:00', start: '07:00' }, 0.5],
  [{ stop: '06:00', start: '22:00' }, 1 / 3],
  [{ stop: '00:00', start: '22:30' }, 1 / 16],
])('machines with the schedule %j run for %d of a week', (schedule, share) => {
  expect(runningShare(schedule)).toBe(share);
});

/** The switches that a worker makes between two instants, if it looks at each time that it is told to. */
function switchesBetween(times, from, to) {
  const made = [];
  for (let { next } = switchesAround(times, Date.parse(from)); next.at < Date.parse(to); ) {
    const around = switchesAround(times, next.at);
    made.push(`${around.last.to} ${new Date(around.last.at).toISOString().slice(5, 16)}`);
    next = around.next;
  }
  return made;
}

test.each([
  {
    story: 'keeps to the local clock when summer time begins',
    times: { stop: '19:00', start: '07:00', zone: 'Europe/Oslo' },
    days: ['2027-03-27T00:00Z', '2027-03-29T00:00Z'],
    made: ['start 03-27T06:00', 'stop 03-27T18:00', 'start 03-28T05:00', 'stop 03-28T17:00'],
  },
  {
    story: 'makes a switch whose time is skipped, as much later as the clocks moved',
    times: { stop: '02:30', start: '07:00', zone: 'America/New_York' },
    days: ['2027-03-14T00:00Z', '2027-03-15T08:00Z'],
    made: ['stop 03-14T07:30', 'start 03-14T11:00', 'stop 03-15T06:30'],
  },
  {
    story: 'makes a switch whose time is repeated once',
    times: { stop: '02:30', start: '02:45', zone: 'Europe/Oslo' },
    days: ['2027-10-31T00:00Z', '2027-11-01T01:40Z'],
    made: ['stop 10-31T00:30', 'start 10-31T00:45', 'stop 11-01T01:30'],
  },
  {
    story: 'does not let a skipped stop land after the start and leave the machines off all day',
    times: { stop: '02:30', start: '03:00', zone: 'Europe/Oslo' },
    days: ['2027-03-28T00:00Z', '2027-03-29T00:45Z'],
    made: ['start 03-28T01:00', 'stop 03-29T00:30'],
  },
  {
    story: 'loses no day where the clocks skip half an hour',
    times: { stop: '02:15', start: '07:00', zone: 'Australia/Lord_Howe' },
    days: ['2027-10-02T12:00Z', '2027-10-03T00:00Z'],
    made: ['stop 10-02T15:45', 'start 10-02T20:00'],
  },
  {
    story: 'loses no day where the clocks skip the hour before midnight',
    times: { stop: '23:30', start: '07:00', zone: 'America/Nuuk' },
    days: ['2027-03-27T12:00Z', '2027-03-28T12:00Z'],
    made: ['stop 03-28T01:30', 'start 03-28T08:00'],
  },
])('a schedule $story', ({ times, days, made }) => {
  expect(switchesBetween(times, ...days)).toEqual(made);
});

test('in the repeated hour, the switch that was made the first time round is not due again', () => {
  const times = { stop: '02:30', start: '07:00', zone: 'Europe/Oslo' };
  expect(switchesAround(times, Date.parse('2027-10-31T01:10Z'))).toEqual({
    last: { to: 'stop', at: Date.parse('2027-10-31T00:30Z') },
    next: { to: 'start', at: Date.parse('2027-10-31T06:00Z') },
  });
});

test.each(['Pacific/Kiritimati', 'America/Santiago'])(
  'a year in %s has one stop and one start a day, by turns',
  (zone) => {
    const made = switchesBetween({ stop: '00:00', start: '08:00', zone }, '2027-01-01T00:01Z', '2028-01-01T00:01Z');
    expect(made).toHaveLength(730);
    expect(made.filter((each, at) => each.slice(0, 4) === made[at - 1]?.slice(0, 4))).toEqual([]);
  },
);

test('a stop that was put off leaves on a machine that a person has started since it fell due', () => {
  const due = { to: 'stop', at: 1000 };
  expect([999, 1001].map((startedAt) => isSwitchedBy({ startedAt }, due))).toEqual([true, false]);
});
