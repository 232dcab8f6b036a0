// One bot process, with real Bolt (Socket Mode) and discord.js, takes 200 commands a second for 30 s from 200 people,
// on each platform in turn and with no warming up. The worker is in one real apply throughout, so the runs that the
// commands start pile up in the queue. A command is timed from when it was due to be sent until its acknowledgement is
// at the stand-in. So the stand-ins' own delays count against Muster: they check no schemas here, and their share is
// reported.
//
// A command is lost if it is not acknowledged, if its sender does not get the right answer, or if it started a run
// whose card is neither in the channel nor in the outbox. An answer travels in the acknowledgement, which no platform
// limits. Cards are limited to about one a second, so most of them are still waiting in Redis when a round ends.
import assert from 'node:assert/strict';
import { cancel } from '../../src/pipeline/votes.ts';
import { eventually } from '../../test/support/installation.ts';
import { amount, duration, figure, median, percentile } from '../figure.ts';
import { cardsIn, inChats, runIn } from '../support/chats.ts';
import { openLoop } from '../support/open-loop.ts';
import { sideBySide } from '../support/timing.ts';

const DEADLINE_MS = 3000;
const ADMIN = { platform: 'terminal', id: 'admin', name: 'admin' };
const MACHINES_APPLIED = 10;
/** What the apply allows for each round's clearing up. */
const SPARE_SECONDS = 15;

/** Of every 20 commands: how many are of each kind, the command, and what its answer says. */
const mixFor = ({ apply, fresh }) => [
  [6, 'status web', 'web'],
  [4, `status ${apply}`, 'create slow'],
  [3, 'machines web', 'web-3'],
  [3, 'list', 'eployments'],
  [1, 'help', 'create'],
  [1, 'status wbe', 'There is no deployment named "wbe"'],
  [2, `create ${fresh}`, `Queued: create ${fresh}`],
];

function commandAt(number, names) {
  const twenty = mixFor(names).flatMap(([share, text, says]) => Array(share).fill({ text, says }));
  // A stride that shares no factor with 20 spreads each kind out.
  return twenty[(number * 7) % twenty.length];
}

async function ask(chat, person, { text, says }, dueAt) {
  const sent = { sentLateMs: performance.now() - dueAt };
  const onAck = () => Object.assign(sent, { ackMs: performance.now() - dueAt });
  const reply = await chat.send(person, text, { onAck }).catch((error) => ({ text: '', error }));
  const isRefused = /Refused|Failed|Unavailable/.test(reply.text) && !says.startsWith('There is no');
  const fault = (isRefused || !reply.text.includes(says)) && `${text}: ${reply.error ?? reply.text}`;
  // One that is never acknowledged has taken at least until the stand-in gave up.
  return { ackMs: performance.now() - dueAt, ...sent, fault, run: runIn(reply) };
}

async function flood(muster, chat, { load, apply, round, report }) {
  const { runs, marks } = muster.services;
  const before = performance.eventLoopUtilization();
  const asked = await openLoop(load, (number, dueAt) => {
    // The shift gives each person every kind of command.
    const person = chat.staff[(number + Math.floor(number / chat.staff.length)) % chat.staff.length];
    return ask(chat, person, commandAt(number, { apply, fresh: `${chat.platform}${round}n${number}` }), dueAt);
  });
  const standInsBusy = performance.eventLoopUtilization(before).utilization;
  assert.equal((await runs.get(apply)).phase, 'applying', 'The apply ended before the commands did');

  const faults = asked.flatMap(({ fault }) => fault || []);
  const started = asked.flatMap(({ run }) => run ?? []);
  let cardsWaiting = 0;
  for (const id of started) {
    if (await marks.isSet(await runs.get(id))) cardsWaiting++;
    else if (!cardsIn(chat).has(id)) faults.push(`${id} has no card`);
  }
  if (faults.length > 0) report(`the first that was lost: ${faults[0]}`);
  for (const id of started) await cancel(muster.services, id, ADMIN, false);

  const times = asked.map(({ ackMs }) => ackMs);
  return {
    commands: asked.length,
    p50: percentile(times, 0.5),
    p99: percentile(times, 0.99),
    slowest: percentile(times, 1),
    overDeadline: times.filter((ms) => ms > DEADLINE_MS).length,
    lost: faults.length,
    runs: started.length,
    cardsWaiting,
    standInsBusy,
    sentLateP99: percentile(
      asked.map(({ sentLateMs }) => sentLateMs),
      0.99,
    ),
  };
}

function figuresOf({ title }, rounds) {
  const each = (key) => rounds.map((round) => round[key]);
  const total = (key) => each(key).reduce((sum, value) => sum + value);
  const samples = (...keys) => Object.fromEntries(keys.map((key) => [key, each(key)]));
  const standIns = `the stand-ins were ${amount(100 * median(each('standInsBusy')))}% busy and sent ${duration(median(each('sentLateP99')))} late at p99`;
  return [
    figure({
      what: `${title}: acknowledgement, p99`,
      value: median(each('p99')),
      unit: 'ms',
      goal: { under: 100 },
      basis: `p50 ${duration(median(each('p50')))}; worst round's p99 ${duration(Math.max(...each('p99')))}; ${standIns}`,
      samples: samples('p50', 'p99', 'standInsBusy', 'sentLateP99'),
    }),
    figure({
      what: `${title}: acknowledgements over 3 s`,
      value: total('overDeadline'),
      goal: { atMost: 0 },
      basis: `the slowest of all took ${duration(Math.max(...each('slowest')))}`,
      samples: samples('slowest'),
    }),
    figure({
      what: `${title}: commands lost`,
      value: total('lost'),
      goal: { atMost: 0 },
      basis: `of ${total('commands')}; ${total('runs')} started runs, ${total('cardsWaiting')} of whose cards were still in the outbox`,
      samples: samples('lost', 'runs', 'cardsWaiting'),
    }),
  ];
}

/**
 * Another measure can give `around`, to send these commands to a bot that has more to do. It can give `sendCommands` a
 * function, which is awaited between the start of the apply and the first command.
 */
export function measure({ rounds, small, report, web }, around = (_muster, sendCommands) => sendCommands()) {
  const load = small ? { perSecond: 20, seconds: 1 } : { perSecond: 200, seconds: 30 };
  const configure = (settings) => {
    settings.worker = { concurrency: 1 };
    // The nth machine takes n times the delay.
    const delay = (2 * rounds * (load.seconds + SPARE_SECONDS)) / MACHINES_APPLIED;
    settings.profiles.slow = { settings: { delay: String(delay) } };
  };

  async function work(muster, chats) {
    await muster.expectSaid('create web count=3', 'succeeded');
    return around(muster, (onceApplying) => sendCommands(muster, chats, onceApplying), chats);
  }
  return inChats(configure, work, { web });

  async function sendCommands(muster, chats, onceApplying) {
    const { run: apply } = await muster.say(`create slow count=${MACHINES_APPLIED} profile=slow`, { wait: false });
    await eventually(async () => assert.equal((await muster.services.runs.get(apply)).phase, 'applying'));
    await onceApplying?.(apply);

    const sides = chats.map((chat) => [chat.platform, (round) => flood(muster, chat, { load, apply, round, report })]);
    const results = await sideBySide({ rounds, report }, Object.fromEntries(sides));
    for (const { title, violations } of chats)
      if (violations.length > 0)
        report(`${title}'s rules were broken ${violations.length} times, as in: ${violations[0]}`);
    await muster.say(`cancel ${apply}`);
    return chats.flatMap((chat) => figuresOf(chat, results[chat.platform]));
  }
}
